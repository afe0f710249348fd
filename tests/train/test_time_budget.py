import time
from pathlib import Path

import torch

from teachcam import Detector
from teachcam.dataset import read_dataset
from teachcam.dataset.split import Split
from teachcam.inference.detector import Timing
from teachcam.runs.options import RunOptions
from tests.support import MUG, put_labelled
from train.engine.time_budget import TimeBudget
from train.families.nano.learner import Nano


def test_threads_that_wait_for_each_other_on_a_busy_machine_do_not_cost_the_training_its_time(monkeypatch):
    threads = [2]
    monkeypatch.setattr(torch, "set_num_threads", threads.append)
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads[-1])
    monkeypatch.setattr(Detector, "timed", lambda *_: (None, Timing(0, 10 if threads[-1] == 1 else 200, 0)))
    put_labelled(Path("set/a.jpg"), [MUG])
    split = Split({"train": [], "val": read_dataset(Path("set")).samples, "test": []}, [])
    learner = Nano.start(RunOptions([]), ["mug"])
    monkeypatch.setattr(time, "monotonic", lambda: 0.0)
    assert TimeBudget(2, 0.0, learner, split).for_training(True, True, True, print) > 95 and threads[-1] == 2

"""Sharing `--minutes` between training and the work after it, at this machine's measured pace."""

import math
import time
from collections.abc import Callable

import numpy as np
import torch

from teachcam import Detector
from teachcam.dataset.split import Split
from teachcam.pictures import read_picture
from teachcam.runs.events import Event, Message
from teachcam.scoring.generalisation import FEWEST_PHOTOS, MOST_PICTURES
from teachcam.system.processes import usable_cores
from train.export.torch_network import TorchNetwork
from train.families.learner import Learner

MAX_VALIDATION = 200  # pictures scored while training; the final score has them all
TRIAL_SHARE, LEAST_TRIAL_SECONDS = 0.06, 3  # for trying the model elsewhere
EXPORT_COST, QUICK_FORM_COST = 60, 130  # in pictures detected
LOOK_COST, LOOK_TRIAL_COST, LOOKS_A_PICTURE = 400, 1.5, 4  # in pictures tried


class TimeBudget:
    def __init__(self, minutes: float | None, started: float, learner: Learner, split: Split) -> None:
        self.seconds = math.inf if minutes is None else 60 * minutes
        self.started, self._learner, self._split = started, learner, split
        before = time.monotonic()
        for _ in range(3):
            picture = read_picture(split.parts["val"][0].path)
        self._reading = (time.monotonic() - before) / 3
        detector = Detector(TorchNetwork(learner.network, learner.info), conf=0)
        # Beside a live view, torch's threads wait for each other, and their pace says nothing of the closing work's.
        self._detecting = min(_seconds_for(detector, picture, threads) for threads in (1, torch.get_num_threads()))
        # A picture, with its reading. Our own network's export is several times as fast as it is in torch.
        self._trying = (0.6 if learner.has_quick_form else 1.2) * self._detecting / min(usable_cores(), 2)

    def trial_pictures(self, seconds_trained: float) -> int:
        seconds = seconds_trained if math.isinf(self.seconds) else self.seconds
        return int(
            np.clip(max(TRIAL_SHARE * seconds, LEAST_TRIAL_SECONDS) / self._trying, FEWEST_PHOTOS, MOST_PICTURES)
        )

    def for_training(
        self, has_photographs: bool, is_scored_early: bool, has_look: bool, report: Callable[[Event], None]
    ) -> float | None:
        if math.isinf(self.seconds):
            return None
        validation, test = len(self._split.parts["val"]), len(self._split.parts["test"])
        passes = 1 + is_scored_early + self._learner.has_quick_form + bool(self._learner.base_detector)
        closing = 3 + 2 * min(validation, 12) * self._reading  # the report, and Python's own start and end
        closing += (passes * validation + test) * (self._reading + self._detecting)
        closing += self._learner.validation_passes * min(validation, MAX_VALIDATION) * self._detecting
        closing += (1 + is_scored_early) * min(EXPORT_COST * self._detecting, 10 + 10 * self._detecting)
        closing += self.trial_pictures(0) * self._trying * (1 if has_photographs else 0.25)
        if self._learner.has_quick_form:
            closing += min(QUICK_FORM_COST * self._detecting, 8)
        if has_look:
            closing += (LOOK_COST + LOOK_TRIAL_COST * self.trial_pictures(0)) * self._trying
            closing += validation * (self._reading + LOOKS_A_PICTURE * self._trying)
        seconds = self.seconds - (time.monotonic() - self.started) - closing
        if seconds < 2:
            too_short = "--minutes is too short for reading, exporting and scoring alone, so this will run over."
            report(Message(too_short, is_warning=True))
        return max(seconds, 2)


def _seconds_for(detector: Detector, picture: np.ndarray, threads: int) -> float:
    torch.set_num_threads(threads)
    return float(np.median([sum(detector.timed(picture)[1]) for _ in range(5)])) / 1000

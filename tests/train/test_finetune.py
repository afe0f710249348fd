import json
import signal
import subprocess
import urllib.request
from pathlib import Path

import pytest
import torch

from app import detect
from teachcam import Detector, UserError, evaluate
from teachcam.boxes import Box
from teachcam.dataset import read_dataset
from teachcam.runs.events import Finished, Progress, from_line
from teachcam.runs.folder import Run
from teachcam.runs.schedule import Schedule
from teachcam.synthesis.cube.sample import write_sample
from tests.support import (
    CUBE,
    TEACHCAM,
    blotches,
    contents,
    cube_frames,
    json_lines,
    metrics_of,
    put,
    put_labelled,
    wait_for,
)
from train import finetune
from train.export.checkpoint import info_of, load_checkpoint
from train.export.onnx_file import check_agreement
from train.families.nano.bases import load_base
from train.families.nano.export_head import ExportHead
from train.families.nano.network import build_nano
from train.families.yolo.export import export_yolo


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """Rendered cubes under a name that the bundled model does not know, so it has to learn."""
    folder = tmp_path_factory.mktemp("sample")
    write_sample(folder, pictures=30, seed=1)
    for xml in folder.rglob("*.xml"):
        xml.write_text(xml.read_text().replace("Rubix Cube", "Würfel"), encoding="utf-8")
    return folder


def test_a_run_learns_and_leaves_all_that_it_promises(sample, capsys):
    before, run = contents(sample), Run(Path("it's mine"))
    finetune.main([str(sample), "--epochs", "25", "--out", str(run.folder)])
    printed, metrics, model = capsys.readouterr().out, metrics_of(run), Detector(run.model)
    assert metrics["map50"] > 0.7
    assert all(word in printed for word in ("mAP50-95", "precision", "recall", "mean IoU", "teachcam --model"))
    assert (model.info.names, model.conf, model.info.size) == (("Würfel",), metrics["threshold"], 416)
    assert "Training loss" in run.report.read_text(encoding="utf-8")
    assert "Unrelated photos with a box: not measured" in printed and "not measured" in run.results().verdict.headline
    assert contents(sample) == before and not run.is_unfinished

    digests = {str(item.path): item.facts.digest for item in read_dataset(sample).samples}
    listed = []
    for part in ("train", "val"):
        assert detect.main([str(run.folder / "split" / f"{part}.txt"), "--jsonl", "out.jsonl"]) == 0
        listed += [str(Path(line["source"]).resolve()) for line in json_lines(Path("out.jsonl"))]
    assert sorted(listed) == sorted(digests) and set(digests.values()) <= model.info.trained_on
    assert (metrics["pictures_trained_on"], metrics["learned_after_scoring"]) == (0, True)
    assert all("finished on all pictures" in text for text in (printed, run.report.read_text(encoding="utf-8")))
    evaluate.main([str(run.model), str(sample)])
    assert "so the score is optimistic" in capsys.readouterr().out

    finetune.main([str(sample), "--epochs", "1", "--base", str(run.checkpoint), "--out", "again"])
    again = metrics_of(Run(Path("again")))
    assert again["base"]["map50"] > 0.7 and again["pictures_trained_on"] == again["pictures"]
    with pytest.raises(UserError, match="never overwritten"):
        finetune.main([str(sample), "--out", str(run.folder)])


@pytest.mark.parametrize("name", ["yolo11n", "yolo26n"])
def test_a_stock_checkpoint_as_base(name, stock_checkpoint, tmp_path):
    for index in range(4):
        put_labelled(tmp_path / "set" / f"{index}.jpg", [CUBE])
    finetune.main([str(tmp_path / "set"), "--epochs", "2", "--base", str(stock_checkpoint(name))])
    assert Detector("runs/set/model.onnx").info.names == ("cube",)


def test_the_bundled_base_is_the_cube_detector_only_for_data_with_its_class():
    cubes, general = load_base("bundled", ["mug", "rubix cube"]), load_base("bundled", ["mug"])
    assert cubes.info.trained_on == Detector().info.trained_on != general.info.trained_on
    assert general.info.names == ("mug",) and general.detector is None


def test_ctrl_c_keeps_a_model_and_resume_carries_on_after_a_kill(sample):
    def train_until(condition, then, *arguments):
        command = [*TEACHCAM, "finetune", *map(str, arguments), "--events"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
            events = map(from_line, child.stdout)
            progress = next(event for event in events if isinstance(event, Progress) and condition(event))
            then(child)
            return progress, list(events)[-1:], child.wait()

    def check_monitor_and_interrupt(child):
        wait_for(
            lambda: b"train/loss" in urllib.request.urlopen("http://127.0.0.1:9000/data/plugin/scalars/tags").read()
        )
        child.send_signal(signal.SIGINT)

    run, options = Run(Path("runs", sample.name)), (sample, "--epochs", 5000, "--monitor")
    first, last, status = train_until(lambda event: event.epoch > 1, check_monitor_and_interrupt, *options)
    assert (last, status) == ([Finished(str(run.folder))], 0)
    assert Detector(run.model).info.names == ("Würfel",) and run.is_unfinished

    second, _, status = train_until(bool, subprocess.Popen.kill, "--resume")
    assert second.epoch > first.epoch and status != 0
    third, last, status = train_until(bool, lambda child: child.stdin.close(), "--resume")
    assert (third.epoch, last, status) == (second.epoch, [Finished(str(run.folder))], 0)
    assert len(json.loads(run.metrics_file.read_text())["history"]) > 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--base", "nothing.pt"], "no such checkpoint"),
        (["--base", "text.pt"], "not a PyTorch checkpoint"),
        (["--device", "cuda:99"], "not on this machine"),
        (["--resume"], "no unfinished run"),
        (["--val", "nowhere"], "no such folder"),
        (["--backdrops", "nowhere"], "no such folder"),
    ],
)
def test_refusals_leave_no_run_behind(arguments, cause, sample):
    put(Path("text.pt"), "hello")
    with pytest.raises(UserError, match=cause):
        finetune.main([str(sample), *arguments])
    assert not Path("runs").exists()


def test_an_export_that_differs_from_its_checkpoint_is_refused():
    from teachcam.inference.model_info import BUNDLED_MODEL

    with pytest.raises(UserError, match="other results"):
        check_agreement(build_nano(["other"], pretrained=False), BUNDLED_MODEL, cube_frames(1)[0])


def test_the_export_agrees_however_large_the_box_logits_are():
    """Nothing trains them in cells that are far from any object, and there they can pass what exp() can hold."""
    base = load_base("bundled", ["mug"])
    for branch in base.model.model[-1].cv2:
        branch[0].bias.data += 200
    export_yolo(base.model.eval(), base.info, Path("large.onnx"), None, ExportHead)
    assert Detector("large.onnx").info.names == ("mug",)


def test_the_schedule_ends_at_either_limit_and_shortens_only_when_open():
    bounded = Schedule.for_dataset(100, epochs=10, seconds=60)
    bounded.views_done, bounded.seconds_done = 100, 30
    bounded.shorten_if_converged([0.8] * 9)
    assert (bounded.progress, bounded.seconds_left, bounded.views) == (0.5, 30, 1000)

    open_ended = Schedule.for_dataset(1000, None, None)
    open_ended.views_done = 5000
    open_ended.shorten_if_converged([0.3, 0.4, 0.5, 0.6, 0.7, 0.8])
    assert open_ended.progress == 0.05
    open_ended.shorten_if_converged([0.3, 0.8, 0.8, 0.79, 0.8, 0.8])
    assert open_ended.progress == 0.5


def test_an_export_in_rows_whose_boxes_differ_is_refused(stock_checkpoint):
    model = load_checkpoint(stock_checkpoint("yolo26n"))[0]
    model.end2end = True
    info = info_of(model)
    export_yolo(model, info, Path("rows.onnx"), None)
    assert info.output_as_rows
    model.register_forward_hook(lambda _, __, output: output[0] + torch.tensor([9.0, 0, 9, 0, 0, 0]))
    with pytest.raises(UserError, match="other results"):
        check_agreement(model, Path("rows.onnx"), cube_frames(1)[0])


@pytest.mark.parametrize(("side", "arguments", "size"), [(16, [], 832), (16, ["--size", "320"], 320)])
def test_small_boxes_get_a_larger_input_which_the_model_keeps(side, arguments, size, capsys):
    for index in range(4):
        boxes = [Box("washer", (50, 50, 50 + side, 50 + side)), Box("plate", (300, 100, 600, 300))]
        put_labelled(Path("set", f"{index}.jpg"), boxes, blotches(index, (960, 320)))
    finetune.main(["set", "--epochs", "1", "--out", "run", *arguments])
    assert Detector("run/model.onnx").info.size == size
    assert "times as long" in capsys.readouterr().out

"""The cache of exported checkpoints, with a stand-in for the export, and checkpoints that cannot be exported."""

import os
import zipfile
from pathlib import Path

import pytest

from teachcam import Detector, UserError
from teachcam.inference import checkpoint_cache
from teachcam.inference.checkpoint_cache import MAX_EXPORTS, exported
from teachcam.system.cache import cache_folder
from tests.support import blotches, contents, put, teachcam


@pytest.fixture
def exports(monkeypatch):
    made = []

    def export(checkpoint, target):
        made.append(checkpoint.name)
        target.write_bytes(b"export of " + checkpoint.read_bytes())

    monkeypatch.setattr(checkpoint_cache, "_export", export)
    monkeypatch.setattr(checkpoint_cache, "require_extra", lambda *_: None)
    return made


@pytest.mark.parametrize("left", [b"", b"export", bytes(11)])
def test_an_export_is_made_once_and_again_if_it_is_damaged(exports, left):
    checkpoint = put(Path("a.pt"), "a")
    assert exported(checkpoint) == exported(checkpoint) and exports == ["a.pt"]
    exported(checkpoint).write_bytes(left)
    assert exported(checkpoint).read_bytes() == b"export of a"
    assert list(contents(cache_folder())) == [exported(checkpoint)] and len(exports) == 2


def test_the_exports_that_were_used_last_are_kept_and_so_is_all_else(exports):
    other, released = put(cache_folder() / "mine.onnx", "mine"), put(cache_folder() / f"{'0a' * 32}.onnx", "old")
    paths = [other, released, *(exported(put(Path(f"{index}.pt"), str(index))) for index in range(MAX_EXPORTS - 1))]
    for seconds, path in enumerate(paths):
        os.utime(path, (1e9 + seconds,) * 2)
    exported(Path("0.pt"))
    new = [exported(put(Path(f"{name}.pt"), name)) for name in "ab"]
    assert set(contents(cache_folder())) == {other, paths[2], *paths[4:], *new}


def yolov5_checkpoint(name, is_archive):
    """Unpickling it would make a folder."""
    pickled = b"\x80\x02cos\nmkdir\n(Vsprung\ntRcmodels.yolo\n" + name.encode() + b"\n)\x81."
    if not is_archive:
        return put(Path("best.pt"), pickled)
    with zipfile.ZipFile("best.pt", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("best/data.pkl", pickled)
    return Path("best.pt")


@pytest.mark.parametrize(("name", "is_archive"), [("DetectionModel", True), ("Model", True), ("Model", False)])
def test_a_yolov5_checkpoint_is_named_and_not_run(name, is_archive):
    with pytest.raises(UserError, match=r"best\.pt: a YOLOv5 checkpoint.*exported to ONNX"):
        Detector(yolov5_checkpoint(name, is_archive))
    assert not Path("sprung").exists()


def test_the_command_says_how_to_export_a_yolov5_checkpoint():
    picture, checkpoint = put(Path("p.jpg"), blotches(0)), yolov5_checkpoint("DetectionModel", True)
    done = teachcam("detect", picture, "--model", checkpoint, "--jsonl", "-")
    assert done.returncode == 1 and "YOLOv5 checkpoint" in done.stderr and "export.py --weights" in done.stderr

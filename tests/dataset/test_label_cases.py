"""Folders as users' tools produce them. NAME.json has the right result for the folder NAME."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml

from teachcam import convert
from teachcam.dataset import read_dataset
from teachcam.system.failures import run_command
from tests.support import contents

CASES = sorted(path for path in Path(__file__).with_name("label_cases").iterdir() if path.is_dir())
REFUSED = {"yolo-keypoints": "task: pose"}  # ambiguous, with what the error must say


def rows(boxes):
    return sorted((box.label, *np.round(box.xyxy)) for box in boxes)


@pytest.mark.parametrize("folder", CASES, ids=lambda path: path.name)
def test_case(folder, tmp_path, capsys):
    expected, before = json.loads(folder.with_suffix(".json").read_bytes()), contents(folder)
    wanted = {name: sorted((b["label"], *b["box"]) for b in boxes) for name, boxes in expected["images"].items()}
    arguments = [str(folder), "--out", str(tmp_path / "out")]

    status = run_command(lambda: convert.main(arguments))
    printed = "".join(capsys.readouterr())
    assert contents(folder) == before
    if folder.name in REFUSED:
        assert status and expected["may_refuse"] and REFUSED[folder.name] in printed
        return
    assert status == expected.get("fails", False)
    assert all(name in printed for name in expected.get("mentions", []))
    if expected.get("fails"):
        assert not (tmp_path / "out").exists()
        assert run_command(lambda: convert.main([*arguments, "--skip-bad"])) == (not wanted)
        if not wanted:
            return

    read = read_dataset(folder, skip_bad=True).samples
    assert {sample.path.relative_to(folder).as_posix(): rows(sample.boxes) for sample in read} == wanted
    converted = read_dataset(tmp_path / "out").samples
    assert sorted(rows(sample.boxes) for sample in converted) == sorted(wanted.values())
    assert all((s.facts.width, s.facts.height, s.facts.orientation) == (200, 120, 1) for s in converted)
    assert not any(sample.facts.note for sample in converted)
    config = yaml.safe_load((tmp_path / "out" / "data.yaml").read_bytes())
    assert "path" not in config and (config["train"], config["val"]) == ("images/train", "images/val")
    assert contents(folder) == before


def test_all_cases_are_here():
    assert len(CASES) == 38

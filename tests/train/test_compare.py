import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from teachcam import Detector, UserError
from teachcam.dataset import read_dataset
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.synthesis.cube.sample import write_sample
from teachcam.teaching.publishing import restamp
from tests.support import CUBE, MUG, put_labelled, teachcam
from train import compare


def results(folder):
    return json.loads(Path(folder, "comparison.json").read_text())


def test_one_familys_failure_keeps_the_others(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")  # so ssd cannot get its weights
    monkeypatch.setenv("HF_HUB_CACHE", str(Path("no-models").resolve()))
    write_sample(Path("set"), pictures=12)
    done = teachcam("compare", "set", "--arch", "ssd", "yolov3-tiny", "--model", BUNDLED_MODEL, "--minutes", 0.01)
    assert done.returncode == 1 and "ssd gave no result" in done.stderr and "could not be downloaded" in done.stderr
    out = Path("runs", "compare-set")
    given, trained = results(out)["models"]
    assert given["map50"] > 0.9 and given["minutes"] is None and given["ms"] > 0
    assert given["megabytes"] == BUNDLED_MODEL.stat().st_size / 1e6
    metrics = json.loads((out / "yolov3-tiny" / "metrics.json").read_text())
    assert (trained["name"], trained["pictures_trained_on"]) == ("yolov3-tiny", 0)
    assert trained["minutes"] == metrics["seconds"] / 60
    assert f"Scored on {metrics['pictures']} validation pictures" in done.stdout
    assert "yolov3-tiny: --minutes is too short" in done.stdout
    assert "yolov3-tiny" in (out / "comparison.svg").read_text(encoding="utf-8")
    assert "could not be downloaded" in (out / "comparison.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("seen", "scored", "flagged"), [(0, 8, 0), (5, 3, 0), (8, 8, 8)])
def test_given_models_are_scored_on_what_none_of_them_has_seen(seen, scored, flagged, capsys):
    write_sample(Path("set"), pictures=8)
    samples = sorted(read_dataset(Path("set")).samples, key=lambda sample: len(sample.boxes))
    name = shutil.copy(BUNDLED_MODEL, "$a&amp$.onnx")
    restamp(Path(name), replace(Detector().info, trained_on=frozenset(s.facts.digest for s in samples[:seen])))
    compare.main(["set", "--model", name, str(BUNDLED_MODEL), "--out", "out"])
    printed = capsys.readouterr().out
    assert f"Scored on {scored} pictures" in printed and ("optimistic" in printed) == bool(flagged)
    assert [row["pictures_trained_on"] for row in results("out")["models"]] == [flagged, 0]
    assert "$a&amp;amp$.onnx" in Path("out", "comparison.html").read_text(encoding="utf-8")


def test_refusals_come_before_any_training():
    for index in range(4):
        put_labelled(Path("set", f"{index}.jpg"), [CUBE, MUG])
    for model, cause in (("nothing.onnx", "no such model"), (str(BUNDLED_MODEL), "no class is in both")):
        with pytest.raises(UserError, match=cause):
            compare.main(["set", "--arch", "yolov3-tiny", "--model", model])
    assert not Path("runs").exists()

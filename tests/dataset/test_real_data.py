"""On public datasets, found through TEACHCAM_DATA."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from app import propagate
from teachcam import Detector, convert
from teachcam.boxes import pairwise_iou
from teachcam.dataset import read_dataset
from teachcam.dataset.reading.health import box_counts
from teachcam.live.sources.video import read_video
from teachcam.pictures import read_picture
from tests.support import json_lines, put
from train import finetune

COUNTS = {
    "rubiks-emaraic": (371, {"Rubix Cube": 371}),
    "cubes-mixed": (678, {"Rubix Cube": 678}),
    "cube-clips": (437, {"Rubix Cube": 437}),
    "raccoon": (200, {"raccoon": 217}),
    "bccd": (364, {"Platelets": 361, "RBC": 4153, "WBC": 372}),  # less two empty boxes
    "caltech3": (2032, {"airplane": 799, "face": 435, "motorcycle": 798}),  # less one picture whose box is empty
}


@pytest.mark.parametrize("name", COUNTS)
def test_it_converts_with_the_right_counts(name, data):
    convert.main([str(data / name), "--out", "out"])
    converted = read_dataset(Path("out"))
    assert (len(converted.samples), box_counts(converted)) == COUNTS[name]


@pytest.mark.needs("train")
def test_three_classes_train_into_a_model_that_runs(data):
    finetune.main([str(data / "bccd"), "--epochs", "2", "--out", "run"])
    test_list = Path("run", "split", "test.txt").read_text().splitlines()
    assert sorted(Path(line).stem for line in test_list) == sorted(
        (data / "bccd/ImageSets/Main/test.txt").read_text().split()
    )
    assert "RBC" in Detector("run/model.onnx")(read_picture(Path(test_list[0]))).labels


@pytest.mark.parametrize("clip", ["clip489", "clip574", "clip614", "clip757", "clip936"])
def test_one_box_is_carried_through_a_real_clip(clip, data):
    """Every sixth frame, which is about how far apart a take's pictures are."""
    frames = [s for s in read_dataset(data / "cube-clips").samples if s.path.parent.name == clip][::6]
    for frame in frames:
        put(Path("clip", frame.path.name), frame.path.read_bytes())
    shutil.copy(min((data / "cube-clips" / "annotations" / clip).iterdir()), "clip")
    propagate.main(["clip", "--jsonl", "out.jsonl"])
    truths = [frame.boxes.xyxy for frame in frames]
    found = [
        np.array([box["box"] for box in line["detections"]]).reshape(-1, 4) for line in json_lines(Path("out.jsonl"))
    ]
    assert np.mean([(pairwise_iou(*pair) >= 0.7).any() for pair in zip(found, truths, strict=True)]) >= 0.9


@pytest.mark.parametrize(("video", "cubes"), [("cube-on-desk.mp4", 1), ("no-cube-webcam.mkv", 0)])
def test_the_bundled_model_on_videos_that_it_never_trained_on(video, cubes, data, detector):
    counts = [len(detector(frame.picture)) for frame in read_video(data / "videos" / video)]
    assert counts.count(cubes) >= 0.95 * len(counts)

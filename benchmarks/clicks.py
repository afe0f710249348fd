"""Clicks once on the middle of an object in other places' photos, and times the segmenter from a cold start."""

import argparse
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from teachcam.dataset import read_dataset
from teachcam.labelling.footage import iou
from teachcam.labelling.segmenter import Click, Segmenter
from teachcam.pictures import encode_jpeg, read_picture

PHOTOS = 8  # of each set
FRAME = 1280, 720


def time_clicks(photo):
    with tempfile.TemporaryDirectory() as folder:
        frames = [Path(folder, name) for name in ("first.jpg", "second.jpg")]
        for frame in frames:
            frame.write_bytes(encode_jpeg(cv2.resize(read_picture(photo), FRAME)))
        segmenter = Segmenter()
        cases = {"The first, with loading": frames[0], "On a new picture": frames[1], "On a prepared one": frames[1]}
        print("| Click | Seconds | CPU seconds |\n|---|---|---|")
        for name, frame in cases.items():
            started, before = time.perf_counter(), time.process_time()
            segmenter.pick(frame, [Click(*np.divide(FRAME, 2))])
            print(f"| {name} | {time.perf_counter() - started:.2f} | {time.process_time() - before:.2f} |")


def is_boxed(segmenter, sample):
    truth = sample.boxes.xyxy[0]
    picked = segmenter.pick(sample.path, [Click(*truth.reshape(2, 2).mean(axis=0))])
    return picked is not None and iou(np.array(picked.xyxy), truth) >= 0.5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with one-place")
    sets = {}
    for folder in sorted(parser.parse_args().data.glob("one-place/*/elsewhere")):
        samples = [sample for sample in read_dataset(folder).samples if len(sample.boxes)]
        sets[folder.parent.name] = [samples[i] for i in np.linspace(0, len(samples) - 1, PHOTOS).astype(int)]
    time_clicks(next(iter(sets.values()))[0].path)
    segmenter = Segmenter()
    for name, samples in sets.items():
        print(f"{name}: {sum(is_boxed(segmenter, sample) for sample in samples)} of {len(samples)} at IoU 0.5")


if __name__ == "__main__":
    main()

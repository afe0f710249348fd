"""What static INT8 would gain in speed and lose in mAP50, for a model and a dataset that it has not trained on."""

import argparse
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import onnx
from onnxruntime import quantization

from teachcam import Detector
from teachcam.dataset import read_dataset
from teachcam.inference.letterbox import INPUT_SIZE, Letterbox
from teachcam.pictures import read_picture
from train.evaluation.scoring import score

FRAME = (1280, 720)
HEAD = "model.11"  # left in floats, or its scores are flattened


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, frames):
        self._blobs = map(Letterbox.fit(FRAME, (INPUT_SIZE, INPUT_SIZE)).blob, frames)

    def get_next(self):
        return next(({"images": blob} for blob in self._blobs), None)


def quantised(model, frames):
    with tempfile.TemporaryDirectory() as scratch:
        quantization.quantize_static(
            model,
            path := Path(scratch, "int8.onnx"),
            Calibration(frames),
            per_channel=True,
            reduce_range=True,  # or AVX2's sums overflow
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_exclude=[node.name for node in onnx.load(model).graph.node if HEAD in node.name],
        )
        return Detector(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("dataset", type=Path, help="the pictures that the model trained on calibrate; the rest score")
    arguments = parser.parse_args()
    detector, samples = Detector(arguments.model), read_dataset(arguments.dataset).samples
    seen = [sample for sample in samples if sample.facts.digest in detector.info.trained_on]
    fresh = [sample for sample in samples if sample not in seen]
    frames = [cv2.resize(read_picture(sample.path), FRAME) for sample in seen[:: len(seen) // 32 + 1]]
    detectors = {"float": detector, "INT8": quantised(arguments.model, frames)}
    times = {name: [] for name in detectors}
    for name in list(detectors) * 5:
        for frame in frames:
            started = time.perf_counter()
            detectors[name](frame)
            times[name].append(1000 * (time.perf_counter() - started))
    for name, each in detectors.items():
        map50 = score(name, each, fresh).overall.map50
        print(f"{name:6} {np.median(times[name]):5.1f} ms, mAP50 {map50:.3f} on {len(fresh)} pictures")


if __name__ == "__main__":
    main()

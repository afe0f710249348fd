"""Frame in to boxes out on 720p frames, beside Ultralytics' yolo11n and its OpenVINO export. Needs `openvino`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from teachcam import Detector
from teachcam.synthesis.cube.scenes import DemoScene

ROUNDS, FRAMES = 5, 40
# Ultralytics as it is installed, but for calling home. OpenVINO's telemetry is off where CI is set.
OFFLINE = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_VERBOSE": "false", "CI": "true"}


def contender(name):
    if name == "teachcam":
        return Detector()
    from ultralytics import YOLO

    model = YOLO("yolo11n.yaml")  # untrained, so it finds nothing and its NMS is free
    if name == "yolo11n OpenVINO":
        model = YOLO(model.export(format="openvino", imgsz=416), task="detect")
    return lambda frame: model.predict(frame, imgsz=416, verbose=False)


def serve(name):
    """Each contender has its own process, so that none sets another's threads. A line of input times a round."""
    scene, detect = DemoScene(), contender(name)
    frames = [scene.at(index / 4)[0] for index in range(FRAMES)]
    for pause in map(float, sys.stdin):
        times, cpu, wall = [], time.process_time(), time.perf_counter()
        for frame in frames:
            started = time.perf_counter()
            detect(frame)
            times.append(1000 * (time.perf_counter() - started))
            time.sleep(max(0, started + pause - time.perf_counter()))
        cores = (time.process_time() - cpu) / (time.perf_counter() - wall)
        print("RESULT", json.dumps({"ms": times, "cores": cores}), flush=True)


def time_round(child, pause=0.0):
    print(pause, file=child.stdin, flush=True)
    return json.loads(next(line for line in child.stdout if line.startswith("RESULT")).removeprefix("RESULT"))


def main():
    with tempfile.TemporaryDirectory() as scratch:
        options = {"cwd": scratch, "env": os.environ | OFFLINE | {"YOLO_CONFIG_DIR": scratch}, "text": True}
        children = {
            name: subprocess.Popen([sys.executable, Path(__file__), name], stdin=-1, stdout=-1, **options)
            for name in ("teachcam", "yolo11n predict", "yolo11n OpenVINO")
        }
        for child in children.values():
            time_round(child)  # to warm up
        rounds = [{name: time_round(child)["ms"] for name, child in children.items()} for _ in range(ROUNDS)]
        paced = time_round(children["teachcam"], 1 / 30)
        for child in children.values():
            child.communicate()
    times = {name: np.concatenate([each[name] for each in rounds]) for name in children}
    for name, ms in times.items():
        ratio = np.median(ms) / np.median(times["teachcam"])
        print(f"{name:18} median {np.median(ms):5.1f} ms   p95 {np.percentile(ms, 95):5.1f} ms   {ratio:4.1f}× ours")
    print(f"teachcam at 30 fps: {paced['cores']:.0%} of one core, median {np.median(paced['ms']):.1f} ms")


if __name__ == "__main__":
    serve(sys.argv[1]) if sys.argv[1:] else main()

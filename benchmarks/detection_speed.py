"""Frame in to boxes out on 720p frames, beside Ultralytics' yolo11n and its OpenVINO export. Needs `openvino`."""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from teachcam import Detector
from teachcam.live.analyser import Analyser, Tuning
from teachcam.live.frames import Frame
from teachcam.live.sources.video import read_video
from teachcam.synthesis.cube.scenes import DemoScene

ROUNDS, FRAMES, VIDEO_FRAMES = 5, 40, 60
# Ultralytics as it is installed, but for calling home. OpenVINO's telemetry is off where CI is set.
OFFLINE = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_VERBOSE": "false", "CI": "true"}
OURS, PREDICT, OPENVINO = "teachcam", "yolo11n predict", "yolo11n OpenVINO"


def contender(name):
    if name == OURS:
        return Detector()
    from ultralytics import YOLO

    model = YOLO("yolo11n.yaml")  # untrained, so it finds nothing and its NMS is free
    if name == OPENVINO:
        model = YOLO(model.export(format="openvino", imgsz=416), task="detect")
    return lambda frame: model.predict(frame, imgsz=416, verbose=False)


def on_pictures(name):
    scene = DemoScene()
    return contender(name), itertools.repeat([scene.at(index / 4)[0] for index in range(FRAMES)])


def on_video(model, video):
    """Each frame waits for its looks, as in a file. After warming up, the clock goes back, so all is new."""
    tuning, analyse = Tuning.of(Detector(model)), Analyser()

    def rounds():
        yield [Frame(frame.picture, 1e6 + frame.clock) for frame in itertools.islice(read_video(Path(video)), 5)]
        frames = itertools.chain.from_iterable(map(read_video, itertools.repeat(Path(video))))
        while True:
            yield list(itertools.islice(frames, VIDEO_FRAMES))

    return lambda frame: analyse(frame, tuning), rounds()


def serve(*what):
    """Each contender has its own process, so that none sets another's threads. A line of input times a round."""
    detect, rounds = on_video(*what) if what[1:] else on_pictures(*what)
    for pause, frames in zip(map(float, sys.stdin), rounds, strict=False):
        times, cpu, wall = [], time.process_time(), time.perf_counter()
        for frame in frames:
            started = time.perf_counter()
            detect(frame)
            times.append(1000 * (time.perf_counter() - started))
            time.sleep(max(0, started + pause - time.perf_counter()))
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
        print("RESULT", json.dumps({"ms": times, "cpu": 1000 * cpu / len(times), "cores": cpu / wall}), flush=True)


def time_round(child, pause=0.0):
    print(pause, file=child.stdin, flush=True)
    return json.loads(next(line for line in child.stdout if line.startswith("RESULT")).removeprefix("RESULT"))


def taught_contenders(files, scratch):
    if files:
        return {"taught, live": [path.resolve() for path in files]}
    from benchmarks.taught_toys import filmed, taught_model

    model = taught_model(scratch)
    return {f"taught, {count} in view": [model, filmed(scratch, count)] for count in (1, 3, 10)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--taught",
        nargs="*",
        type=Path,
        metavar="FILE",
        help="time video with second looks instead: of ten drawn toys, or else of this model and this video",
    )
    taught = parser.parse_args().taught
    if taught and len(taught) != 2:
        parser.error("--taught takes a model and a video, or nothing")
    with tempfile.TemporaryDirectory() as scratch:
        contenders = {name: [name] for name in ((OURS, PREDICT, OPENVINO) if taught is None else (OURS, PREDICT))}
        contenders |= {} if taught is None else taught_contenders(taught, Path(scratch))
        options = {"cwd": scratch, "env": os.environ | OFFLINE | {"YOLO_CONFIG_DIR": scratch}, "text": True}
        children = {
            name: subprocess.Popen([sys.executable, Path(__file__), "serve", *what], stdin=-1, stdout=-1, **options)
            for name, what in contenders.items()
        }
        for child in children.values():
            time_round(child)  # to warm up
        rounds = [{name: time_round(child) for name, child in children.items()} for _ in range(ROUNDS)]
        paced = time_round(children[OURS], 1 / 30)
        for child in children.values():
            child.communicate()
    times = {name: np.concatenate([each[name]["ms"] for each in rounds]) for name in children}
    for name, ms in times.items():
        if taught is None:
            ratio = np.median(ms) / np.median(times[OURS])
            print(
                f"{name:18} median {np.median(ms):5.1f} ms   p95 {np.percentile(ms, 95):5.1f} ms   {ratio:4.1f}× ours"
            )
        else:
            cpu, ratio = np.mean([each[name]["cpu"] for each in rounds]), times[PREDICT].mean() / ms.mean()
            print(f"{name:18} mean {ms.mean():5.1f} ms   CPU {cpu:5.1f} ms   {ratio:4.1f}× the speed of {PREDICT}")
    print(f"teachcam at 30 fps: {paced['cores']:.0%} of one core, median {np.median(paced['ms']):.1f} ms")


if __name__ == "__main__":
    serve(*sys.argv[2:]) if sys.argv[1:2] == ["serve"] else main()

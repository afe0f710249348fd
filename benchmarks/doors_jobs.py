"""One measurement of `benchmarks.doors`, in a process of its own: `python -P doors_jobs.py RESULT JOB ARGUMENT...`.

It is run as a file, and imports late, so that it can measure any checkout and adds nothing to what it measures.
"""

import json
import re
import statistics
import sys
import threading
import time
from pathlib import Path

STARTING_SECONDS = 3
ADDED_FRAMES = 10


def command(*arguments):
    from teachcam import cli

    sys.argv = ["teachcam", *arguments]
    if status := cli.main():
        sys.exit(status)


def core_share(seconds, *arguments):
    """Of a command that runs until it is stopped."""
    spent, end = [], STARTING_SECONDS + float(seconds)
    for moment in (STARTING_SECONDS, end):
        threading.Timer(moment, lambda: spent.append(time.process_time())).start()
    command(*arguments, "--duration", str(end))
    return (spent[1] - spent[0]) / float(seconds)


def loop(video, model=None):
    from teachcam import watch

    for _ in watch(video, model=model):
        pass


def detector(frames, turns, model=None):
    from teachcam import Detector

    return _median_seconds(Detector(model), frames, turns)


def add_frame(folder, frames):
    import numpy as np

    from teachcam.boxes import Box
    from teachcam.labelling import collect

    workspace, picture, times = collect.Workspace(Path(folder)), np.load(frames, "r")[0].copy(), []
    for _ in range(ADDED_FRAMES):
        started = time.perf_counter()
        collect.add_frame(workspace, picture, "photo", [Box("cube", (10, 10, 90, 90), 0.5)])
        times.append(time.perf_counter() - started)
    for path in [*Path(folder).glob("images/photo-*"), *Path(folder).glob("**/*notes.json")]:  # for the next run
        path.unlink()
    return statistics.median(times)


def peer_detector(frames, turns):
    model = _peer()
    return _median_seconds(lambda frame: model.predict(frame, imgsz=416, verbose=False), frames, turns)


def peer_files(source, out=None):
    for _ in _peer().predict(source, imgsz=416, verbose=False, stream=True, save=bool(out), project=out):
        pass


def _peer():
    from ultralytics import YOLO

    return YOLO("yolo11n.yaml")  # untrained, so it finds nothing, and pays nothing for NMS or drawing


def _median_seconds(detect, frames, turns):
    import numpy as np

    times = []
    for frame in [*np.load(frames)] * int(turns):
        started = time.perf_counter()
        detect(frame)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


if __name__ == "__main__":
    result, job, *arguments = sys.argv[1:]
    value = globals()[job](*arguments)
    # `getrusage` would count the parent's memory from before the fork.
    peak = 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    Path(result).write_text(json.dumps([value, peak]))

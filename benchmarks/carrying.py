"""Runs `teachcam propagate` from one box on the first frame of each video, and scores it against the true boxes."""

import argparse
import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np

from teachcam.boxes import pairwise_iou
from teachcam.system.processes import module_command


def overlaps_with_truth(video, truths):
    """The IoU in each frame after the first, or NaN where there is no box."""
    command = module_command("app.propagate", video, "--jsonl", "-", "--box=" + ",".join(map(str, truths[0])))
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    found = [json.loads(line)["detections"] for line in lines]
    pairs = list(zip(found, truths, strict=True))[1:]
    return np.array(
        [pairwise_iou(np.array([boxes[0]["box"]]), truth[None]).item() if boxes else np.nan for boxes, truth in pairs]
    )


def shares(ious):
    return f"{np.mean(ious >= 0.5):.1%} | {np.mean(ious < 0.5):.1%} | {np.mean(np.isnan(ious)):.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+", type=Path, help="each with a CSV of its name: frame,x0,y0,x1,y1")
    everything = []
    print("| Video | Frames | Right | Wrong | No box | Seconds | CPU seconds |\n|---|---|---|---|---|---|---|")
    for video in parser.parse_args().videos:
        truths = np.loadtxt(video.with_suffix(".csv"), delimiter=",", skiprows=1)[:, 1:]
        started, before = time.perf_counter(), os.times()
        everything.append(overlaps_with_truth(video, truths))
        seconds, cpu = time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])
        print(f"| {video.stem} | {len(truths)} | {shares(everything[-1])} | {seconds:.0f} | {cpu:.0f} |", flush=True)
    print(f"| All | {sum(map(len, everything)) + len(everything)} | {shares(np.concatenate(everything))} | | |")


if __name__ == "__main__":
    main()

"""What tracking and counting cost with 50 zones and lines, and how many crossings of simulated traffic are right."""

import argparse
import math
import statistics
import time
from types import SimpleNamespace

import numpy as np

from teachcam.boxes import Boxes
from teachcam.inference.detector import Timing
from teachcam.live.analyser import Analyser, Tuning
from teachcam.live.frames import Frame
from teachcam.live.regions import MAX_CORNERS, MAX_REGIONS, Line, Zone
from tests.traffic import crossing_errors

SIZE = WIDTH, HEIGHT = 1280, 720
NAMES = "cube", "mug", "bolt"
SIDE, FRAMES, WARMING_FRAMES = 24, 600, 30


def regions(corners):
    """Half are slanting lines across the picture, and half are zones that overlap, each a third of it wide."""
    rng, turns = np.random.default_rng(0), np.linspace(0, 2 * math.pi, corners, endpoint=False)
    ring = np.stack([np.cos(turns), np.sin(turns)], axis=1) / 6
    lines = [Line(f"line {n}", [(rng.random(), 0), (rng.random(), 1)]) for n in range(MAX_REGIONS // 2)]
    return (*lines, *(Zone(f"zone {n}", rng.uniform(0.2, 0.8, 2) + ring) for n in range(MAX_REGIONS // 2)))


def milliseconds(count, corners, is_still):
    """Of processor time for each frame, with a model that costs nothing. Objects that leave come in again."""
    rng, lanes = np.random.default_rng(0), 15
    lane, place = np.arange(count) % lanes, np.arange(count) // lanes
    lefts, tops = (place + rng.random(count) / 4) * WIDTH * lanes / count, (lane + 0.25) * HEIGHT / lanes
    speeds = (rng.uniform(2, 12, lanes) * rng.choice([-1, 1], lanes))[lane] * (not is_still)
    model, analyse = SimpleNamespace(has_looks=False), Analyser(may_reuse=is_still)
    tuning = Tuning(model, 0.5, track=True, count=True, regions=regions(corners))
    picture, thumbnail, times = np.empty((HEIGHT, WIDTH, 0)), np.zeros((90, 160, 3), np.uint8), []
    for index in range(FRAMES):
        corner = np.stack([(lefts + speeds * index) % (WIDTH - SIDE), tops], axis=1) + rng.normal(0, 0.5, (count, 2))
        edges = np.hstack([corner, corner + SIDE]).astype(np.float32)
        boxes = Boxes(edges, np.arange(count) % len(NAMES), np.full(count, 0.9, np.float32), NAMES)
        model.timed = lambda *_, boxes=boxes: (boxes, Timing(0, 0, 0))
        frame = Frame(picture, index / 30)
        frame.thumbnail = lambda: thumbnail
        start = time.process_time()
        result = analyse(frame, tuning)
        if index >= WARMING_FRAMES and result.is_reused == is_still:
            times.append(1000 * (time.process_time() - start))
    return f"mean {statistics.fmean(times):.1f} ms, p95 {np.percentile(times, 95):.1f} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["speed", "traffic"])
    parser.add_argument("--seeds", type=int, nargs=2, default=[10_000, 10_600], metavar=("FIRST", "END"))
    arguments = parser.parse_args()
    if arguments.only != "traffic":
        scenes = {"moving": (4, False), "reused frames": (4, True), f"{MAX_CORNERS} corners": (MAX_CORNERS, False)}
        for count in (30, 300):
            for name, how in scenes.items():
                print(f"{count} objects, {name}: {milliseconds(count, *how)}", flush=True)
    if arguments.only != "speed":
        due, wrong = np.array([crossing_errors(seed) for seed in range(*arguments.seeds)]).T
        print(f"{1 - wrong.sum() / due.sum():.2%} of {due.sum()} crossings; {(wrong == 0).mean():.1%} of scenes exact")


if __name__ == "__main__":
    main()

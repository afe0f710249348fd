"""Simulated traffic, as a model would box it, and the counting of it."""

from collections import Counter
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from teachcam.boxes import Boxes
from teachcam.inference.detector import Timing
from teachcam.live.analyser import Analyser, Tuning
from teachcam.live.frames import Frame
from teachcam.live.regions import Line

NAMES = "cube", "mug"
DROP_RATE = 0.1  # of frames
MISS_RATE = 0.02  # of boxes
STAMP_JITTER = 0.3  # of a frame period, either way
EDGE_JITTER = 0.02  # of a box's size: the deviation of each edge
GAPS = 0.25, 3  # between two objects in a lane, in box lengths
LANE_GAPS = 0.25, 1
OCCLUDED_SHARE, OCCLUSION_SECONDS = 0.3, 0.4


class Shot(NamedTuple):
    seconds: float
    size: tuple[int, int]
    boxes: Boxes


def shot(seconds, size, edges, class_ids=None):
    """Boxes are cut off at the picture's border, and slivers are not found."""
    edges = np.array(edges, np.float32).reshape(-1, 4)
    class_ids = np.zeros(len(edges), int) if class_ids is None else np.array(class_ids, int)
    boxes = Boxes(edges, class_ids, np.full(len(edges), 0.9, np.float32), NAMES).clipped(*size)
    return Shot(seconds, size, boxes[boxes.sizes.min(axis=1) >= 8])


def results_of(shots, *regions, is_live=False):
    model, analyse = SimpleNamespace(has_looks=False), Analyser()
    tuning = Tuning(model, 0.5, count=True, regions=regions)
    for seconds, (width, height), boxes in shots:
        model.timed = lambda *_, boxes=boxes: (boxes, Timing(1, 1, 1))
        yield analyse(Frame(np.empty((height, width, 0)), seconds, None if is_live else seconds), tuning)


def events_of(shots, *regions, **how):
    return [event for result in results_of(shots, *regions, **how) for event in result.events]


def traffic(seed):
    """1 to 30 objects come from outside, in up to four lanes that each have a direction, a speed and a size of box.

    Returns the shots and, for each lane, a line across it with the direction and number of its crossings.
    """
    rng = np.random.default_rng(seed)
    fps, is_upright, length = rng.choice([10, 15, 25, 30, 60]), rng.random() < 0.5, int(rng.choice([640, 960, 1280]))
    lanes_of = rng.integers(rng.integers(1, 5), size=rng.integers(1, 31))
    starts, speeds, lanes, top = [], [], [], 10.0
    for count in np.unique(lanes_of, return_counts=True)[1]:
        width, way = rng.uniform(30, length / 8), rng.choice([-1, 1])
        height = width * rng.uniform(0.6, 1.5)
        gaps = rng.uniform(GAPS[0], rng.choice([0.6, GAPS[1]]), count)
        ahead = -width * (np.cumsum(1 + gaps) + rng.uniform(0, 5))
        lefts = ahead if way > 0 else length - width - ahead
        starts += [(left, top, left + width, top + height) for left in lefts]
        speeds += [way * width * rng.uniform(0.1, 1)] * count
        lanes.append((top, top + height, [("left", "right"), ("up", "down")][int(is_upright)][int(way > 0)], count))
        top += height * (1 + rng.uniform(*LANE_GAPS))
    starts, speeds = np.array(starts), np.array(speeds)
    sizes, class_ids = np.tile(starts[:, 2:] - starts[:, :2], 2), rng.integers(rng.integers(1, 3), size=len(starts))

    def frame_at(places):
        return (places - starts[:, [0, 2]].mean(axis=1)) / speeds

    # An occlusion lies in the middle three fifths, so that the object is seen on both sides of the line.
    hidden_frames = np.minimum(rng.uniform(0, OCCLUSION_SECONDS * fps, len(starts)), 0.4 * length / abs(speeds))
    hidden_frames *= rng.random(len(starts)) < OCCLUDED_SHARE
    hidden_at = frame_at(length * rng.uniform(0.4, 0.6, len(starts)))
    shots, size = [], (length, int(top) + 10)
    for index in range(int(np.maximum(frame_at(-sizes[:, 0]), frame_at(length + sizes[:, 0])).max()) + 2):
        edges = starts + np.outer(speeds * index, [1, 0, 1, 0]) + rng.normal(0, EDGE_JITTER, starts.shape) * sizes
        is_found = (abs(index - hidden_at) >= hidden_frames / 2) & (rng.random(len(starts)) >= MISS_RATE)
        rows = rng.permutation(np.flatnonzero(is_found))
        seconds = (index + 1 + rng.uniform(-STAMP_JITTER, STAMP_JITTER)) / fps
        if rng.random() >= DROP_RATE:
            turned = (size[::-1], edges[rows][:, [1, 0, 3, 2]]) if is_upright else (size, edges[rows])
            shots.append(shot(seconds, *turned, class_ids[rows]))
    place = rng.uniform(0.4, 0.6)
    pieces = []
    for number, (first, last, direction, count) in enumerate(lanes):
        ends = [(place, (first - 2) / size[1]), (place, (last + 2) / size[1])]
        pieces.append((Line(f"lane {number}", [end[::-1] if is_upright else end for end in ends]), direction, count))
    return shots, pieces


def crossing_errors(seed):
    """The crossings that are due, and how many are missed or counted in excess, lane by lane and each way."""
    shots, lanes = traffic(seed)
    due = Counter({(line.name, direction): int(count) for line, direction, count in lanes})
    events = events_of(shots, *(line for line, _, _ in lanes))
    counted = Counter((event.where, event.direction) for event in events if event.event == "cross")
    return due.total(), (due - counted).total() + (counted - due).total()

"""Which pictures look alike, and which are frames of one take."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from teachcam.dataset.samples import Sample

NEAR_DUPLICATE = 0.92  # correlations of thumbnails
MOVING_CAMERA = 0.75  # a numbered series is a take if a quarter of its neighbours are this alike
SAME_SHOT = 0.5
BLOCK = 2000
TAKE_PREFIX = "take-"  # the Capture page's names, which need no guessing

Link = tuple[int, int]


def signatures(samples: Sequence[Sample]) -> np.ndarray:
    """Unit vectors whose dot product is the correlation of two pictures, whatever their exposure."""
    pixels = np.array([sample.facts.thumbnail.reshape(-1, 3) for sample in samples], np.float32)
    centred = (pixels - pixels.mean(axis=1, keepdims=True)).reshape(len(samples), -1)
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-6)


def copies(samples: Sequence[Sample]) -> Iterator[Link]:
    """Files with the same content, and Roboflow's augmented versions of one photo."""
    first: dict[object, int] = {}
    for index, sample in enumerate(samples):
        yield first.setdefault(sample.facts.digest, index), index
        if ".rf." in sample.path.name:
            yield first.setdefault((sample.path.parents[:3][-1], sample.path.name.partition(".rf.")[0]), index), index


def near_duplicates(vectors: np.ndarray) -> Iterator[Link]:
    """Exact up to BLOCK pictures. Beyond, it compares neighbours along a few directions, to keep time linear."""
    directions = vectors[:: max(1, len(vectors) // 4)][: 1 if len(vectors) <= BLOCK else 4]
    for direction in directions:
        order = np.argsort(vectors @ direction, kind="stable")
        for start in range(0, max(1, len(order) - BLOCK // 2), BLOCK // 2):
            block = order[start : start + BLOCK]
            alike = vectors[block] @ vectors[block].T >= NEAR_DUPLICATE
            unvisited = np.ones(len(block), bool)
            for first in range(len(block)):  # one link for each picture, where listing pairs would be quadratic
                reached = np.array([first]) if unvisited[first] else np.array([], int)
                while len(reached):
                    unvisited[reached] = False
                    yield from ((int(block[first]), int(other)) for other in block[reached] if other != block[first])
                    reached = np.flatnonzero(alike[reached].any(axis=0) & unvisited)


def lookalikes(samples: Sequence[Sample], vectors: np.ndarray) -> Iterator[Link]:
    """A room with the object is no repeat of the empty room, or one background take would tie all takes together."""
    is_negative = np.array([len(sample.boxes) == 0 for sample in samples])
    for members in (np.flatnonzero(is_negative), np.flatnonzero(~is_negative)):
        yield from ((int(members[a]), int(members[b])) for a, b in near_duplicates(vectors[members]))


def series_key(picture: Path) -> tuple[Path, str]:
    """The same for pictures in one folder whose names differ only in their last number."""
    stem = re.sub(r"(_[a-z]+)?\.rf\.\w+$", "", picture.stem)  # Roboflow appends a hash
    return picture.parent, re.sub(r"\d+(\D*)$", r"\1", stem)


def series(samples: Sequence[Sample]) -> list[list[int]]:
    by_name: dict[object, list[int]] = {}
    for index, sample in enumerate(samples):
        by_name.setdefault(series_key(sample.path), []).append(index)
    return list(by_name.values())


def take_links(samples: Sequence[Sample], vectors: np.ndarray, across_cuts: bool) -> Iterator[Link]:
    for members in series(samples):
        steps = (vectors[members[:-1]] * vectors[members[1:]]).sum(axis=1)
        is_named = samples[members[0]].path.name.startswith(TAKE_PREFIX)
        if len(steps) and (is_named or np.percentile(steps, 75) >= MOVING_CAMERA):
            links = zip(itertools.pairwise(members), steps, strict=True)
            yield from (link for link, step in links if across_cuts or is_named or step >= SAME_SHOT)


def groups_of(count: int, links: Iterable[Link]) -> list[list[int]]:
    leaders = list(range(count))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    for first, second in links:
        leaders[leader(second)] = leader(first)
    groups: dict[int, list[int]] = {}
    for index in range(count):
        groups.setdefault(leader(index), []).append(index)
    return list(groups.values())

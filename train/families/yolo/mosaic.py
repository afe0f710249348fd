"""Mosaics: one picture of several tiles, each a window that is little larger than the object it shows.

A CPU's time goes by the pixel, and a network from scratch learns by the object. Small views would be as dense, but
they are all border, which teaches a network nothing about the middle of a frame.
"""

import itertools
from typing import NamedTuple

import numpy as np

from teachcam.boxes import Boxes
from teachcam.pictures.letterbox import STRIDE
from teachcam.synthesis.camera_faults import degrade
from teachcam.synthesis.views import DatasetViews, Labelled, log_uniform, mirror, random_focus, random_stretch, window
from train.families.classic import own_views
from train.families.learner import TrainingPlan

SMALLEST_TILE = 0.2  # of the input's side
LEAST_MARGIN, MOST_MARGIN = 1.2, 1.6  # a tile's sides over its object's. The most grows by one in the course of a run.


class Tile(NamedTuple):
    source: Labelled
    focus: np.ndarray
    scale: np.ndarray
    area: float  # that it asks for


class Mosaics:
    def __init__(self, tiles: int, stride: int = STRIDE) -> None:
        self.tiles, self._stride = tiles, stride
        self._rng = np.random.default_rng(0)

    def draw(self, plan: TrainingPlan, input_size: int) -> Labelled:
        """A square of whole strides, with its objects about as large as they are at `input_size`."""
        views = own_views(plan)
        tiles = [self._tile(views, input_size, plan.schedule.progress) for _ in range(self.tiles)]
        side = self._stride * max(2, round(sum(tile.area for tile in tiles) ** 0.5 / self._stride))
        return self._fill(sorted(tiles, key=lambda tile: -tile.area), side, side, views.may_mirror)

    def _tile(self, views: DatasetViews, input_size: int, progress: float) -> Tile:
        rng = self._rng
        source = views.files[int(rng.integers(len(views)))]
        focus = random_focus(source, rng)
        scale = np.exp(rng.triangular(-0.6, 0, 0.5)) * input_size / max(source[0].shape) * random_stretch(rng)
        sides = np.maximum((focus[2:] - focus[:2]) * scale, SMALLEST_TILE * input_size / LEAST_MARGIN)
        sides = np.minimum(sides * log_uniform(rng, LEAST_MARGIN, MOST_MARGIN + progress), input_size)
        return Tile(source, focus, scale, float(sides.prod()))

    def _fill(self, tiles: list[Tile], width: int, height: int, may_mirror: bool) -> Labelled:
        """Cut the longer side in two, so that each part has about half of the tiles by area."""
        if len(tiles) == 1:
            view = self._show(tiles[0], width, height)
            return mirror(view) if may_mirror and self._rng.random() < 0.5 else view
        shares = np.cumsum([tile.area for tile in tiles]) / sum(tile.area for tile in tiles)
        count = int(np.abs(shares[:-1] - 0.5).argmin()) + 1
        first, second, share = tiles[:count], tiles[count:], shares[count - 1]
        if self._rng.random() < 0.5:
            first, second, share = second, first, 1 - share
        is_wide = width >= height
        cut = round(share * max(width, height))
        left, top = (cut, 0) if is_wide else (0, cut)
        before = self._fill(first, left or width, top or height, may_mirror)
        after = self._fill(second, width - left, height - top, may_mirror)
        boxes = Boxes.of(itertools.chain(before[1], after[1].shifted(left, top)), before[1].names)
        return np.concatenate([before[0], after[0]], axis=1 if is_wide else 0), boxes

    def _show(self, tile: Tile, width: int, height: int) -> Labelled:
        overflow = ((tile.focus[2:] - tile.focus[:2]) * tile.scale / (width, height)).max()
        picture, boxes = window(tile.source, (width, height), tile.scale / max(1, overflow), tile.focus, self._rng)
        return degrade(picture, self._rng, harsh=0.1), boxes

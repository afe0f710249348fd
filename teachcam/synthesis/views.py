"""Training views: windows onto labelled pictures, zoomed, stretched and degraded.

A CPU's time goes by the pixel, so a view is only as large as the dataset's objects need.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

import cv2
import numpy as np

from teachcam.boxes import Boxes, areas
from teachcam.pictures import read_picture
from teachcam.pictures.letterbox import INPUT_SIZE, PADDING_GREY, STRIDE
from teachcam.runs.schedule import Schedule
from teachcam.synthesis.camera_faults import degrade
from teachcam.synthesis.direction import may_mirror

T = TypeVar("T")
Labelled = tuple[np.ndarray, Boxes]

SMALLEST_VIEW = 224
FULL_SCALE_FROM = 0.7  # of the run. Before that, large objects are shown smaller, in cheaper views.
MAX_SHRUNKEN_EPOCHS = 50  # with more, the network learns the wrong sizes and validates worse and worse
CACHE_BYTES = 1_000_000_000
MIN_VISIBLE = 0.3


class Views(Protocol):
    def __len__(self) -> int:
        """Views in an epoch."""

    def batch(self, count: int, schedule: Schedule) -> list[Labelled]:
        """Views of one size, for a run that has come as far as `schedule` says."""

    def note_false_alarm(self, view: Labelled, box: np.ndarray) -> None:
        """The model saw an object in this part of a view, where there is none."""


class LabelledFiles:
    """Pictures on disk with their boxes. As many as fit in CACHE_BYTES stay decoded."""

    def __init__(
        self,
        paths: Sequence[Path],
        boxes: Sequence[Boxes],
        cache_bytes: int = CACHE_BYTES,
        read: Callable[[Path], np.ndarray] = read_picture,
    ) -> None:
        self.paths, self.boxes, self._read = paths, boxes, read
        self._room = cache_bytes
        self._decoded: dict[int, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> Labelled:
        picture = self._decoded.get(index)
        if picture is None:
            picture = self._read(self.paths[index])
            if picture.nbytes <= self._room:
                self._room -= picture.nbytes
                self._decoded[index] = picture
        return picture, self.boxes[index]

    def __iter__(self) -> Iterator[Labelled]:
        return map(self.__getitem__, range(len(self)))


def window(
    source: Labelled,
    size: tuple[int, int],
    scale: np.ndarray,
    focus: np.ndarray,
    rng: np.random.Generator,
    behind: np.ndarray | None = None,
) -> Labelled:
    """A window of `size` onto the picture scaled by (x, y). It shows the box `focus` as far as that fits."""
    picture, boxes = source
    view, extent = np.array(size), np.array(picture.shape[1::-1]) * scale
    start, end = focus[:2] * scale, focus[2:] * scale
    overhang = 0.25 * (end - start) * (rng.random() < 0.25)  # objects also leave the frame
    low, high = np.sort([end - view - overhang, start + overhang], axis=0)
    # Keep to the picture, so that few pixels are spent on padding.
    corner = np.clip(rng.uniform(low, high), *np.sort([np.zeros(2), extent - view], axis=0))

    turn = cv2.getRotationMatrix2D((view / 2).tolist(), rng.normal(0, 4), 1)
    warp = turn @ np.array([[scale[0], 0, -corner[0]], [0, scale[1], -corner[1]], [0, 0, 1]])
    # Boxes are in edge coordinates, and OpenCV warps pixel centres.
    centred = warp + np.pad((warp[:, :2].sum(axis=1, keepdims=True) - 1) / 2, ((0, 0), (2, 0)))
    warped = np.full((size[1], size[0], 3), PADDING_GREY, np.uint8) if behind is None else behind
    cv2.warpAffine(picture, centred, size, warped, borderMode=cv2.BORDER_TRANSPARENT)

    centres = (boxes.xyxy[:, :2] + boxes.xyxy[:, 2:]) / 2 @ warp[:, :2].T + warp[:, 2]
    halves = boxes.sizes * scale / 2  # a turn this small barely changes a real object's box
    return warped, visible(boxes.at(np.hstack([centres - halves, centres + halves])), size)


def visible(boxes: Boxes, size: tuple[int, int]) -> Boxes:
    inside = boxes.clipped(*size)
    return inside[(areas(inside.xyxy) > MIN_VISIBLE * areas(boxes.xyxy)) & (inside.sizes.min(axis=1) >= 2)]


def random_focus(source: Labelled, rng: np.random.Generator) -> np.ndarray:
    """Mostly one of the boxes, with each class as likely as another; otherwise any point."""
    picture, boxes = source
    if len(boxes) and rng.random() < 0.85:
        return rng.choice(boxes.xyxy[boxes.class_ids == rng.choice(np.unique(boxes.class_ids))])
    return np.tile(rng.uniform(0, picture.shape[1::-1]), 2)


def random_stretch(rng: np.random.Generator) -> np.ndarray:
    """Now and then as strong as 16:9 squeezed into a square, which is how many datasets are stored."""
    ratio = np.exp(rng.uniform(-0.6, 0.6) if rng.random() < 0.2 else rng.normal(0, 0.1))
    return np.array([ratio, 1 / ratio]) ** 0.5


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def any_of(choices: Sequence[T], rng: np.random.Generator) -> T:
    return choices[int(rng.integers(len(choices)))]


def mirror(view: Labelled) -> Labelled:
    return cv2.flip(view[0], 1), view[1].mirrored(view[0].shape[1])


def side_by_side(left: Labelled, right: Labelled) -> Labelled:
    boxes = itertools.chain(left[1], right[1].shifted(left[0].shape[1], 0))
    return np.hstack([left[0], right[0]]), Boxes.of(boxes, left[1].names)


class DatasetViews:
    def __init__(self, files: LabelledFiles, box_sides: np.ndarray, input_size: int = INPUT_SIZE) -> None:
        """`box_sides` has each box's longer side as the network will see it."""
        self.files, self.input_size = files, input_size
        self._rng = np.random.default_rng(0)
        self._epoch = len(files)
        self.draw_from(files)
        needed = STRIDE * np.ceil(1.1 * np.percentile(box_sides, 85) / STRIDE)
        self._full_side = int(np.clip(needed, SMALLEST_VIEW + STRIDE, INPUT_SIZE))
        self._early_zoom = min(1.0, SMALLEST_VIEW / needed)
        self._small_objects = np.median(box_sides) * self._early_zoom < SMALLEST_VIEW / 2
        self.may_mirror = may_mirror(files.boxes[0].names)

    def __len__(self) -> int:
        return self._epoch

    def draw_from(self, files: LabelledFiles) -> None:
        """From now on. An epoch keeps its length."""
        self.files = files
        self._order = itertools.chain.from_iterable(self._rng.permutation(len(files)) for _ in itertools.count())

    def batch(self, count: int, schedule: Schedule) -> list[Labelled]:
        is_overdue = self._early_zoom < 1 and schedule.views_done >= MAX_SHRUNKEN_EPOCHS * len(self)
        is_full_scale = is_overdue or schedule.progress >= FULL_SCALE_FROM
        side, zoom = (self._full_side, 1.0) if is_full_scale else (SMALLEST_VIEW, self._early_zoom)
        # Small views are all border. Some whole ones teach the network what the middle of a frame is like.
        if side < INPUT_SIZE and self._rng.random() < (0.3 if is_full_scale else 0.06):
            count, side, zoom = count // 2, INPUT_SIZE, 1.0
        return [self.view(side, zoom) for _ in range(count)]

    def note_false_alarm(self, view: Labelled, box: np.ndarray) -> None:
        """These pictures all come round again anyway."""

    def whole(self, count: int) -> list[Labelled]:
        """Views as large as the letterbox's, for a network that takes no others."""
        return [self.view(INPUT_SIZE, 1.0) for _ in range(count)]

    def view(self, side: int, zoom: float) -> Labelled:
        if self._small_objects and self._rng.random() < 0.4:
            return side_by_side(self._window(side // 2, side, 0.8 * zoom), self._window(side // 2, side, 0.8 * zoom))
        return self._window(side, side, zoom)

    def _window(self, width: int, height: int, zoom: float) -> Labelled:
        rng = self._rng
        source = self.files[next(self._order)]
        zoom *= np.exp(rng.triangular(-0.8, 0, 0.5)) * self.input_size / max(source[0].shape)
        picture, boxes = window(source, (width, height), zoom * random_stretch(rng), random_focus(source, rng), rng)
        view = degrade(picture, rng, harsh=0.1), boxes
        return mirror(view) if self.may_mirror and rng.random() < 0.5 else view

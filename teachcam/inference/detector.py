"""Frame in, boxes out."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from teachcam.boxes import Boxes
from teachcam.inference.decode import decode
from teachcam.inference.judging import Candidates, Judge, joined_candidates
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.inference.objects import KnownObject, Model, plain_objects
from teachcam.inference.opening import Network, OpenModel, open_model
from teachcam.inference.quick_network import QuickNetwork
from teachcam.inference.shipped import DESCRIPTION_LENGTH, LOOK_SIDE, crop_for_look, general_finder, second_look
from teachcam.pictures import Photo
from teachcam.pictures.letterbox import INPUT_SIZE, Letterbox

DEFAULT_IOU = 0.45
FINDER_DETAIL, LOOK_DETAIL = 2.0, 1.5  # a photo's decoded pixels for each of a network's, so that none is blurred
_LOADING = threading.Lock()  # or each thread that began with a look would load the network


class Timing(NamedTuple):
    """Milliseconds."""

    preprocess: float
    inference: float
    nms: float
    looks: float = 0.0


class Detector:
    """Finds objects in BGR frames. `conf` defaults to the threshold stored in the model.

    >>> detector = Detector("runs/mug/model.onnx")  # doctest: +SKIP
    >>> for box in detector(cv2.imread("desk.jpg")):  # doctest: +SKIP
    ...     print(box.label, box.score, box.xyxy)

    A call is three steps, which live video takes apart: `find`, `look` and `decide`.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Model | OpenModel | Network | None = None,
        conf: float | None = None,
        iou: float | None = None,
        threads: int | None = None,
    ) -> None:
        model = BUNDLED_MODEL if model is None else model
        if isinstance(model, str | os.PathLike | Model):
            model = open_model(model if isinstance(model, Model) else Path(model), threads)
        elif not isinstance(model, OpenModel):
            model = OpenModel(model.info, plain_objects(model.info), [model])
        self.info = model.info
        self.objects: Sequence[KnownObject] = model.objects
        self.conf = self.info.threshold if conf is None else conf
        self.iou = DEFAULT_IOU if iou is None else iou
        self._networks, self._threads = model.networks, threads
        self._judge = Judge(self.objects, self.info.threshold, [network.info.threshold for network in self._networks])
        self._lowest_score = lru_cache(self._judge.lowest_score)
        self._general = general_finder(threads) if self._judge.has_general_finder else None

    @property
    def has_looks(self) -> bool:
        """Whether any box of its can need a second look."""
        return self._judge.has_looks

    def __call__(self, frame: np.ndarray) -> Boxes:
        return self.timed(frame)[0]

    def timed(self, frame: np.ndarray, conf: float | None = None, iou: float | None = None) -> tuple[Boxes, Timing]:
        return self._timed(frame, partial(self.look, frame), conf, iou)

    def timed_photo(self, photo: Photo, conf: float | None = None, iou: float | None = None) -> tuple[Boxes, Timing]:
        """As `timed` on the whole picture, of which it decodes only as much as the networks can see."""
        sides = [max(network.fixed_size or [network.info.size]) for network in self._networks]
        small = photo.at_least(FINDER_DETAIL * max([*sides, INPUT_SIZE if self._general else 0]) / max(photo.size))
        to_photo = np.divide(photo.size, small.shape[1::-1])

        def look(xyxy: np.ndarray) -> np.ndarray:
            narrowest = ((xyxy[:, 2:] - xyxy[:, :2]) * to_photo).min().clip(1)
            sharp = photo.at_least(LOOK_DETAIL * LOOK_SIDE / narrowest)
            to_sharp = np.divide(sharp.shape[1::-1], small.shape[1::-1], dtype=np.float32)
            return self.look(sharp, xyxy * np.tile(to_sharp, 2))

        boxes, timing = self._timed(small, look, conf, iou)
        return boxes.scaled(*to_photo).clipped(*photo.size), timing

    def _timed(
        self, frame: np.ndarray, look: Callable[[np.ndarray], np.ndarray], conf: float | None, iou: float | None
    ) -> tuple[Boxes, Timing]:
        candidates, timing = self.find(frame, conf, iou)
        if not candidates.needs_look.any():
            return self.unlooked(candidates), timing
        start = time.perf_counter()
        descriptions = np.zeros((len(candidates), DESCRIPTION_LENGTH), np.float32)
        descriptions[candidates.needs_look] = look(candidates.boxes.xyxy[candidates.needs_look])
        boxes = self.decide(candidates, descriptions, conf)[0]
        return boxes, timing._replace(looks=1000 * (time.perf_counter() - start))

    def find(self, frame: np.ndarray, conf: float | None = None, iou: float | None = None) -> tuple[Candidates, Timing]:
        """The finders' boxes that are above `conf`, or may be after a look."""
        frame, judge, spent = _as_bgr(frame), self._judge, np.zeros(3)
        conf, iou = self.conf if conf is None else conf, self.iou if iou is None else iou
        each = []
        for number, network in enumerate(self._networks):
            start = time.perf_counter()
            size, info = (frame.shape[1], frame.shape[0]), network.info
            if network.fixed_size:
                letterbox = Letterbox.fit(size, network.fixed_size, stride=None)
            else:
                letterbox = Letterbox.fit(size, (info.size, info.size), info.stride)
            blob = letterbox.pixels(frame) if isinstance(network, QuickNetwork) else letterbox.blob(frame)
            prepared = time.perf_counter()
            output = network(blob)
            inferred = time.perf_counter()
            lowest = self._lowest_score(number, conf)
            boxes = letterbox.to_frame(decode(output, info.names, as_rows=info.output_as_rows, conf=lowest, iou=iou))
            each.append(judge.of_trained(number, boxes[boxes.sizes.min(axis=1) > 0], conf))
            spent += np.diff([start, prepared, inferred, time.perf_counter()])
        if self._general:
            start = time.perf_counter()
            proposals = self._general(frame)
            inferred = time.perf_counter()
            each.append(judge.of_general(proposals))
            spent[1:] += np.diff([start, inferred, time.perf_counter()])
        return joined_candidates(each), Timing(*(1000 * spent).tolist())

    def look(self, frame: np.ndarray, xyxy: np.ndarray, threads: int | None = None) -> np.ndarray:
        """A description of each box. It is the same for every model, and any thread may ask for it."""
        distinct, places = np.unique(xyxy, axis=0, return_inverse=True)
        if not len(distinct):
            return np.zeros((0, DESCRIPTION_LENGTH), np.float32)
        frame = _as_bgr(frame)
        return self.describe([crop_for_look(frame, box) for box in distinct], threads)[places]

    def describe(self, crops: Sequence[np.ndarray], threads: int | None = None) -> np.ndarray:
        """As `look`, for boxes that `crop_for_look` has cut out."""
        with _LOADING:
            network = second_look()
        return network.describe(crops, threads or self._threads)

    def rescored(self, candidates: Candidates, descriptions: np.ndarray) -> np.ndarray:
        """Each candidate's score after its look, before any gives way to another."""
        return self._judge.rescored(candidates, descriptions)

    def unlooked(self, candidates: Candidates) -> Boxes:
        """As `decide`, for candidates of which none needs a look."""
        boxes = candidates.boxes
        return boxes if len(self._networks) == 1 else boxes[np.argsort(-boxes.scores, kind="stable")]

    def decide(
        self, candidates: Candidates, descriptions: np.ndarray, conf: float | None = None
    ) -> tuple[Boxes, np.ndarray]:
        """The boxes, best first, and the candidate that each comes from.

        `descriptions` has a row for each candidate. One that needs a look, and has NaN there, is left out.
        """
        return self._judge.decide(candidates, descriptions, self.conf if conf is None else conf)


def _as_bgr(frame: np.ndarray) -> np.ndarray:
    if isinstance(frame, np.ndarray) and frame.dtype == np.uint8 and frame.size:
        match frame.shape:
            case (_, _, 3):
                return frame
            case (_, _, 4):
                return cv2.cvtColor(frame, cv2.COLOR_BGRA2BGR)
            case (_, _) | (_, _, 1):
                return cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR)
    given = f"{frame.dtype} of shape {frame.shape}" if isinstance(frame, np.ndarray) else type(frame).__name__
    raise ValueError(f"a frame must be a uint8 array of height × width × BGR, not {given}")

"""Frame in, boxes out."""

import os
import time
from pathlib import Path
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from teachcam.boxes import Boxes
from teachcam.downloads.everyday_model import located
from teachcam.errors import UserError
from teachcam.inference.checkpoint_cache import exported
from teachcam.inference.decode import decode
from teachcam.inference.model_info import BUNDLED_MODEL, ModelInfo
from teachcam.inference.onnx_network import OnnxNetwork
from teachcam.inference.quick_network import QuickNetwork
from teachcam.pictures.letterbox import Letterbox

DEFAULT_IOU = 0.45


class Network(Protocol):
    info: ModelInfo
    fixed_size: tuple[int, int] | None

    def __call__(self, blob: np.ndarray, /) -> np.ndarray: ...


class Timing(NamedTuple):
    """Milliseconds."""

    preprocess: float
    inference: float
    nms: float


def onnx_file(model: Path) -> Path:
    model = located(model)
    if not model.is_file():
        raise UserError(f"{model}: no such model file")
    return exported(model) if model.suffix.lower() == ".pt" else model


def open_network(path: Path, threads: int | None = None, *, cpu_only: bool = False) -> Network:
    """The fastest form of the model."""
    exact = OnnxNetwork(path, threads, cpu_only=cpu_only)
    return exact.quick_network(threads) or exact


class Detector:
    """Finds objects in BGR frames. `conf` defaults to the threshold stored in the model.

    >>> detector = Detector("runs/mug/model.onnx")  # doctest: +SKIP
    >>> for box in detector(cv2.imread("desk.jpg")):  # doctest: +SKIP
    ...     print(box.label, box.score, box.xyxy)
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Network | None = None,
        conf: float | None = None,
        iou: float | None = None,
        threads: int | None = None,
    ) -> None:
        model = BUNDLED_MODEL if model is None else model
        if isinstance(model, str | os.PathLike):
            model = open_network(onnx_file(Path(model)), threads)
        self._network: Network = model
        self.info = self._network.info
        self.conf = self.info.threshold if conf is None else conf
        self.iou = DEFAULT_IOU if iou is None else iou

    def __call__(self, frame: np.ndarray) -> Boxes:
        return self.timed(frame)[0]

    def timed(self, frame: np.ndarray, conf: float | None = None, iou: float | None = None) -> tuple[Boxes, Timing]:
        start = time.perf_counter()
        frame = _as_bgr(frame)
        size = frame.shape[1], frame.shape[0]
        if self._network.fixed_size:
            letterbox = Letterbox.fit(size, self._network.fixed_size, stride=None)
        else:
            letterbox = Letterbox.fit(size, (self.info.size, self.info.size), self.info.stride)
        blob = letterbox.pixels(frame) if isinstance(self._network, QuickNetwork) else letterbox.blob(frame)
        prepared = time.perf_counter()
        output = self._network(blob)
        inferred = time.perf_counter()
        conf, iou = self.conf if conf is None else conf, self.iou if iou is None else iou
        boxes = decode(output, self.info.names, as_rows=self.info.output_as_rows, conf=conf, iou=iou)
        boxes = letterbox.to_frame(boxes)
        boxes = boxes[boxes.sizes.min(axis=1) > 0]
        done = time.perf_counter()
        return boxes, Timing(1000 * (prepared - start), 1000 * (inferred - prepared), 1000 * (done - inferred))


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

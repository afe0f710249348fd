"""SAM 2.1 at a fraction of the 1024 px that it was trained at, looking at one window of a picture at a time.

Its four files are made by `train.recipes.segmenter`.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import onnxruntime

from teachcam.errors import UserError
from teachcam.inference.model_info import BUNDLED_FOLDER
from teachcam.inference.onnx_network import CPU, start_session

FOLDER = BUNDLED_FOLDER / "segmenter"
OVERVIEW, CLOSE_UP = 448, 256  # the sides that it looks at, in pixels; its memory holds only close-ups
OUTSIDE, INSIDE, TOP_LEFT, BOTTOM_RIGHT, NO_POINT = 0, 1, 2, 3, -1  # what a point of a prompt says
# Of its four answers to a prompt, the first is for one that can mean only one thing.
SINGLE, SEVERAL, ALL = slice(1), slice(1, 4), slice(4)


@dataclass(frozen=True, eq=False)
class View:
    """What the network has seen of a picture."""

    window: np.ndarray  # xyxy, in the picture's pixels
    features: np.ndarray  # H×W×256, for cells of 16 px
    details: np.ndarray  # for cells of 8 px
    fine_details: np.ndarray  # and of 4


class Masks(NamedTuple):
    """The network's alternative answers to one prompt."""

    logits: np.ndarray  # over the view's window, at a quarter of the network's resolution
    qualities: np.ndarray  # its own guess at each one's IoU with the truth
    pointers: np.ndarray  # each one's object, as a vector
    presence: float  # the logit that the object is there at all


class Trace(NamedTuple):
    """What is kept of one view of an object."""

    cells: np.ndarray
    pointer: np.ndarray


class Sam:
    """Each file is loaded when it is first needed. Several threads may call it at once."""

    def __init__(self, threads: int | None = None, folder: Path = FOLDER) -> None:
        self._threads, self._folder = threads, folder
        self._sessions: dict[str, onnxruntime.InferenceSession] = {}
        self._loading = threading.Lock()

    def look(self, picture: np.ndarray, window: np.ndarray, side: int = CLOSE_UP) -> View:
        """`window` has whole pixels, inside the picture. It is squeezed to a square, as in SAM's training."""
        crop = picture[window[1] : window[3], window[0] : window[2]]
        method = cv2.INTER_AREA if min(crop.shape[:2]) > side else cv2.INTER_LINEAR
        return View(window, *self.run("encoder", pixels=cv2.resize(crop, (side, side), interpolation=method)))

    def prompt(
        self, view: View, points: np.ndarray, meanings: list[int], wanted: slice, earlier: np.ndarray | None = None
    ) -> Masks:
        """`points` are in the picture's pixels. `earlier` has logits to correct."""
        shares = (points.reshape(-1, 2) - view.window[:2]) / (view.window[2:] - view.window[:2])
        return self._decode(view, shares, meanings, wanted, earlier=earlier)

    def trace(self, view: View, masks: Masks, reading: int, *, is_example: bool) -> Trace:
        logits = masks.logits[reading]
        (cells,) = self.run("memory_encoder", features=view.features, logits=logits, is_example=np.array(is_example))
        return Trace(cells, masks.pointers[reading])

    def recognise(self, view: View, examples: Sequence[Trace], recent: Sequence[Trace]) -> Masks:
        """The object of these traces, with no prompt. Of the `recent` ones, the newest is first."""
        cells, pointers = map(np.stack, zip(*examples, *recent, strict=True))
        ages = np.array([0] * len(examples) + list(range(1, len(recent) + 1)), np.int64)
        (recalled,) = self.run("memory_attention", features=view.features, cells=cells, pointers=pointers, ages=ages)
        return self._decode(view, np.zeros((1, 2)), [NO_POINT], SEVERAL, recalled=recalled)

    def run(self, part: str, **inputs: np.ndarray) -> list[np.ndarray]:
        with self._loading:
            if part not in self._sessions:
                path = self._folder / f"{part}.onnx"
                try:
                    self._sessions[part] = start_session(path, CPU, self._threads)
                except Exception:  # ONNX Runtime's errors share no narrower base
                    raise UserError(f"{path}: missing or damaged. Install teachcam again.") from None
        return list(map(np.asarray, self._sessions[part].run(None, inputs)))

    def _decode(
        self,
        view: View,
        shares: np.ndarray,
        meanings: list[int],
        wanted: slice,
        *,
        earlier: np.ndarray | None = None,
        recalled: np.ndarray | None = None,
    ) -> Masks:
        logits, qualities, pointers, presence = self.run(
            "decoder",
            features=view.features if recalled is None else recalled,
            is_recalled=np.array(recalled is not None),
            details=view.details,
            fine_details=view.fine_details,
            points=shares.astype(np.float32),
            meanings=np.array(meanings, np.int64),
            earlier=np.zeros(view.fine_details.shape[1:], np.float32) if earlier is None else earlier,
            has_earlier=np.array(earlier is not None),
        )
        return Masks(logits[wanted], qualities[wanted], pointers[wanted], presence.item())

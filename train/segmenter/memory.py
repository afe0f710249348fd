"""SAM 2.1's video model: finding an object again from memories of how it looked.

transformers' own loop wants whole frames in order, and remembers its every mistake. Here the caller chooses the
window, and what is worth remembering.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from teachcam.boxes import pairwise_iou
from train.segmenter.network import BOTTOM_RIGHT, INSIDE, NO_POINT, TOP_LEFT, Masks, Sam, View, as_grid
from train.segmenter.outlines import Shape, shapes_of

RECENT = 4  # memories besides the examples; each costs time
EXPECTATION = 0.3  # how far agreeing with the expected box counts, beside quality
POINTER_SPAN = 15  # the age at which the network's code for a pointer's age reaches 1


class Found(NamedTuple):
    shape: Shape | None
    presence: float
    likeness: float
    view: View
    masks: Masks
    reading: int  # which of the masks


class _Trace(NamedTuple):
    """What is kept of one view of the object."""

    cells: torch.Tensor  # HW×1×64
    positions: torch.Tensor
    pointer: torch.Tensor  # 4×1×64


class Memory:
    def __init__(self, sam: Sam) -> None:
        self._sam, self._model = sam, sam.model
        self._examples: list[_Trace] = []
        self._recent: deque[_Trace] = deque(maxlen=RECENT)
        self._appearances: list[torch.Tensor] = []  # all of them, as an object may come back with any side showing

    def remember(self, view: View, xyxy: np.ndarray) -> None:
        """Of the outlines that the box may mean, it takes the one that fills it best."""
        answers = [self._sam.prompt(view, xyxy, [TOP_LEFT, BOTTOM_RIGHT], several=several) for several in (False, True)]
        options = [(masks, index, shape) for masks in answers for index, shape in enumerate(shapes_of(masks, view))]
        masks, index, _ = max(options, key=lambda option: merit(option[2], xyxy, 2))
        self._examples.append(self._trace(view, masks, index, is_example=True))
        self._appearances.append(_appearance(view, masks.logits[index]))

    def find(self, view: View, expected: np.ndarray | None) -> Found:
        return max(self.recognised(view), key=lambda found: merit(found.shape, expected))

    @torch.inference_mode()
    def recognised(self, view: View) -> list[Found]:
        """The network's alternative answers."""
        masks = self._sam.decode(view, self._recalled(view), np.zeros((1, 2)), [NO_POINT], several=True)
        return self._judged(view, masks)

    def at_point(self, view: View, point: np.ndarray) -> list[Found]:
        """What a click there might mean."""
        return self._judged(view, self._sam.prompt(view, point, [INSIDE], several=True))

    def likeness_by_cell(self, view: View) -> np.ndarray:
        cells = functional.normalize(view.features[0], dim=0)
        return torch.einsum("ac,chw->ahw", torch.stack(self._appearances), cells).amax(dim=0).numpy()

    def learn(self, found: Found) -> None:
        self._recent.appendleft(self._trace(found.view, found.masks, found.reading, is_example=False))
        self._appearances.append(_appearance(found.view, found.masks.logits[found.reading]))

    def _judged(self, view: View, masks: Masks) -> list[Found]:
        known = torch.stack(self._appearances)
        likenesses = [float((known @ _appearance(view, logits)).max()) for logits in masks.logits]
        return [
            Found(shape, masks.presence, likenesses[reading], view, masks, reading)
            for reading, shape in enumerate(shapes_of(masks, view))
        ]

    def _recalled(self, view: View) -> torch.Tensor:
        """The view's features, once they have attended to the memories."""
        traces = [*self._examples, *self._recent]
        ages = [0] * len(self._examples) + list(range(1, len(self._recent) + 1))
        age_codes = self._model.memory_temporal_positional_encoding  # the last is for examples
        positions = [trace.positions + age_codes[age - 1] for trace, age in zip(traces, ages, strict=True)]
        pointer_ages = torch.tensor([age or len(self._recent) + 1 for age in ages]) / POINTER_SPAN
        angles = pointer_ages[:, None] / 10_000 ** (torch.arange(128) // 2 / 64)
        codes = self._model.temporal_positional_encoding_projection_layer(torch.cat([angles.sin(), angles.cos()], 1))
        pointers = torch.cat([trace.pointer for trace in traces])
        attended = self._model.memory_attention(
            _as_tokens(view.features),
            torch.cat([*(trace.cells for trace in traces), pointers]),
            view.positions,
            torch.cat([*positions, codes.repeat_interleave(4, dim=0)[:, None]]),
            len(pointers),
        )
        return as_grid(attended[0].transpose(0, 1))

    @torch.inference_mode()
    def _trace(self, view: View, masks: Masks, index: int, *, is_example: bool) -> _Trace:
        logits = functional.interpolate(torch.tensor(masks.logits[index])[None, None], self._sam.side, mode="bilinear")
        mask = (logits > 0).float() if is_example else logits.sigmoid()
        config = self._model.config
        scaled = mask * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc
        cells, positions = map(_as_tokens, self._model.memory_encoder(view.features, scaled))
        pointer = self._model.object_pointer_proj(masks.tokens[index]).reshape(4, 1, -1)
        return _Trace(cells, positions, pointer)


def _as_tokens(grid: torch.Tensor) -> torch.Tensor:
    return grid.flatten(2).permute(2, 0, 1)


def merit(shape: Shape | None, expected: np.ndarray | None, weight: float = EXPECTATION) -> float:
    if shape is None:
        return -1
    return shape.quality + (0 if expected is None else weight * pairwise_iou(shape.xyxy[None], expected[None]).item())


def _appearance(view: View, logits: np.ndarray) -> torch.Tensor:
    """The mean of the features inside the outline, as a unit vector."""
    weights = functional.avg_pool2d(torch.tensor(logits).sigmoid()[None], 4)[0] ** 2
    return functional.normalize((view.features[0] * weights).sum(dim=(1, 2)), dim=0)

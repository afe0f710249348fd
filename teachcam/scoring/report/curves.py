"""The report's curves, as SVG. Matplotlib would take over a second of every run's time budget to draw them."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from teachcam.runs.events import Validated
from teachcam.scoring.metrics import RECALL_LEVELS, Evaluation
from teachcam.scoring.report.rendering import render

LEFT, RIGHT, TOP, BOTTOM = 60, 440, 14, 272


def loss(history: Sequence[Validated]) -> bytes:
    losses = np.array([point.loss for point in history])
    highest = losses[np.isfinite(losses)].max(initial=0)
    return _chart("epoch", [point.epoch for point in history], "loss", {"": losses}, highest)


def accuracy(history: Sequence[Validated]) -> bytes:
    lines = {"mAP50": [point.map50 for point in history], "mAP50-95": [point.map50_95 for point in history]}
    return _chart("epoch", [point.epoch for point in history], "mAP", lines)


def precision_recall(evaluation: Evaluation) -> bytes:
    lines = {evaluation.names[c]: evaluation.precision_curves(c)[0] for c in evaluation.labelled_classes}
    return _chart("recall", RECALL_LEVELS, "precision", lines, has_dots=False)


def _chart(
    x_label: str, xs: ArrayLike, y_label: str, lines: Mapping[str, ArrayLike], highest: float = 1, has_dots: bool = True
) -> bytes:
    x_ticks, y_ticks = _ticks(np.max(np.asarray(xs))), _ticks(highest)

    def across(values: ArrayLike) -> list[float]:
        return _placed(values, x_ticks[-1], LEFT, RIGHT)

    def up(values: ArrayLike) -> list[float]:
        return _placed(values, y_ticks[-1], BOTTOM, TOP)

    return render(
        "chart.svg",
        **{"left": LEFT, "right": RIGHT, "top": TOP, "bottom": BOTTOM},
        x_label=x_label,
        y_label=y_label,
        x_ticks=zip(across(x_ticks), map("{:g}".format, x_ticks), strict=True),
        y_ticks=zip(up(y_ticks), map("{:g}".format, y_ticks), strict=True),
        lines={name: list(zip(across(xs), up(ys), strict=True)) for name, ys in lines.items()},
        has_dots=has_dots,
    ).encode()


def _placed(values: ArrayLike, highest: float, start: int, end: int) -> list[float]:
    """Along an axis. A loss that is no number goes to its end."""
    shares = np.fmin(np.asarray(values, float) / highest, 1)
    return [round(float(start + share * (end - start)), 1) for share in shares]


def _ticks(highest: float) -> np.ndarray:
    """Round numbers from 0 to `highest` or beyond, in at most five steps."""
    highest = highest or 1
    steps = 10 ** np.floor(np.log10(highest / 5)) * np.array([1, 2, 5, 10, 20])
    step = steps[5 * steps >= highest][0]
    return step * np.arange(np.ceil(round(highest / step, 6)) + 1)

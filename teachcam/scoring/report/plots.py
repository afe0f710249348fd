"""The report's charts, as SVG."""

import io
import itertools
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from teachcam.runs.events import Validated
from teachcam.scoring.metrics import RECALL_LEVELS, Evaluation

MAX_LEGEND = 12
# Names stay text: the browser draws them in any script, and dollar signs are no formula.
_STYLE = {"svg.fonttype": "none", "text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}


@contextmanager
def chart(out: io.BytesIO, x_label: str, y_label: str, inches: tuple[float, float] = (4.6, 3.2)) -> Iterator[Axes]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure(inches, layout="constrained")
        axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
        axes.grid(alpha=0.25)
        yield axes
        figure.savefig(out, format="svg", metadata={"Date": None, "Creator": None, "Type": None})


def loss(history: Sequence[Validated]) -> bytes:
    with chart(out := io.BytesIO(), "epoch", "loss") as axes:
        axes.plot([point.epoch for point in history], [point.loss for point in history], marker=".")
        axes.set_ylim(bottom=0)
    return out.getvalue()


def accuracy(history: Sequence[Validated]) -> bytes:
    epochs = [point.epoch for point in history]
    with chart(out := io.BytesIO(), "epoch", "mAP") as axes:
        axes.plot(epochs, [point.map50 for point in history], marker=".", label="mAP50")
        axes.plot(epochs, [point.map50_95 for point in history], marker=".", label="mAP50-95")
        axes.set_ylim(0, 1.03)
        axes.legend(loc="lower right")
    return out.getvalue()


def precision_recall(evaluation: Evaluation) -> bytes:
    classes = evaluation.labelled_classes
    with chart(out := io.BytesIO(), "recall", "precision") as axes:
        lines = [axes.plot(RECALL_LEVELS, evaluation.precision_curves(class_id)[0])[0] for class_id in classes]
        axes.set(xlim=(0, 1.01), ylim=(0, 1.03))
        if 0 < len(classes) <= MAX_LEGEND:
            axes.legend(lines, [f" {evaluation.names[class_id][:30]}" for class_id in classes], loc="lower left")
    return out.getvalue()


def accuracy_against_latency(models: Sequence[tuple[str, float, float, float]]) -> bytes:
    """Each model is its name, milliseconds, mAP50 and mAP50-95."""
    with chart(out := io.BytesIO(), "ms a frame", "mAP50 (filled) and mAP50-95 (hollow)", (7.5, 4)) as axes:
        axes.set(xscale="log", ylim=(-0.03, 1.03))
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter("{x:g}")
        for (name, ms, map50, map50_95), marker in zip(models, itertools.cycle("os^"), strict=False):  # colours repeat
            (line,) = axes.plot([ms, ms], [map50, map50_95], f"{marker}-", markevery=[0], label=f" {name[-40:]}")
            axes.plot(ms, map50_95, marker, color=line.get_color(), markerfacecolor="white")
        if models:
            axes.set_xlim(min(model[1] for model in models) / 1.6, max(model[1] for model in models) * 1.6)
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return out.getvalue()

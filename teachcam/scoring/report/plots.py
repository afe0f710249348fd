"""The plot of `teachcam compare`, as SVG."""

import io
import itertools
import warnings
from collections.abc import Sequence

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

# Names stay text: the browser draws them in any script, and dollar signs are no formula.
_STYLE = {"svg.fonttype": "none", "text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}


def accuracy_against_latency(models: Sequence[tuple[str, float, float, float]]) -> bytes:
    """Each model is its name, milliseconds, mAP50 and mAP50-95."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure((7.5, 4), layout="constrained")
        axes = figure.add_subplot(xlabel="ms a frame", ylabel="mAP50 (filled) and mAP50-95 (hollow)")
        axes.grid(alpha=0.25)
        axes.set(xscale="log", ylim=(-0.03, 1.03))
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter("{x:g}")
        for (name, ms, map50, map50_95), marker in zip(models, itertools.cycle("os^"), strict=False):  # colours repeat
            (line,) = axes.plot([ms, ms], [map50, map50_95], f"{marker}-", markevery=[0], label=f" {name[-40:]}")
            axes.plot(ms, map50_95, marker, color=line.get_color(), markerfacecolor="white")
        if models:
            axes.set_xlim(min(model[1] for model in models) / 1.6, max(model[1] for model in models) * 1.6)
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        figure.savefig(out := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None, "Type": None})
    return out.getvalue()

"""The comparison so far: as a table to print, and as files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from teachcam.errors import describe
from teachcam.system.files import write_atomically
from train.evaluation.comparison.measure import Row
from train.evaluation.report import data_url, plots, render

HEADINGS = ("Model", "mAP50", "mAP50-95", "Mean IoU", "ms a frame", "MB", "Minutes trained")


@dataclass
class Results:
    title: str
    notes: list[str]
    rows: list[Row] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)

    def text(self) -> str:
        table = [HEADINGS, *map(_cells, self.rows)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join([cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]) for cells in table]
        return "\n".join([*lines, *self._remarks()])

    @contextmanager
    def adding(self, name: str, folder: Path) -> Iterator[None]:
        """Around the work on one model. Whatever becomes of it, the others' results stay saved in `folder`."""
        try:
            yield
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            self.failures[name] = describe(error)
            print(f"{name}: {describe(error)}", flush=True)
        self._save(folder)

    def _save(self, folder: Path) -> None:
        content = {"models": [asdict(row) for row in self.rows], "failures": self.failures, "notes": self.notes}
        write_atomically(folder / "comparison.json", json.dumps(content, indent=2))
        plot = plots.accuracy_against_latency([(_label(row), row.ms, row.map50, row.map50_95) for row in self.rows])
        write_atomically(folder / "comparison.svg", plot)
        page = render(
            "comparison.html",
            title=self.title,
            headings=HEADINGS,
            rows=[_cells(row) for row in self.rows],
            remarks=self._remarks(),
            failures=self.failures,
            plot=data_url("image/svg+xml", plot),
        )
        write_atomically(folder / "comparison.html", page)

    def _remarks(self) -> list[str]:
        return self.notes + [
            f"* {row.name} trained on {row.pictures_trained_on} of these pictures, so its scores are optimistic."
            for row in self.rows
            if row.pictures_trained_on
        ]


def _label(row: Row) -> str:
    return f"{row.name} *" if row.pictures_trained_on else row.name


def _cells(row: Row) -> tuple[str, ...]:
    scores = (f"{value:.3f}" for value in (row.map50, row.map50_95, row.mean_iou))
    minutes = "-" if row.minutes is None else f"{row.minutes:.1f}"
    return _label(row), *scores, f"{row.ms:.1f}", f"{row.megabytes:.1f}", minutes

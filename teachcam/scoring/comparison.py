"""Setting models side by side: on which pictures, each one's row, and the table."""

import itertools
import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import cv2
import numpy as np

from teachcam import Detector
from teachcam.dataset import Dataset, Sample
from teachcam.dataset.split import split
from teachcam.errors import UserError
from teachcam.inference.opening import onnx_file
from teachcam.pictures import read_picture
from teachcam.runs.folder import Run
from teachcam.scoring.report import plots
from teachcam.scoring.report.rendering import data_url, render
from teachcam.scoring.scores import score
from teachcam.system.failures import describe
from teachcam.system.files import write_atomically

HEADINGS = ("Model", "mAP50", "mAP50-95", "Mean IoU", "ms a frame", "MB", "Minutes trained")

FRAME = (1280, 720)
WARM_UP_FRAMES, TIMED_FRAMES = 3, 30


def pictures_to_score(dataset: Dataset, will_train: bool, given: list[Detector]) -> tuple[list[Sample], list[str]]:
    """The same pictures for every model, as far as possible new to all of them, with notes that say which."""
    if will_train or any(sample.part in ("val", "test") for sample in dataset.samples):
        chosen = split(dataset.samples)
        part = "test" if _has_boxes(chosen.parts["test"]) else "val"
        pool, kind = chosen.parts[part], {"test": "test ", "val": "validation "}[part]
        notes = [finding.text(0) for finding in chosen.findings]
        if will_train and part == "val":
            notes.append("They also chose each checkpoint and threshold. Add a test part for scores free of that.")
    else:
        pool, kind, notes = dataset.samples, "", []
    if not _has_boxes(pool):
        raise UserError("no picture with a box is left to score on; label more")
    fresh = [sample for sample in pool if not any(sample.facts.digest in model.info.trained_on for model in given)]
    if len(fresh) < len(pool) and _has_boxes(fresh):
        notes.append(f"{len(pool) - len(fresh)} more are left out, as a given model trained on them.")
        notes.append("The rest may be that model's validation pictures, or look like its training ones: try new ones.")
        pool = fresh
    if not all(model.info.trained_on for model in given):
        notes.append("A model from elsewhere does not record what it trained on, so it may have seen these pictures.")
    return pool, [f"Scored on {len(pool)} {kind}pictures, and timed on 720p frames.", *notes]


def _has_boxes(samples: list[Sample]) -> bool:
    return any(len(sample.boxes) for sample in samples)


@dataclass(frozen=True)
class Row:
    name: str
    model: str
    map50: float
    map50_95: float
    mean_iou: float
    ms: float
    megabytes: float
    minutes: float | None
    pictures_trained_on: int


def measure(name: str, model: Path, detector: Detector, samples: Sequence[Sample], aliases: dict[str, str]) -> Row:
    scored = score(name, detector, samples, aliases)
    scores = scored.overall
    return Row(
        name=name,
        model=str(model.resolve()),
        map50=scores.map50,
        map50_95=scores.map50_95,
        mean_iou=scores.mean_iou,
        ms=_milliseconds(detector, samples),
        megabytes=onnx_file(model).stat().st_size / 1e6,
        minutes=_minutes_trained(model),
        pictures_trained_on=sum(scored.seen),
    )


def _milliseconds(detector: Detector, samples: Sequence[Sample]) -> float:
    frames = [cv2.resize(read_picture(sample.path), FRAME) for sample in samples[:5]]
    taken = []
    for frame in itertools.islice(itertools.cycle(frames), WARM_UP_FRAMES + TIMED_FRAMES):
        started = time.perf_counter()
        detector(frame)
        taken.append(time.perf_counter() - started)
    return 1000 * float(np.median(taken[WARM_UP_FRAMES:]))


def _minutes_trained(model: Path) -> float | None:
    """Known only for a model that is still in its run's folder."""
    run = Run(model.parent)
    try:
        return run.results().minutes if model in (run.model, run.checkpoint) else None
    except (OSError, UserError):
        return None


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

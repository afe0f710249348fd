"""report.html: one self-contained file about a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from teachcam.dataset import Finding
from teachcam.drawing import FOUND_COLOUR, TRUTH_COLOUR, annotated
from teachcam.pictures import encode_jpeg, read_shrunk
from teachcam.runs.events import Validated
from teachcam.runs.results import Comparison, Generalisation, Verdict
from teachcam.scoring.report import curves
from teachcam.scoring.report.rendering import data_url, render
from teachcam.scoring.scores import Mistake, Scored
from teachcam.system.files import write_atomically

GALLERY_SIZE = 12


@dataclass(frozen=True)
class _Card:
    picture: str
    name: str
    note: str


def write_report(
    path: Path,
    title: str,
    dataset_summary: str,
    results: Sequence[Scored],
    findings: Sequence[Finding],
    history: Sequence[Validated] = (),
    verdict: Verdict | None = None,
    generalisation: Generalisation | None = None,
    comparison: Comparison | None = None,
) -> None:
    """The curves, the matrix and the gallery are of the first of `results`."""
    main = results[0]
    mistakes = main.mistakes()
    misses = sorted((item for item in mistakes if len(item.missed)), key=lambda item: -len(item.missed))
    alarms = sorted((item for item in mistakes if len(item.false)), key=lambda item: -item.false.scores.max())
    matrix = main.evaluation.confusion(main.threshold)
    shown = [index for index in range(len(matrix) - 1) if matrix[index].any() or matrix[:, index].any()] + [-1]
    charts = {"Precision against recall, at IoU 0.5": curves.precision_recall(main.evaluation)}
    if history:
        charts = {"Training loss": curves.loss(history), "Validation accuracy": curves.accuracy(history)} | charts

    page = render(
        "report.html",
        title=title,
        verdict=verdict,
        generalisation=generalisation,
        comparison=comparison,
        summary=dataset_summary,
        results=results,
        findings=findings,
        charts={name: data_url("image/svg+xml", chart) for name, chart in charts.items()},
        matrix_names=[(*main.evaluation.names, "nothing")[index] for index in shown],
        matrix=matrix[shown][:, shown].tolist(),
        galleries={
            "Worst misses": [_card(item) for item in misses[:GALLERY_SIZE]],
            "Worst false alarms": [_card(item) for item in alarms[:GALLERY_SIZE]],
        },
    )
    write_atomically(path, page)


def _card(mistake: Mistake) -> _Card:
    sample = mistake.sample
    picture = read_shrunk(sample.path, 560)
    scale = picture.shape[1] / sample.facts.width
    truth, found = sample.boxes.scaled(scale, scale), mistake.found.scaled(scale, scale)
    # Captions only on what went wrong, or a crowded picture could not be read.
    picture = annotated(annotated(picture, truth, TRUTH_COLOUR, captions=False), found, FOUND_COLOUR, captions=False)
    picture = annotated(picture, mistake.missed.scaled(scale, scale), TRUTH_COLOUR, scores=False)
    picture = annotated(picture, mistake.false.scaled(scale, scale), FOUND_COLOUR)
    return _Card(data_url("image/jpeg", encode_jpeg(picture, 80)), sample.short_name, mistake.note)

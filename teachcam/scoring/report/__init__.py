"""report.html: one self-contained file about a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from teachcam.boxes import Boxes
from teachcam.colours import FALSE_COLOUR, MISSED_COLOUR, RIGHT_COLOUR
from teachcam.dataset import Finding
from teachcam.drawing import annotated
from teachcam.pictures import encode_jpeg, read_shrunk
from teachcam.runs.events import Validated
from teachcam.runs.results import Comparison, Generalisation, Verdict
from teachcam.scoring.report import curves
from teachcam.scoring.report.rendering import data_url, render
from teachcam.scoring.scores import Mistake, Scored
from teachcam.system.files import write_atomically

GALLERY_SIZE = 12
FIRST_ROW = 3  # pictures of each kind that are in view from the start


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
            "What it found": [_card(item) for item in _successes(main, mistakes)],
            "What it missed": [_card(item) for item in misses[:GALLERY_SIZE]],
            "What it boxed wrongly": [_card(item) for item in alarms[:GALLERY_SIZE]],
        },
        first_row=FIRST_ROW,
        colours={"right": RIGHT_COLOUR, "missed": MISSED_COLOUR, "false": FALSE_COLOUR},
    )
    write_atomically(path, page)


def _successes(scored: Scored, mistakes: Sequence[Mistake]) -> list[Mistake]:
    """Pictures with objects and no mistake, from all over the set."""
    wrong = {item.sample.path for item in mistakes}
    right = [
        Mistake(sample, found[found.scores > scored.threshold], Boxes.of([]), Boxes.of([]))
        for sample, (truth, found) in zip(scored.samples, scored.evaluation.pairs, strict=True)
        if len(truth) and sample.path not in wrong
    ]
    return right[:: len(right) // FIRST_ROW or 1][:FIRST_ROW]


def _card(mistake: Mistake) -> _Card:
    sample, false = mistake.sample, set(mistake.false)
    picture = read_shrunk(sample.path, 560)
    scale = picture.shape[1] / sample.facts.width
    right = Boxes.of([box for box in mistake.found if box not in false])
    is_right = not (false or len(mistake.missed))
    # Where something went wrong only that has captions, or a crowded picture could not be read.
    picture = annotated(picture, right.scaled(scale, scale), RIGHT_COLOUR, captions=is_right)
    picture = annotated(picture, _called("missed", mistake.missed).scaled(scale, scale), MISSED_COLOUR, scores=False)
    picture = annotated(picture, _called("wrong", mistake.false).scaled(scale, scale), FALSE_COLOUR)
    note = f"{len(right)} found" if is_right else mistake.note
    return _Card(data_url("image/jpeg", encode_jpeg(picture, 80)), sample.short_name, note)


def _called(word: str, boxes: Boxes) -> Boxes:
    """So that nothing rests on colour alone."""
    return replace(boxes, names=tuple(f"{word}: {name}" for name in boxes.names))

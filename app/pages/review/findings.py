"""The lines of the Review page's list, and the searches that give them."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from app.widgets.picture_view import Mark
from teachcam import Detector
from teachcam.colours import FALSE_COLOUR, MISSED_COLOUR, RIGHT_COLOUR
from teachcam.dataset.editing.entry import Entry, State
from teachcam.dataset.editing.workspace import Workspace
from teachcam.dataset.picture_list import read_list
from teachcam.drawing import caption
from teachcam.labelling import audit
from teachcam.runs.folder import Run
from teachcam.runs.results import WrongPicture
from teachcam.system.progress import ShowProgress
from teachcam.teaching.versions import model_name

AS_THE_MODELS = "missed", "false"
AS_THE_LABELS = "doubtful label", "missing label"


class Line(NamedTuple):
    text: str
    picture: Path | audit.ClipFrame
    marks: list[Mark]


class Findings(NamedTuple):
    summary: str
    lines: list[Line]


def on_held_out(run: Run) -> Findings:
    results = run.results()
    summary = f"{model_name(run.model)} got {len(results.mistakes)} of {results.pictures} held-out pictures wrong."
    return Findings(summary, _lines(results.mistakes, AS_THE_MODELS))


def on_other_pictures(run: Run, workspace: Workspace, progress: ShowProgress) -> Findings:
    """Those that it trained on may have faulty labels. Those labelled since give a fresh score."""
    parts = {path.resolve(): file.stem for file in (run.folder / "split").glob("*.txt") for path in read_list(file)}
    by_part: dict[str, list[Entry]] = {}
    for entry in workspace.entries:
        if entry.state in (State.LABELLED, State.EMPTY):
            by_part.setdefault(parts.get(entry.picture.resolve(), "new"), []).append(entry)
    detector = Detector(run.model)
    trained, new = (audit.compare(detector, workspace, by_part.get(part, []), progress) for part in ("train", "new"))
    sentences = [
        f"It disagrees with the labels of {len(trained.disagreements)} of {trained.pictures} training pictures."
    ]
    if new.pictures:
        found = new.objects - sum(len(item.missed) for item in new.disagreements)
        false = sum(len(item.false) for item in new.disagreements)
        sentences.append(
            f"In {new.pictures} newer pictures it found {found} of {new.objects} objects, with {false} false boxes."
        )
    if unreadable := trained.unreadable + new.unreadable:
        sentences.append(f"{len(unreadable)} pictures could not be read. {unreadable[0]}")
    lines = _lines(trained.disagreements, AS_THE_LABELS) + _lines(new.disagreements, AS_THE_MODELS)
    return Findings(" ".join(sentences), lines)


def on_clip(run: Run, clip: Path, shows_object: bool, progress: ShowProgress) -> Findings:
    """With no labels, a frame is only known to be wrong by having a box or by having none."""
    frames = audit.try_on_clip(Detector(run.model), clip, progress)
    boxed = sum(bool(frame.boxes) for frame in frames)
    aim = "All should have one. See that they lie on the object." if shows_object else "None should have one."
    lines = []
    for frame in sorted(frames, key=lambda frame: bool(frame.boxes) == shows_object):
        found = ", ".join(box.label for box in frame.boxes) or "nothing"
        fault = "" if bool(frame.boxes) == shows_object else " (wrong)"
        marks = [Mark(box, FALSE_COLOUR if fault else RIGHT_COLOUR, caption(box)) for box in frame.boxes]
        lines.append(Line(f"{frame.seconds:.1f} s: {found}{fault}", frame, marks))
    return Findings(f"{clip.name}: {boxed} of {len(frames)} frames ({boxed / len(frames):.0%}) got a box. {aim}", lines)


def _lines(items: Iterable[WrongPicture], words: tuple[str, str]) -> list[Line]:
    lines = []
    for item in items:
        kinds = zip(words, (item.missed, item.false), strict=True)
        counts = ", ".join(f"{len(boxes)} {word}" for word, boxes in kinds if boxes)
        marks = [Mark(box, MISSED_COLOUR, f"{words[0]}: {box.label}") for box in item.missed]
        marks += [Mark(box, FALSE_COLOUR, f"{words[1]}: {box.label} {box.score:.0%}") for box in item.false]
        lines.append(Line(f"{item.picture.name}: {counts}", item.picture, marks))
    return lines

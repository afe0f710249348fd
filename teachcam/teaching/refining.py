"""Teaching the user's objects from a take, and measuring how well they are known and whether that helped."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from teachcam import Boxes, Detector
from teachcam.boxes import Box
from teachcam.dataset.editing.entry import Entry, State
from teachcam.inference.objects import Model
from teachcam.pictures import read_picture
from teachcam.runs.results import Standing
from teachcam.scoring.before_and_after import standing_in_a_take
from teachcam.scoring.metrics import mistakes
from teachcam.scoring.verdict import GOOD, LEARNED
from teachcam.synthesis.views import Labelled
from teachcam.teaching.cards import Version
from teachcam.teaching.collection import Taught
from teachcam.teaching.examples import spread
from teachcam.teaching.learning import learn, learn_missed

MOST_FRAMES, MOST_BACKGROUND, MOST_TRIED = 36, 10, 12  # of a take, and of the earlier ones
FEWEST_TO_MEASURE = 6
LEARNED_FIRST = 2 / 3  # of a take. The model is tried on the rest, and then learns that too.
WELL = "Known well"
KEPT_BACK = "So the earlier version stays in use."


class Tally(NamedTuple):
    found: int
    objects: int
    wrong: int  # boxes

    @classmethod
    def of(cls, scores: Mapping[str, float]) -> Self | None:
        if not ({"recall", "wrong_boxes"} <= scores.keys() and (boxes := round(scores.get("boxes", 0))) > 0):
            return None
        return cls(round(scores["recall"] * boxes), boxes, round(scores["wrong_boxes"]))

    @property
    def scores(self) -> dict[str, float]:
        return {"recall": self.found / self.objects, "boxes": self.objects, "wrong_boxes": self.wrong}

    @property
    def grade(self) -> str:
        worst = self.found / max(self.objects, self.found + self.wrong)  # of recall and precision
        return WELL if worst >= GOOD else "Partly known" if worst >= LEARNED else "Hardly known"

    def __str__(self) -> str:
        wrong = f", with {self.wrong} wrong {'box' if self.wrong == 1 else 'boxes'}" if self.wrong else ""
        return f"{self.found} of {self.objects} times{wrong}"


class Trial:
    """A model's mistakes on labelled frames. An object that it does not know is missed."""

    def __init__(self, model: Model, names: Sequence[str], frames: Sequence[Labelled]) -> None:
        own = model.only(names)
        detector = Detector(own) if own.objects and frames else lambda _: Boxes.of([])
        self._truths = [Boxes.of((box for box in boxes if box.label in names), names) for _, boxes in frames]
        found = (Boxes.of(detector(picture), names) for picture, _ in frames)
        self._mistakes = list(map(mistakes, self._truths, found))

    def tally(self, names: Sequence[str]) -> Tally:
        def count(each: Iterable[Boxes]) -> int:
            return sum(label in names for boxes in each for label in boxes.labels)

        objects, missed = count(self._truths), count(missed for missed, _ in self._mistakes)
        return Tally(objects - missed, objects, count(wrong for _, wrong in self._mistakes))

    def against(self, earlier: "Trial") -> Standing:
        now, before = (np.array([sum(map(len, each)) for each in trial._mistakes]) for trial in (self, earlier))
        return standing_in_a_take(before - now) if len(now) else Standing.UNCLEAR


def labelled(entries: Sequence[Entry], names: Sequence[str], most: int) -> list[Labelled]:
    """With their suggested boxes too. `names` are spelled as in their dataset."""
    return [
        (read_picture(entry.picture), Boxes.of((box for box in all_boxes(entry) if box.label in names), names))
        for entry in spread(entries, most)
    ]


def whole_frames(entries: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.state is State.LABELLED]


def learn_click(model: Model, picture: np.ndarray, boxes: Sequence[Box]) -> Taught:
    """The first frame of a take."""
    for box in boxes:
        model = learn_missed(model, picture, np.array(box.xyxy), box.label)
    names = spelled(model, (box.label for box in boxes))
    return Taught(model, "One click", f"It has learned {listed(names)} from your click.", names)


def learn_take(
    model: Model,
    frames: Sequence[Labelled],
    background: Sequence[Labelled],
    earlier: Sequence[Labelled],
    is_known: bool = False,
) -> Taught:
    """All have the same `names`. `earlier` are frames of other takes, which it must not get worse at."""
    note, cut = "A take", round(LEARNED_FIRST * len(frames))
    if is_known:  # so no frame is left to measure on
        names = spelled(model, frames[0][1].names)
        return Taught(learn(model, [*frames, *background]), "A checked take", "It has learned your check.", names)
    shown = {label for _, boxes in frames[:cut] for label in boxes.labels}
    if len(frames) < FEWEST_TO_MEASURE or shown != set(frames[0][1].names):
        whole = learn(model, [*frames, *background])
        names = spelled(whole, frames[0][1].names)
        news = f"It has learned {listed(names)}. The take had too few different frames to measure how well."
        return Taught(whole, note, news, names, is_take=True)

    part = learn(model, [*frames[:cut], *background])
    names = spelled(part, frames[0][1].names)
    rest, earlier = respelled(frames[cut:], names), respelled(earlier, names)
    now, whole = Trial(part, names, rest), learn(part, rest)
    for known in (known for known in whole.objects if known.name in names):
        if (tally := now.tally([known.name])).objects:
            whole = whole.with_object(replace(known, scores=tally.scores))
    news = f"In frames of this take that it had not learned, it found {listed(names)} {now.tally(names)}."
    taught = Taught(whole, note, news, names, is_take=True)
    if not set(names) <= set(model.names):
        return taught

    before = Trial(model, names, rest)
    news += f" Before, it found it {before.tally(names)}."
    standing, old, new = now.against(before), Trial(model, names, earlier), Trial(whole, names, earlier)
    if standing is Standing.WORSE:
        return replace(taught, news=f"That made it worse. {news} {KEPT_BACK}", is_held_back=True)
    if new.against(old) is Standing.WORSE:
        news = f"That made it worse in the earlier takes: {new.tally(names)}, and before {old.tally(names)}."
        return replace(taught, news=f"{news} {KEPT_BACK}", is_held_back=True)
    verdict = "That helped." if standing is Standing.BETTER else "That made no clear difference."
    return replace(taught, news=f"{verdict} {news}")


def how_well_known(scores: Mapping[str, float], version: Version) -> tuple[str, str]:
    """In a few words, and what was measured."""
    if tally := Tally.of(scores):
        where = " in one place" if version.takes == 1 and tally.grade == WELL else ""
        return tally.grade + where, f"In frames that it had not learned, it was found {tally}."
    if version.follows_bundled:
        return "Comes with teachcam", "Show it your own cube, to measure how well it knows that."
    return "Not measured yet", "Show it more, to find out."


def all_boxes(entry: Entry) -> list[Box]:
    return [*(entry.boxes or []), *entry.suggestions]


def spelled(model: Model, names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(known.name for name in names if (known := model.named(name))))


def respelled(frames: Sequence[Labelled], names: tuple[str, ...]) -> list[Labelled]:
    return [(picture, replace(boxes, names=names)) for picture, boxes in frames]


def listed(names: Sequence[str]) -> str:
    return " and ".join(f'"{name}"' for name in names)

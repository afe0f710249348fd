"""A lesson's steps, and all that they share. The window shows this state, and sends it commands.

A lesson has no camera and no thread. Its caller feeds frames to `take`, and chooses where the slow calls run.
"""

import enum
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from teachcam.dataset.class_match import class_key
from teachcam.dataset.editing.document import Document
from teachcam.dataset.editing.entry import Entry, State
from teachcam.dataset.editing.workspace import Workspace
from teachcam.errors import UserError
from teachcam.inference.objects import Model
from teachcam.labelling.checking import Standing, TakeCheck, accept_take
from teachcam.labelling.collect import Take, is_unchecked_background
from teachcam.pictures import read_picture
from teachcam.system.progress import ShowProgress
from teachcam.teaching import refining
from teachcam.teaching.cards import Card
from teachcam.teaching.collection import Change, Collection, Taught, card_named, object_name


class Step(enum.IntEnum):
    NAME = 0
    CLICK = enum.auto()
    TURN = enum.auto()
    BACKGROUND = enum.auto()
    CHECK = enum.auto()
    DONE = enum.auto()


class Script(NamedTuple):
    """Of a step that is filmed."""

    seconds: float
    hints: tuple[str, ...]  # each has an equal share of the time


class Filming(NamedTuple):
    fraction: float
    seconds_left: float
    hint: str


SCRIPTS = {
    Step.TURN: Script(
        20,
        (
            "Turn it slowly, to show every side.",
            "Tilt it, to show the top and the bottom.",
            "Bring it nearer, and then farther away.",
            "Move it about the picture, and change your grip.",
        ),
    ),
    Step.BACKGROUND: Script(8, ("Move your empty hands about.", "Show other things that are near you.")),
}


def dataset_for(names: Sequence[str], cards: Sequence[Card], parent: Path) -> Workspace:
    """The one that these objects' takes go to: their own if they have one, and else a new one in `parent`."""
    known = [card_named(cards, name) for name in map(object_name, names)]
    folders = {card.dataset if card and card.has_dataset else "" for card in known}
    names = [card.name if card else object_name(name) for card, name in zip(known, names, strict=True)]
    if len(folders) > 1:
        own = next(card for card in known if card and card.dataset in folders - {""})
        raise UserError(f'You have "{own.name}" already, with takes of its own. Name it alone, to show it more.')
    if not (folder := folders.pop()):
        return Workspace.create(parent, names)
    workspace = Workspace(Path(folder))
    workspace.add_classes(name for name in names if not workspace.class_spelled_like(name))
    return workspace


class Lesson:
    """Each thing that it learns takes the place of the last, so that a lesson leaves one version of an object."""

    def __init__(self, collection: Collection, workspace: Workspace, names: Sequence[str]) -> None:
        """The dataset may have further classes than those that the user has named."""
        self.workspace, self.step = workspace, Step.CLICK
        named = (workspace.class_spelled_like(name) for name in names)
        self.classes = list(dict.fromkeys([*filter(None, named), *workspace.classes]))
        self.is_given_up = False
        self.take: Take | None = None  # while it is filmed
        self.check = TakeCheck([])
        self._collection = collection
        self._takes: list[Take] = []
        self._learned: Change | None = None
        self._source: object = None  # of what was learned last

    @property
    def frames(self) -> list[Entry]:
        """Of all its takes, as far as they are still in the dataset."""
        return self.workspace.present(entry for take in self._takes for entry in take.entries)

    def hold_still(self, picture: np.ndarray) -> Entry:
        """Keeps the picture in which the object will be boxed. It opens the take, which waits until `turn`."""
        take = Take(self.workspace)
        first = take.open_with(picture)
        self._film(take)
        return first

    def drop_still(self) -> list[Entry]:
        """To choose another picture. Returns the frames that it no longer wants."""
        unwanted, self.take, self._takes = self.frames, None, []
        return unwanted

    def look_away(self) -> None:
        """Nothing is filmed unseen."""
        if self.take:
            self.take.lead_in_frames = 0

    def turn(self) -> None:
        """A take that has failed while it waited leaves nothing to turn."""
        self.step = Step.TURN if self.take else Step.BACKGROUND
        if self.take:
            self.take.is_waiting = False

    def film_background(self) -> None:
        self._film(Take(self.workspace, background=True))

    def skip_background(self) -> None:
        self._start_check()

    @property
    def filming(self) -> Filming | None:
        """How far a timed take has got."""
        if not (self.take and self.step in SCRIPTS):
            return None
        seconds, hints = SCRIPTS[self.step]
        fraction = min(1, self.take.seconds / seconds)
        return Filming(fraction, (1 - fraction) * seconds, hints[min(int(fraction * len(hints)), len(hints) - 1)])

    def end_take(self) -> None:
        """Once all of its pictures are saved. After the turn, the boxes should be carried through `frames`."""
        self.take = None
        if self.step is Step.TURN:
            self.step = Step.BACKGROUND
        elif self.step is Step.BACKGROUND:
            self._start_check()

    def accept(self, progress: ShowProgress) -> list[str]:
        """Returns a line for each frame that was not saved. One of those may be wrong, so then the check goes on."""
        return accept_take(self.workspace, self.check.frames, lambda _: None, progress)

    def end(self) -> None:
        """If the take has not been checked, `learn_take` now accepts its carried boxes unseen."""
        self.step = Step.DONE

    def give_up(self) -> None:
        """Nothing more is learned."""
        self.is_given_up = True

    def take_back(self) -> Change | None:
        """Its frames stay in the dataset, marked as wrong, so that longer training does not learn a bad click."""
        with self.workspace.editing():
            for entry in refining.whole_frames(self.frames):
                Document(entry).doubt()
        learned = self._learned
        return self._collection.undo(learned) if learned and self._collection.can_undo(learned) else None

    def learn_click(self) -> Change:
        first = self.frames[0]
        picture, boxes = read_picture(first.picture), first.boxes or []
        return self._learn(lambda model: refining.learn_click(model, picture, boxes))

    def learn_take(self, progress: ShowProgress) -> Change | None:
        """From the frames that are whole as their boxes now stand. None if there is nothing new to learn.

        Background counts only once the check has accepted it, as the object may have been in view.
        """
        if self.is_given_up:
            return None
        self.workspace.refresh(progress)
        frames = [entry for entry in self.frames if not is_unchecked_background(entry)]
        if self.step is Step.DONE and (skipped := accept_take(self.workspace, frames, lambda _: None, progress)):
            raise UserError(skipped[0])
        check, cards = TakeCheck(frames), self._collection.cards()
        whole = [entry for entry in frames if check.standing(entry) is Standing.WHOLE]
        background = [entry for entry in frames if entry.state is State.EMPTY]
        boxes = [box for entry in whole for box in refining.all_boxes(entry)]
        # An object that has been deleted meanwhile is not brought back.
        names = [name for name in dict.fromkeys(b.label for b in boxes) if card_named(cards, name) or not self._learned]
        source = whole, background, [(class_key(box.label), *map(round, box.xyxy)) for box in boxes]
        if not names or source == self._source:
            return None
        others = refining.whole_frames(entry for entry in self.workspace.entries if entry not in frames)
        pictures = (
            refining.labelled(whole, names, refining.MOST_FRAMES),
            refining.labelled(background, names, refining.MOST_BACKGROUND),
            refining.labelled(others, names, refining.MOST_TRIED),
        )
        # After a correction, the take's first version cannot be taken back, and so would be tried on what it knows.
        is_known = bool(self._source and self._learned and not self._collection.can_undo(self._learned))
        change = self._learn(lambda model: refining.learn_take(model, *pictures, is_known=is_known))
        self._source = source
        return change

    def _learn(self, work: Callable[[Model], Taught]) -> Change:
        dataset = self.workspace.root
        self._learned = self._collection.teach(lambda model: replace(work(model), dataset=dataset), self._learned)
        return self._learned

    def _film(self, take: Take) -> None:
        self.take = take
        self._takes.append(take)

    def _start_check(self) -> None:
        self.check, self.step = TakeCheck(self.frames, fewest=1), Step.CHECK

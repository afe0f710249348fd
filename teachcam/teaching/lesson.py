"""A lesson's steps, and all that they share. The window shows this state, and sends it commands.

A lesson has no camera and no thread. Its caller feeds frames to `take`, and chooses where the slow calls run.
"""

import enum
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from teachcam.dataset.editing.entry import Entry
from teachcam.dataset.editing.workspace import Workspace
from teachcam.labelling.checking import TakeCheck, accept_take
from teachcam.labelling.collect import Take
from teachcam.runs.folder import Run
from teachcam.system.progress import ShowProgress
from teachcam.teaching.fitting import Finetuning, Fitter, Fitting
from teachcam.teaching.versions import current, is_held_back

FEWEST_FRAMES = 4  # to train on some, and score on others
USUAL_FITTER: Fitter = partial(Finetuning, minutes=2.5)  # what five minutes leave, after the other steps


class Step(enum.IntEnum):
    NAME = 0
    CLICK = enum.auto()
    TURN = enum.auto()
    BACKGROUND = enum.auto()
    CHECK = enum.auto()
    FIT = enum.auto()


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


class Lesson:
    def __init__(self, fitter: Fitter = USUAL_FITTER) -> None:
        self.fitter = fitter
        self.start_again()

    def start_again(self) -> None:
        """What was filmed stays in its dataset, and a fitting carries on by itself."""
        self.step = Step.NAME
        self.take: Take | None = None  # while it is filmed
        self.check = TakeCheck([])
        self.run: Run | None = None  # while it is fitted
        self._takes: list[Take] = []
        self._workspace: Workspace | None = None

    @property
    def workspace(self) -> Workspace:
        assert self._workspace, "the lesson has not begun"
        return self._workspace

    @property
    def frames(self) -> list[Entry]:
        """Of all its takes, as far as they are still in the dataset."""
        return self.workspace.present(entry for take in self._takes for entry in take.entries)

    def begin(self, workspace: Workspace) -> None:
        """On a new dataset, or on one that gets another take."""
        self._workspace, self.step = workspace, Step.CLICK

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
        skipped = accept_take(self.workspace, self.check.frames, lambda _: None, progress)
        if not skipped:
            self.step = Step.FIT
        return skipped

    def fit(self) -> Fitting:
        """Starts fitting. Follow its events to their end, and then call `finish` or `fail`."""
        fitting = self.fitter(self.workspace)
        self.run = fitting.run
        return fitting

    def fail(self) -> None:
        """The fitting may be tried again."""
        self.run = None

    def finish(self) -> Path | None:
        """Returns the model that goes live: the new one, or if that was held back the dataset's earlier one, if any."""
        assert self.run, "nothing was fitted"
        run = current(self.run.folder.parent) if is_held_back(self.run) else self.run
        self.start_again()
        return run.model if run else None

    def _film(self, take: Take) -> None:
        self.take = take
        self._takes.append(take)

    def _start_check(self) -> None:
        self.check, self.step = TakeCheck(self.frames, FEWEST_FRAMES), Step.CHECK

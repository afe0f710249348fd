"""The fifth step: the take and its background, played with their boxes."""

from functools import partial

from app.pages.teach.guide import Lesson, Step
from app.state.app_state import AppState
from app.widgets.controls import column
from app.widgets.take_check import TakeCheck
from teachcam.dataset.editing.entry import Entry
from teachcam.labelling import checking

FEWEST_FRAMES = 4  # to train on some, and score on others


class CheckStep(Step):
    title = "Check"

    def __init__(self, state: AppState, lesson: Lesson) -> None:
        super().__init__()
        self._state, self._lesson = state, lesson
        self.check = TakeCheck(state, "Accept, and train", FEWEST_FRAMES)
        self.check.accepted.connect(self._accept)
        self.setLayout(column(self.check))

    def begin(self) -> None:
        self.check.check(self._lesson.frames)

    def _accept(self, frames: list[Entry], wrong: set[Entry]) -> None:
        def done(skipped: list[str]) -> None:
            self._state.dataset.changed.emit()
            if skipped:  # one of them may be a frame that must be left out
                self._state.messages.problem("\n".join(skipped[:3]))
            else:
                self.finished.emit()

        work = partial(checking.accept_take, self._state.dataset.open_workspace, frames, wrong, lambda _: None)
        self._state.tasks.start(work, done, blocking=True)

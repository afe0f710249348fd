"""Running a lesson on the window's camera, threads and trainer."""

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from app.state.app_state import AppState
from teachcam.dataset.editing.entry import Entry
from teachcam.labelling.collect import Take
from teachcam.live.sources.base import Recorded
from teachcam.system.failures import describe
from teachcam.teaching.lesson import Lesson, Step


class StepView(QWidget):
    title = ""

    def begin(self) -> None:
        """Called once it is the step on show."""


class Guide(QObject):
    stepped = Signal()
    fit_started = Signal()
    fit_failed = Signal(str)
    finished = Signal()  # its model is going live, or was held back

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self.lesson = Lesson()
        self._state, self._shown = state, Step.NAME
        state.live.ticked.connect(self._stop_filming_if_due)
        state.dataset.opened.connect(self.start_again)
        state.trainer.ended.connect(self._end_fit)

    @property
    def has_source_ended(self) -> bool:
        return isinstance(source := self._state.live.pipeline.source, Recorded) and source.ended

    def begin(self) -> None:
        self.lesson.begin(self._state.dataset.open_workspace)
        self._follow()

    def start_again(self) -> None:
        self.stop_filming()
        if self.lesson.step in (Step.BACKGROUND, Step.CHECK):
            self._state.carrying.stop()
        self.lesson.start_again()
        self._follow()

    def hold_still(self, picture: np.ndarray) -> Entry:
        first, pipeline = self.lesson.hold_still(picture), self._state.live.pipeline
        pipeline.paused = isinstance(pipeline.source, Recorded)
        self._film()
        return first

    def drop_still(self) -> None:
        self.stop_filming()
        self._state.dataset.remove(self.lesson.drop_still())
        self.play()

    def turn(self) -> None:
        self.lesson.turn()
        if self.lesson.take:
            self.play()
        self._follow()

    def film_background(self) -> None:
        """A video plays on, and never from its start, where it shows the object."""
        if self.lesson.take or self.has_source_ended:
            return
        try:
            self.lesson.film_background()
        except OSError as error:
            self._state.messages.problem(error)
        else:
            self._film()
            if isinstance(source := self._state.live.pipeline.source, Recorded):
                source.paused = False
            else:
                self.play()

    def skip_background(self) -> None:
        self.lesson.skip_background()
        self._follow()

    def stop_filming(self) -> None:
        if self.lesson.take:
            self._state.live.outputs.stop(self.lesson.take)

    def accept(self) -> None:
        def done(skipped: list[str]) -> None:
            self._state.dataset.changed.emit()
            if skipped:
                self._state.messages.problem("\n".join(skipped[:3]))
            self._follow()

        self._state.tasks.start(self.lesson.accept, done, blocking=True)

    def fit(self) -> None:
        if self._state.trainer.is_running:
            self.fit_failed.emit("Another model is being trained. Stop it on the Train page, or wait for it.")
            return
        try:
            self._state.trainer.follow(self.lesson.fit())
        except OSError as error:
            self.fit_failed.emit(describe(error))
        else:
            self.fit_started.emit()

    def play(self) -> None:
        """This page has no Play button. A video that has ended starts again."""
        self._state.live.pipeline.paused = False

    def _film(self) -> None:
        if take := self.lesson.take:
            self._state.live.outputs.start(take, lambda: self._end_take(take))

    def _stop_filming_if_due(self) -> None:
        if filming := self.lesson.filming:
            may_be_rewinding = self.lesson.step is Step.TURN and not filming.fraction
            if filming.fraction == 1 or (self.has_source_ended and not may_be_rewinding):
                self.stop_filming()

    def _end_take(self, take: Take) -> None:
        if take.error:
            self._state.messages.problem(take.failure_message)
        self._state.dataset.changed.emit()
        if take is self.lesson.take:
            self.lesson.end_take()
            self._follow()

    def _end_fit(self, failure: str) -> None:
        if not self.lesson.run:
            return
        if failure:
            self.lesson.fail()
            self.fit_failed.emit(failure)
        else:
            if model := self.lesson.finish():
                self._state.live.load_model(model)
            self.finished.emit()
            self._follow()

    def _follow(self) -> None:
        """Starts the slow work of the step that the lesson has reached."""
        if (step := self.lesson.step) is self._shown:
            return
        self._shown = step
        if step is Step.BACKGROUND and (frames := self.lesson.frames):  # it runs while the background is filmed
            self._state.carrying.start(self.lesson.workspace, [frames])
        self.stepped.emit()
        if step is Step.FIT:
            self.fit()

"""Running a lesson on the window's camera and threads. One that the user has left is finished in the background."""

from collections import deque
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from app.state.app_state import AppState
from app.state.current_dataset import datasets_folder
from teachcam.dataset.editing.entry import Entry
from teachcam.errors import UserError
from teachcam.labelling.collect import Take
from teachcam.live.sources.base import Recorded
from teachcam.teaching.lesson import Lesson, Step, dataset_for


class StepView(QWidget):
    title = ""

    def begin(self) -> None:
        """Called once it is the step on show."""


class Guide(QObject):
    stepped = Signal()
    finished = Signal()

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._lesson: Lesson | None = None
        self._state, self._objects, self._shown = state, state.objects, Step.NAME
        self._to_carry: deque[Lesson] = deque()
        self._carried: Lesson | None = None
        state.live.ticked.connect(self._stop_filming_if_due)
        state.dataset.opened.connect(self._leave)
        state.carrying.progressed.connect(self._show_carrying)
        state.carrying.ended.connect(self._end_carrying)

    @property
    def lesson(self) -> Lesson:
        assert self._lesson, "nothing has been named"
        return self._lesson

    @property
    def step(self) -> Step:
        return self._lesson.step if self._lesson else Step.NAME

    @property
    def has_source_ended(self) -> bool:
        return isinstance(source := self._state.live.pipeline.source, Recorded) and source.ended

    def begin(self, names: Sequence[str]) -> bool:
        """Returns whether it could."""
        try:
            workspace = dataset_for(names, self._objects.cards, datasets_folder())
        except (UserError, OSError) as error:
            self._state.messages.problem(error)
            return False
        self._state.dataset.use(workspace)
        self._lesson = Lesson(self._objects.collection, workspace, names)
        self._follow()
        return True

    def start_again(self) -> None:
        """What the lesson has taught is taken back."""
        lesson = self.lesson
        if lesson is self._carried:
            self._state.carrying.stop()
        lesson.give_up()
        self._objects.change(lambda _: lesson.take_back())
        self._leave()

    def finish(self) -> None:
        """At any step. What has been filmed is learned."""
        self._leave()
        self.play()
        self.finished.emit()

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
        lesson = self.lesson
        lesson.turn()
        self._objects.change(lambda _: lesson.learn_click(), "Learning it from your click…")
        if lesson.take:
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
        if self._lesson and self._lesson.take:
            self._state.live.outputs.stop(self._lesson.take)

    def accept(self) -> None:
        def done(skipped: list[str]) -> None:
            self._state.dataset.changed.emit()
            self._state.messages.problem("\n".join(skipped[:3])) if skipped else self.finish()

        self._state.tasks.start(self.lesson.accept, done, blocking=True)

    def play(self) -> None:
        """This page has no Play button. A video that has ended starts again."""
        self._state.live.pipeline.paused = False

    def _leave(self) -> None:
        if not (lesson := self._lesson):
            return
        self.stop_filming()
        is_filmed, self._lesson = lesson.step > Step.TURN, None
        lesson.end()
        if is_filmed and lesson is not self._carried and lesson not in self._to_carry:
            self._learn(lesson)
        self._follow()

    def _film(self) -> None:
        if take := (lesson := self.lesson).take:
            self._state.live.outputs.start(take, lambda: self._end_take(lesson, take))

    def _stop_filming_if_due(self) -> None:
        if self._lesson and (filming := self._lesson.filming):
            may_be_rewinding = self._lesson.step is Step.TURN and not filming.fraction
            if filming.fraction == 1 or (self.has_source_ended and not may_be_rewinding):
                self.stop_filming()

    def _end_take(self, lesson: Lesson, take: Take) -> None:
        if take.error:
            self._state.messages.problem(take.failure_message)
        self._state.dataset.changed.emit()
        if take is lesson.take:
            lesson.end_take()
            if not (take.background or take.is_waiting):  # it runs while the background is filmed
                self._to_carry.append(lesson)
                self._carry_next()
            self._follow()

    def _carry_next(self) -> None:
        while self._to_carry and not self._state.carrying.is_running:
            if (lesson := self._to_carry.popleft()).frames and not lesson.is_given_up:
                self._carried = lesson
                self._show_carrying("Starting", 0)
                self._state.carrying.start(lesson.workspace, [lesson.frames])

    def _show_carrying(self, title: str, fraction: float) -> None:
        if self._carried:
            self._objects.wait_for(f"Following it through the take. {title}: {fraction:.0%}")

    def _end_carrying(self) -> None:
        lesson, self._carried = self._carried, None
        if lesson:
            self._learn(lesson)
            self._objects.wait_for("")
        self._carry_next()

    def _learn(self, lesson: Lesson) -> None:
        self._objects.change(lesson.learn_take, "Learning the take…", self._state.dataset.refresh)

    def _follow(self) -> None:
        if self.step is not self._shown:
            self._shown = self.step
            self.stepped.emit()

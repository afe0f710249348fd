"""The two timed steps: turning the object, and filming the place without it."""

import math

from PySide6.QtWidgets import QProgressBar

from app.pages.teach.guide import Lesson, Step
from app.state.app_state import AppState
from app.widgets.controls import Panel, action, button, column, label, row
from app.widgets.live_view import LiveView
from teachcam.labelling.collect import Take
from teachcam.live.sources.base import Recorded

PUT_AWAY = """Take everything that you named out of the picture, and then start.

The model learns from this what is not your object, so leave your hands and face in view."""


class _FilmStep(Step):
    seconds: float
    hints: tuple[str, ...]  # each has an equal share of the time

    def __init__(self, state: AppState, lesson: Lesson, advice: str) -> None:
        super().__init__()
        self._state, self._lesson = state, lesson
        self._take: Take | None = None
        self.hint, self.clock, self.kept = label(role="info"), label(role="title"), label(role="muted")
        self.hint.setStyleSheet("font-size: 24px;")  # it is read from arm's length
        self.progress = QProgressBar(maximum=1000, textVisible=False)
        self.enough = button("That is enough", lesson.stop_filming)
        self.buttons = column(self.enough)
        panel = Panel().fill(
            label(self.title, "title"), label(advice, "muted"), None, self.clock, self.progress, self.kept, self.buttons
        )
        self.setLayout(row(column(self.hint, LiveView(state.live, with_boxes=False), spacing=0), panel, spacing=0))
        state.live.ticked.connect(self._tick)
        lesson.filmed.connect(self._filmed)

    def abandon(self) -> None:
        self._take = None

    def _time(self, take: Take) -> None:
        self._take = take
        self._state.live.pipeline.paused = False
        self._tick()

    def _tick(self) -> None:
        if not (take := self._take):
            return
        fraction, source = min(1, take.seconds / self.seconds), self._state.live.pipeline.source
        self.hint.setText(self.hints[min(int(fraction * len(self.hints)), len(self.hints) - 1)])
        self.clock.setText(f"{math.ceil((1 - fraction) * self.seconds)} s left")
        self.progress.setValue(round(1000 * fraction))
        self.kept.setText(f"{take.kept} sharp and different frames kept")
        if fraction == 1 or (isinstance(source, Recorded) and source.ended and take.seconds):
            self._lesson.stop_filming()

    def _filmed(self) -> None:
        if self._take:
            self._take = None
            self._end()

    def _end(self) -> None:
        self.finished.emit()


class TurnStep(_FilmStep):
    title = "Turn it"
    seconds = 20
    hints = (
        "Turn it slowly, to show every side.",
        "Tilt it, to show the top and the bottom.",
        "Bring it nearer, and then farther away.",
        "Move it about the picture, and change your grip.",
    )

    def __init__(self, state: AppState, lesson: Lesson) -> None:
        super().__init__(state, lesson, "Keep it in the picture, and cover little of it with your fingers.")

    def begin(self) -> None:
        if take := self._lesson.take:
            take.is_waiting = False
            self._time(take)
        else:  # it has failed, and the user has been told
            self._end()

    def _end(self) -> None:
        """Carrying runs while the background is filmed."""
        if frames := self._lesson.frames:
            self._state.carrying.start(self._state.dataset.open_workspace, [frames])
        super()._end()


class BackgroundStep(_FilmStep):
    title = "Put it away"
    seconds = 8
    hints = ("Move your empty hands about.", "Show other things that are near you.")

    def __init__(self, state: AppState, lesson: Lesson) -> None:
        super().__init__(state, lesson, PUT_AWAY)
        self.start = button("It is out of sight: start (Enter)", self._start, "primary")
        self.skip = button("Skip this, it cannot be moved", self.finished.emit)
        for control in (self.skip, self.start):
            self.buttons.addWidget(control)
        action(self, "Start", "Return Enter", self.start.click)

    def begin(self) -> None:
        self.hint.setText("Put it out of sight.")
        self._show_controls(is_filming=False)

    def _start(self) -> None:
        if not self._take:
            self._lesson.film(take := Take(self._state.dataset.open_workspace, background=True))
            self._show_controls(is_filming=True)
            self._time(take)

    def _show_controls(self, is_filming: bool) -> None:
        for part in (self.clock, self.progress, self.kept, self.enough):
            part.setVisible(is_filming)
        for control in (self.start, self.skip):
            control.setVisible(not is_filming)

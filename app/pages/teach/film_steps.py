"""The two timed steps: turning the object, and filming the place without it."""

import math
from functools import partial

from PySide6.QtWidgets import QPushButton

from app.pages.teach.guide import Guide, StepView
from app.state.app_state import AppState
from app.widgets.controls import Panel, action, button, column, label, progress_bar, row
from app.widgets.live_view import LiveView
from teachcam.teaching.lesson import SCRIPTS, Step

PUT_AWAY = """You can stop here.

For fewer wrong boxes, take everything that you named out of the picture, and film what is left, \
with your hands and face in view."""
VIDEO_ENDED = "The video has ended, so there is no background to film."


class _FilmStep(StepView):
    def __init__(self, state: AppState, guide: Guide, advice: str) -> None:
        super().__init__()
        self._guide, self._objects = guide, state.objects
        self.news = label()
        self.hint, self.clock, self.kept = label(role="info"), label(role="title"), label(role="muted")
        self.hint.setStyleSheet("font-size: 24px;")  # it is read from arm's length
        self.progress = progress_bar("Filming")
        self.enough = button("That is enough", guide.stop_filming)
        self.buttons = column(self.enough)
        panel = Panel().fill(
            *(label(self.title, "title"), label(advice, "muted"), self.news, None),
            *(self.clock, self.progress, self.kept, self.buttons),
        )
        self.setLayout(row(column(self.hint, LiveView(state.live), spacing=0), panel, spacing=0))
        self._told = ""
        state.live.ticked.connect(self._tick)
        state.objects.told.connect(lambda change: setattr(self, "_told", change.news))

    def begin(self) -> None:
        self._tick()

    def _tick(self) -> None:
        if self._guide.step not in SCRIPTS:
            return
        lesson = self._guide.lesson
        self.news.setText(self._objects.doing or self._objects.awaited or self._told)
        if lesson.take and (filming := lesson.filming):
            self.hint.setText(filming.hint)
            self.clock.setText(f"{math.ceil(filming.seconds_left)} s left")
            self.progress.setValue(round(1000 * filming.fraction))
            self.kept.setText(f"{lesson.take.kept} sharp and different frames kept")


class TurnStep(_FilmStep):
    title = "Turn it"

    def __init__(self, state: AppState, guide: Guide) -> None:
        super().__init__(state, guide, "Keep it in the picture, and cover little of it with your fingers.")


class BackgroundStep(_FilmStep):
    title = "Put it away"

    def __init__(self, state: AppState, guide: Guide) -> None:
        super().__init__(state, guide, PUT_AWAY)
        self.start = button("It is out of sight: film (B)", self._start)
        self.skip = button("Check the take (C)", guide.skip_background)
        self.done = button("Done (Enter)", guide.finish, "primary", tip="It learns the take without your check")
        for control, keys in {self.start: "B", self.skip: "C", self.done: "Return Enter"}.items():
            self.buttons.addWidget(control)
            action(self, control.text(), keys, partial(_press_if_shown, control))

    def _start(self) -> None:
        self._guide.film_background()
        self._tick()

    def _tick(self) -> None:
        if self._guide.step is not Step.BACKGROUND:
            return
        super()._tick()
        is_filming, has_ended = self._guide.lesson.take is not None, self._guide.has_source_ended
        if not is_filming:
            self.hint.setText(VIDEO_ENDED if has_ended else "Press Done, or put it out of sight and film the place.")
        for part in (self.clock, self.progress, self.kept, self.enough):
            part.setVisible(is_filming)
        self.start.setVisible(not (is_filming or has_ended))
        for control in (self.skip, self.done):
            control.setVisible(not is_filming)


def _press_if_shown(control: QPushButton) -> None:
    if control.isVisible():
        control.click()

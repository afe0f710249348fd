"""The two timed steps: turning the object, and filming the place without it."""

import math

from app.pages.teach.guide import Guide, StepView
from app.state.app_state import AppState
from app.widgets.controls import Panel, action, button, column, label, progress_bar, row
from app.widgets.live_view import LiveView
from teachcam.teaching.lesson import Step

PUT_AWAY = """Take everything that you named out of the picture, and then start.

The model learns from this what is not your object, so leave your hands and face in view."""
VIDEO_ENDED = "The video has ended, so there is no background to film."


class _FilmStep(StepView):
    def __init__(self, state: AppState, guide: Guide, advice: str) -> None:
        super().__init__()
        self._guide = guide
        self.hint, self.clock, self.kept = label(role="info"), label(role="title"), label(role="muted")
        self.hint.setStyleSheet("font-size: 24px;")  # it is read from arm's length
        self.progress = progress_bar("Filming")
        self.enough = button("That is enough", guide.stop_filming)
        self.buttons = column(self.enough)
        panel = Panel().fill(
            label(self.title, "title"), label(advice, "muted"), None, self.clock, self.progress, self.kept, self.buttons
        )
        self.setLayout(row(column(self.hint, LiveView(state.live, with_boxes=False), spacing=0), panel, spacing=0))
        state.live.ticked.connect(self._tick)

    def begin(self) -> None:
        self._tick()

    def _tick(self) -> None:
        lesson = self._guide.lesson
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
        self.start = button("It is out of sight: start (Enter)", self._start, "primary")
        self.skip = button("", guide.skip_background)
        for control in (self.skip, self.start):
            self.buttons.addWidget(control)
        action(self, "Start", "Return Enter", lambda: (self.skip if guide.has_source_ended else self.start).click())

    def _start(self) -> None:
        self._guide.film_background()
        self._tick()

    def _tick(self) -> None:
        if self._guide.lesson.step is not Step.BACKGROUND:
            return
        super()._tick()
        is_filming, has_ended = self._guide.lesson.take is not None, self._guide.has_source_ended
        if not is_filming:
            self.hint.setText(VIDEO_ENDED if has_ended else "Put it out of sight.")
        self.skip.setText("Next: check (Enter)" if has_ended else "Skip this, it cannot be moved")
        for part in (self.clock, self.progress, self.kept, self.enough):
            part.setVisible(is_filming)
        self.start.setVisible(not (is_filming or has_ended))
        self.skip.setVisible(not is_filming)

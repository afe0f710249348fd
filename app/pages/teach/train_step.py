"""The last step: a short training, whose model goes live."""

from app.pages.teach.guide import Guide, StepView
from app.state.app_state import AppState
from app.widgets.controls import Panel, button, clock, column, label, progress_bar, row
from app.widgets.curves import Curves
from app.widgets.theme import ACCENT
from teachcam.runs.events import Event, Progress, Validated

ADVICE = """The model is learning your object, and goes live by itself unless it is worse than the one before.

The curve is its score on frames that it is not shown. The Train page has the details, and can train for longer."""


class TrainStep(StepView):
    title = "Train"

    def __init__(self, state: AppState, guide: Guide) -> None:
        super().__init__()
        self._lesson, self._trainer = guide.lesson, state.trainer
        self._fraction = 0.0
        self.status, self.failure = label(role="title"), label(role="problem")
        self.progress = progress_bar("Training")
        self.curve = Curves({"mAP50": ACCENT}, top=1)
        self.stop = button("Stop, and use the best so far", self._stop)
        self.again = button("Try again", guide.fit, "primary")
        panel = Panel().fill(label("Training", "title"), label(ADVICE, "muted"), None, self.stop, self.again)
        main = column(self.failure, self.status, self.progress, self.curve, margin=16)
        self.setLayout(row(main, panel, spacing=0))
        self._trainer.reported.connect(self._show_event)
        guide.fit_started.connect(self._show_start)
        guide.fit_failed.connect(self._show_failure)

    def _show_start(self) -> None:
        self._fraction = 0
        self._show_failure("")
        self.status.setText("Cutting it out of the frames…")
        self.progress.setValue(0)
        self.curve.clear()

    def _stop(self) -> None:
        self._trainer.stop()
        self.stop.setEnabled(False)
        self.status.setText("Stopping, and saving the best model…")

    def _show_event(self, event: Event) -> None:
        if self._lesson.run and isinstance(event, Progress):
            self._fraction = event.fraction
            self.progress.setValue(round(1000 * event.fraction))
            if self.stop.isEnabled():
                self.status.setText(f"About {clock(event.seconds_left)} left" if event.fraction < 1 else "Scoring it…")
        elif self._lesson.run and isinstance(event, Validated):
            self.curve.add("mAP50", self._fraction, event.map50)

    def _show_failure(self, failure: str) -> None:
        self.failure.setText(failure)
        self.status.setText("Training did not finish.")
        for part in (self.failure, self.again):
            part.setVisible(bool(failure))
        self.stop.setEnabled(not failure)

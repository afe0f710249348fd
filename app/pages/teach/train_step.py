"""The last step: a short training, whose model goes live."""

from PySide6.QtWidgets import QProgressBar

from app.pages.teach.guide import Step
from app.state.app_state import AppState
from app.widgets.controls import Panel, button, clock, column, label, row
from app.widgets.curves import Curves
from app.widgets.theme import ACCENT
from teachcam.runs.events import Event, Progress, Validated
from teachcam.teaching.versions import finished_runs

ADVICE = """The model is learning your object, and goes live by itself.

The curve is its score on frames that it is not shown. The Train page has the details, and can train for longer."""


class TrainStep(Step):
    title = "Train"
    minutes = 2.5  # what five minutes leave, after the other steps

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self._trainer = state, state.trainer
        self.is_training = False
        self._fraction = 0.0
        self.status, self.failure = label(role="title"), label(role="problem")
        self.progress = QProgressBar(maximum=1000, textVisible=False)
        self.curve = Curves({"mAP50": ACCENT}, top=1)
        self.stop = button("Stop, and use the best so far", self._stop)
        self.again = button("Try again", self.begin, "primary")
        panel = Panel().fill(label("Training", "title"), label(ADVICE, "muted"), None, self.stop, self.again)
        main = column(self.failure, self.status, self.progress, self.curve, margin=16)
        self.setLayout(row(main, panel, spacing=0))
        self._trainer.reported.connect(self._show_event)
        self._trainer.ended.connect(self._end)

    def begin(self) -> None:
        if self._trainer.is_running:
            self._show_failure("Another model is being trained. Stop it on the Train page, or wait for it.")
            return
        workspace = self._state.dataset.open_workspace
        bases = [run.checkpoint for run in finished_runs(workspace.runs_folder) if run.can_be_a_base]
        self.is_training, self._fraction = True, 0
        self._show_failure("")
        self.status.setText("Cutting it out of the frames…")
        self.progress.setValue(0)
        self.curve.clear()
        self._trainer.start(workspace, "--minutes", str(self.minutes), "--base", bases[0] if bases else "bundled")

    def abandon(self) -> None:
        self.is_training = False  # the run carries on, on the Train page

    def _stop(self) -> None:
        self._trainer.stop()
        self.stop.setEnabled(False)
        self.status.setText("Stopping, and saving the best model…")

    def _show_event(self, event: Event) -> None:
        if self.is_training and isinstance(event, Progress):
            self._fraction = event.fraction
            self.progress.setValue(round(1000 * event.fraction))
            if self.stop.isEnabled():
                self.status.setText(f"About {clock(event.seconds_left)} left" if event.fraction < 1 else "Scoring it…")
        elif self.is_training and isinstance(event, Validated):
            self.curve.add("mAP50", self._fraction, event.map50)

    def _show_failure(self, failure: str) -> None:
        self.failure.setText(failure)
        self.status.setText("Training did not finish.")
        for part in (self.failure, self.again):
            part.setVisible(bool(failure))
        self.stop.setEnabled(not failure)

    def _end(self, failure: str) -> None:
        if not self.is_training:
            return
        self.is_training = False
        if failure or not self._trainer.run:
            self._show_failure(failure)
        else:
            self._state.live.load_model(self._trainer.run.model)
            self.finished.emit()

"""The Train page: the dataset's health, a run's progress, and the models so far."""

import time

from PySide6.QtGui import QFontDatabase, QShowEvent
from PySide6.QtWidgets import QComboBox, QPlainTextEdit, QProgressBar, QSpinBox, QWidget

from app.pages.train.model_list import ModelList, finished_runs
from app.pages.train.training_process import TrainingProcess
from app.state.app_state import AppState
from app.widgets.controls import Panel, button, check_box, clock, column, label, open_in_desktop, row
from app.widgets.curves import Curves
from app.widgets.theme import ACCENT
from teachcam.dataset import read_dataset
from teachcam.dataset.health import check_health, summary
from teachcam.errors import UserError, describe, require_extra
from teachcam.labelling.hints import suggestion_notes
from teachcam.runs.events import Event, Message, Progress, Validated
from teachcam.system.files import claim_free_path
from teachcam.system.progress import ShowProgress


class TrainPage(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        dataset = state.dataset
        self._live, self._dataset = state.live, state.dataset
        self._messages, self._tasks = state.messages, state.tasks
        self._fraction = 0.0
        self._checks = 0
        self.trainer = TrainingProcess(self)
        self.trainer.reported.connect(self._show_event)
        self.trainer.ended.connect(self._end)
        self.loss = Curves({"Loss": "#d97706"})
        self.accuracy = Curves({"mAP50": ACCENT, "mAP50-95": "#059669"}, top=1)
        self.progress = QProgressBar(maximum=1000, textVisible=False)
        self.status, self.failure = label("Ready to train."), label(role="problem")
        self.failure.hide()
        self.log = QPlainTextEdit(readOnly=True)
        self.log.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))  # it has tables
        self.models = ModelList()

        self.minutes = QSpinBox(
            minimum=1, maximum=24 * 60, suffix=" minutes", value=min(state.settings.minutes, 24 * 60)
        )
        self.minutes.valueChanged.connect(lambda minutes: setattr(state.settings, "minutes", minutes))
        self.base = QComboBox()
        self.skip_bad = check_box("Leave out files that cannot be used", False, lambda _: self._check_health())
        self.start, self.stop = (
            button("Start", self._start, "primary"),
            button("Stop, and keep the best model", self._stop),
        )
        self.make_live = button("Make it live", self._make_live, "primary")
        self.report = button("Open its report", self._open_report)
        self.review = button("Review its mistakes", lambda: dataset.page_wanted.emit("review"))
        panel = Panel().fill(
            *(label("Time budget", "heading"), self.minutes, label("Start from", "heading"), self.base, self.skip_bad),
            *(self.start, self.stop, None),
            *(label("The selected model", "heading"), self.make_live, self.review, self.report),
        )
        main = column(
            *(self.failure, self.status, self.progress, row(self.loss, self.accuracy)),
            *(
                label("Health of the data, and the run's notes", "heading"),
                self.log,
                label("Models", "heading"),
                self.models,
            ),
            margin=16,
        )
        self.setLayout(row(main, panel, spacing=0))
        dataset.opened.connect(self._show_models)
        dataset.opened.connect(self._check_health)
        self._show_models()

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self._check_health()

    def _check_health(self) -> None:
        workspace, skip_bad = self._dataset.workspace, self.skip_bad.isChecked()
        if not workspace or self.trainer.is_running or not self.isVisible():
            return
        self._checks += 1
        check, notes = self._checks, suggestion_notes(workspace)

        def findings(progress: ShowProgress) -> str:
            try:
                data = read_dataset(workspace.root, skip_bad=skip_bad, progress=progress)
            except UserError as error:
                return str(error)
            return "\n".join([summary(data), *notes, *(finding.text(3) for finding in check_health(data))])

        def show(text: str) -> None:
            if check == self._checks:  # or a run, or a newer check, has the log by now
                self.log.setPlainText(text)

        self.log.setPlainText("Checking the dataset…")
        self._tasks.start(findings, show)

    def _show_models(self) -> None:
        runs = finished_runs(self._dataset.workspace)
        self.models.show_runs(runs)
        self.base.clear()
        bases = [run for run in runs if run.can_be_a_base]
        for run in bases:
            self.base.addItem(run.folder.name, str(run.checkpoint))
        self.base.addItem("The bundled base", "bundled")
        is_live = [self._live.model is not None and run.model == self._live.model.absolute() for run in bases]
        self.base.setCurrentIndex(is_live.index(True) if any(is_live) else 0)
        self._enable()

    def _enable(self) -> None:
        self._dataset.is_training = self.trainer.is_running
        for control in (self.start, self.minutes, self.base, self.skip_bad):
            control.setEnabled(not self.trainer.is_running)
        self.stop.setEnabled(self.trainer.is_running)
        for action in (self.make_live, self.report, self.review):
            action.setEnabled(bool(self.models.runs))

    def _start(self) -> None:
        if not (workspace := self._dataset.workspace):
            return
        try:
            require_extra("train", "ultralytics", "Training")
            out = claim_free_path(workspace.runs_folder / time.strftime("%Y-%m-%d-%H%M"), folder=True)
        except (UserError, OSError) as error:
            self._end(describe(error))
            return
        self._checks += 1
        self._fraction = 0
        for view in (self.loss, self.accuracy, self.log):
            view.clear()
        self.failure.hide()
        self.progress.setValue(0)
        self.status.setText("Starting…")
        options = ["--minutes", str(self.minutes.value()), "--base", self.base.currentData(), "--out", out]
        self.trainer.start(workspace.root, *options, *["--skip-bad"] * self.skip_bad.isChecked())
        self._enable()

    def _stop(self) -> None:
        self.trainer.stop()
        self.stop.setEnabled(False)
        self.status.setText("Stopping, and saving the best model…")

    def _show_event(self, event: Event) -> None:
        match event:
            case Message():
                self.log.appendPlainText(event.text)
            case Progress():
                self._fraction = event.fraction
                self.progress.setValue(round(1000 * event.fraction))
                self.loss.add("Loss", event.fraction, event.loss)
                if self.stop.isEnabled():
                    training = f"Epoch {event.epoch:.1f}, about {clock(event.seconds_left)} left"
                    self.status.setText(training if event.fraction < 1 else "Exporting and scoring…")
            case Validated():
                self.accuracy.add("mAP50", self._fraction, event.map50)
                self.accuracy.add("mAP50-95", self._fraction, event.map50_95)

    def _end(self, failure: str) -> None:
        self._show_models()
        if failure:
            self.status.setText("Training did not finish.")
            self.failure.setText(failure.splitlines()[0])
            self.failure.show()
            self.log.appendPlainText(failure)
        else:
            self.base.setCurrentIndex(0)
            self.status.setText("Done. Make it live to see it work.")
            self._messages.notice("Training has finished.")

    def _open_report(self) -> None:
        if run := self.models.chosen:
            open_in_desktop(run.report)

    def _make_live(self) -> None:
        if run := self.models.chosen:
            self._live.load_model(run.model)
            if run.can_be_a_base:
                self.base.setCurrentIndex(self.base.findData(str(run.checkpoint)))
            self._dataset.page_wanted.emit("live")

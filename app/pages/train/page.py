"""The Train page: the dataset's health, a run's progress, and the models so far."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QFontDatabase, QShowEvent
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from app.pages.train.model_actions import ModelActions
from app.pages.train.model_list import ModelList
from app.pages.train.run_choices import RunChoices
from app.state.app_state import AppState
from app.widgets.controls import (
    Panel,
    button,
    check_box,
    clock,
    column,
    frame,
    label,
    open_in_desktop,
    progress_bar,
    row,
    scrolling,
)
from app.widgets.curves import Curves
from app.widgets.download_offer import offer_downloads
from app.widgets.install_offer import InstallOffer
from app.widgets.theme import ACCENT
from app.widgets.verdict_view import VerdictView
from teachcam.dataset import read_dataset
from teachcam.dataset.reading.health import check_health, summary
from teachcam.downloads.extras import Extra
from teachcam.errors import UserError
from teachcam.labelling.hints import suggestion_notes
from teachcam.runs.events import Event, Message, Progress, Validated
from teachcam.runs.folder import Run
from teachcam.runs.options import RunOptions
from teachcam.system.extras import has_trainer
from teachcam.system.failures import describe
from teachcam.system.progress import ShowProgress
from teachcam.teaching.fitting import Fitter, Teaching
from teachcam.teaching.versions import finished_runs, is_held_back, make_current

HELD_BACK = "Done. The next run builds on the earlier model, unless you make this one live."


class TrainPage(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        dataset = state.dataset
        self._live, self._dataset = state.live, state.dataset
        self._messages, self._tasks = state.messages, state.tasks
        self._improving = state.improving
        self._fraction = 0.0
        self._checks = 0
        self.trainer = state.trainer
        self.trainer.started.connect(self._show_start)
        self.trainer.reported.connect(self._show_event)
        self.trainer.ended.connect(self._end)
        self.loss = Curves({"Loss": "#d97706"})
        self.accuracy = Curves({"mAP50": ACCENT, "mAP50-95": "#059669"}, top=1)
        self.progress = progress_bar("Training")
        self.status, self.failure = label(), label(role="problem")
        for part in (self.failure, self.progress):
            part.hide()
        self.log = QPlainTextEdit(readOnly=True)
        self.log.setAccessibleName("Health and log")
        self.log.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))  # it has tables
        self.models = ModelList()

        self.verdict, self.choices = VerdictView(), RunChoices(state.settings)
        self.models.currentItemChanged.connect(self._show_chosen)
        self.choices.skip_bad.toggled.connect(self._check_health)
        self.details = check_box("Show the health of the data and the run's log", False, self.log.setVisible)
        self.log.hide()
        self.install = InstallOffer(state.install, "Longer training")
        self.quick = button("Teach it in seconds", self._teach, "primary", tip="With no training, and no PyTorch")
        self.start = button("Train for longer", self._ask_and_start)
        self.stop = button("Stop, and keep the best model", self._stop)
        self.download = button("", lambda: self._offer(self._missing(), self._enable))
        self.make_live = button("Make it live", self._make_live, "primary")
        self.report = button("Open its report", self._open_report)
        self.model_actions = ModelActions(state, lambda: self.models.chosen)
        self.model_actions.changed.connect(lambda: self._show_models(self.models.chosen))
        panel = Panel().fill(
            *(self.quick, self.choices, self.start, self.stop, self.download, None),
            *(label("The selected model", "heading"), row(self.make_live, self.report), self.model_actions),
        )
        charts = row(self.loss, self.accuracy)
        main = column(
            *(self.failure, self.install, self.verdict, self.status, self.progress, charts),
            *(self.details, self.log, label("Models", "heading"), self.models),
            margin=16,
        )
        main.setStretchFactor(self.models, 1)
        main.setStretchFactor(charts, 3)
        self.setLayout(row(scrolling(frame("results", main)), panel, spacing=0))
        state.install.installed.connect(self._enable)
        dataset.opened.connect(self.failure.hide)
        dataset.opened.connect(self._show_models)
        dataset.opened.connect(self._check_health)
        self._show_models()

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self._check_health()

    def _check_health(self) -> None:
        workspace, skip_bad = self._dataset.workspace, self.choices.skip_bad.isChecked()
        if not workspace or self.trainer.is_running or not self.isVisible():
            return
        self._checks += 1
        check, notes = self._checks, suggestion_notes(workspace)

        def findings(progress: ShowProgress) -> tuple[bool, str, str]:
            """Whether it is ready, and why: in a line, and in full."""
            try:
                data = read_dataset(workspace.root, skip_bad=skip_bad, progress=progress)
            except UserError as error:
                return False, "Not ready to train. " + str(error).partition("\n")[0], str(error)
            details = [summary(data), *notes, *(finding.text(3) for finding in check_health(data))]
            return (
                True,
                " ".join([f"The dataset is ready, with {len(data.samples)} pictures.", *notes]),
                "\n".join(details),
            )

        def show(found: tuple[bool, str, str]) -> None:
            is_ready, line, details = found
            if check == self._checks:  # or a run, or a newer check, has the page by now
                self.status.setText(line)
                self.log.setPlainText(details)
                if not is_ready:  # the files at fault are in the details
                    self.details.setChecked(True)

        self.status.setText("Checking the dataset…")
        self._tasks.start(findings, show)

    def _show_models(self, chosen: Run | None = None) -> None:
        runs = finished_runs(self._dataset.workspace.runs_folder) if self._dataset.workspace else []
        self.models.show_runs(runs, chosen)
        self._show_chosen()
        self.choices.offer_bases(runs)
        if self._live.model:
            self.choices.prefer_base(self._live.model)
        self._enable()

    def _show_chosen(self) -> None:
        results = self.models.chosen_results
        self.verdict.show_results(results)
        if self.trainer.is_running:
            return
        history = results.history if results else ()
        for chart in (self.loss, self.accuracy):
            chart.clear()
            chart.setVisible(bool(history))
        for point in history:
            share = point.seconds / (history[-1].seconds or 1)
            self.loss.add("Loss", share, point.loss)
            self._add_scores(share, point)

    def _add_scores(self, share: float, point: Validated) -> None:
        self.accuracy.add("mAP50", share, point.map50)
        self.accuracy.add("mAP50-95", share, point.map50_95)

    def _missing(self) -> list[Extra]:
        return RunOptions([]).helpful_downloads()

    def _offer(self, extras: list[Extra], then: Callable[[], object]) -> None:
        offer_downloads(extras, self, self._tasks, then)

    def _enable(self) -> None:
        is_running, missing = self.trainer.is_running, self._missing()
        for control in (self.quick, self.choices):
            control.setEnabled(not is_running)
        self.start.setEnabled(not is_running and has_trainer())
        self.stop.setEnabled(is_running)
        self.download.setVisible(bool(missing) and not is_running)
        self.download.setText(f"Download the {' and '.join(extra.name for extra in missing)}…")
        for action in (self.make_live, self.report, self.model_actions):
            action.setEnabled(bool(self.models.runs))

    def _ask_and_start(self) -> None:
        if self.choices.base_is_agreed():
            wanted = [extra for extra in self._missing() if not extra.is_declined]
            self._offer(wanted, lambda: self._start(self.choices.fitter()))

    def _teach(self) -> None:
        self._start(partial(Teaching, skip_bad=self.choices.skip_bad.isChecked()))
        for part in (self.loss, self.accuracy):
            part.hide()

    def _start(self, fitter: Fitter) -> None:
        try:
            self.trainer.follow(fitter(self._dataset.open_workspace))
        except OSError as error:
            self._end(describe(error))

    def _show_start(self) -> None:
        self._checks += 1
        self._fraction = 0
        for view in (self.loss, self.accuracy, self.log):
            view.clear()
        for part in (self.loss, self.accuracy, self.progress):
            part.show()
        self.failure.hide()
        self.verdict.hide()
        self.progress.setValue(0)
        self.status.setText("Starting…")
        self._enable()

    def _stop(self) -> None:
        self.trainer.stop()
        self.stop.setEnabled(False)
        self.status.setText("Stopping, and saving the best model…")

    def _show_event(self, event: Event) -> None:
        match event:
            case Message():
                self.log.appendPlainText(event.text)
                if event.is_warning and not self._improving.dataset:  # whose options the user did not choose
                    self._messages.problem(event.text)
            case Progress():
                self._fraction = event.fraction
                self.progress.setValue(round(1000 * event.fraction))
                self.loss.add("Loss", event.fraction, event.loss)
                if self.stop.isEnabled():
                    training = f"Epoch {event.epoch:.1f}, about {clock(event.seconds_left)} left"
                    training = training if event.epoch else "Learning…"
                    self.status.setText(training if event.fraction < 1 else "Exporting and scoring…")
            case Validated():
                self._add_scores(self._fraction, event)

    def _end(self, failure: str) -> None:
        self.progress.hide()
        self._show_models()
        if failure:
            self.status.setText("Training did not finish.")
            self.failure.setText(failure.partition("\n")[0])
            self.failure.show()
            self.log.appendPlainText(failure)
            self.details.setChecked(True)
        else:
            self.choices.base.setCurrentIndex(0)
            is_worse = self.trainer.run and is_held_back(self.trainer.run)
            self.status.setText(HELD_BACK if is_worse else "Done. Make it live to see it work.")
            self._messages.notice("Training has finished.")

    def _open_report(self) -> None:
        if run := self.models.chosen:
            open_in_desktop(run.report)

    def _make_live(self) -> None:
        if run := self.models.chosen:
            try:
                make_current(run)
            except OSError as error:  # a dataset that cannot be written to still has models to watch
                self._messages.problem(error)
            self._show_models(run)
            self._live.load_model(run.model)
            self.choices.prefer_base(run.model)
            self._dataset.page_wanted.emit("live")

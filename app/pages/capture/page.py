"""The Capture page: filming takes and importing pictures into a dataset."""

from functools import partial
from pathlib import Path

from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QFileDialog, QWidget

from app.state.app_state import AppState
from app.widgets.controls import Panel, action, button, label, row, set_quietly
from app.widgets.live_view import LiveView
from app.widgets.source_picker import SourcePicker
from teachcam.errors import UserError
from teachcam.labelling.collect import Take, add_frame
from teachcam.labelling.hints import hints, is_background
from teachcam.labelling.importing import import_files
from teachcam.live.sources.base import Recorded

TAKE_TEXT, BACKGROUND_TEXT = "Record a take (R)", "Record background, no object (B)"


class CapturePage(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        live, dataset = state.live, state.dataset
        self._live, self._dataset = live, dataset
        self._messages, self._tasks = state.messages, state.tasks
        self._take: Take | None = None
        self.take_button = button(TAKE_TEXT, lambda: self._toggle_take(background=False), "record")
        self.background_button = button(BACKGROUND_TEXT, lambda: self._toggle_take(background=True), "record")
        for control in (self.take_button, self.background_button):
            control.setCheckable(True)
        self.frame_button = button("One frame (C)", self._capture_frame)
        self.import_button = button("Import…", partial(self._ask_import, False), tip="A video or photos")
        self.import_background = button(
            "Import background…", partial(self._ask_import, True), tip="A video or photos that show no object"
        )
        self.counts, self.hints = label(), label(role="muted")
        panel = Panel().fill(
            label("Source", "heading"),
            SourcePicker(live, state.streams),
            label("Add pictures", "heading"),
            self.take_button,
            self.background_button,
            row(self.frame_button, self.import_button),
            self.import_background,
            self.counts,
            label("Still lacking", "heading"),
            self.hints,
            None,
        )
        self.setLayout(row(LiveView(live, with_boxes=False), panel, spacing=0))
        for control, key in ((self.take_button, "R"), (self.background_button, "B"), (self.frame_button, "C")):
            action(self, control.text(), key, control.click)
        dataset.opened.connect(self._stop_take)
        dataset.changed.connect(self._show_dataset)
        live.ticked.connect(self._show_take)

    def import_paths(self, paths: list[Path], background: bool = False) -> None:
        if not (workspace := self._dataset.workspace):
            return
        before = len(workspace.entries)

        def done(skipped: list[str]) -> None:
            self._messages.notice(f"{len(workspace.entries) - before} pictures added.")
            if skipped:
                self._messages.problem("\n".join(skipped))
            self._dataset.changed.emit()

        work = partial(import_files, workspace, paths, background=background)
        self._tasks.start(work, done, blocking=True, otherwise=self._dataset.changed.emit)

    def showEvent(self, event: object) -> None:
        if not isinstance(self._live.pipeline.source, Recorded):
            self._live.pipeline.paused = False  # this page has no Play button
        self._show_dataset()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self._stop_take()

    def _ask_import(self, background: bool) -> None:
        title = "Import a video or photos with no object" if background else "Import a video or photos"
        if paths := QFileDialog.getOpenFileNames(self, title)[0]:
            self.import_paths([Path(path) for path in paths], background)

    def _capture_frame(self) -> None:
        if self._dataset.workspace and self._live.result:
            try:
                add_frame(self._dataset.workspace, self._live.result.frame.picture, "photo")
            except (UserError, OSError) as error:
                self._messages.problem(error)
            self._dataset.changed.emit()

    def _toggle_take(self, background: bool) -> None:
        if self._take:
            self._stop_take()
        elif self._dataset.workspace:
            try:
                self._take = take = Take(self._dataset.workspace, background=background)
            except OSError as error:
                self._messages.problem(error)
            else:
                self._live.outputs.start(take, lambda: self._take_finished(take))
        self._show_take()

    def _stop_take(self) -> None:
        if self._take:
            self._live.outputs.stop(self._take)
            self._take = None

    def _take_finished(self, take: Take) -> None:
        if self._take is take:
            self._take = None
        if take.error:
            self._messages.problem(take.failure_message)
        self._messages.notice(f"Kept {take.kept} sharp and varied frames.")
        self._dataset.changed.emit()

    def _show_take(self) -> None:
        take = self._take
        for control, text, background in (
            (self.take_button, TAKE_TEXT, False),
            (self.background_button, BACKGROUND_TEXT, True),
        ):
            is_running = take is not None and take.background == background
            set_quietly(control, is_running)
            control.setText(f"Stop  ({take.kept} frames kept)" if take and is_running else text)
            control.setEnabled(take is None or is_running)
        for control in (self.import_button, self.import_background):
            control.setEnabled(take is None)

    def _show_dataset(self) -> None:
        if (workspace := self._dataset.workspace) and self.isVisible():
            empty = sum(map(is_background, workspace.entries))
            self.counts.setText(f"{len(workspace.entries)} pictures, {empty} of them background")
            self.hints.setText("\n\n".join(hints(workspace)) or "Nothing. Go on to label them.")

"""The open dataset, shared by the pages."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import platformdirs
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QInputDialog, QWidget

from app.state.live_feed import LiveFeed
from app.state.messages import Messages
from app.state.settings import Settings
from app.state.tasks import Tasks
from teachcam.dataset.editing.entry import Entry
from teachcam.dataset.editing.workspace import Workspace
from teachcam.errors import UserError
from teachcam.labelling.collect import UnsureFrames, add_wrong_frame
from teachcam.live.frames import Result
from teachcam.system.progress import ShowProgress
from teachcam.teaching.origin import datasets_of


def datasets_folder() -> Path:
    return platformdirs.user_documents_path() / "teachcam"


class CurrentDataset(QObject):
    opened = Signal()
    changed = Signal()  # pictures, labels or classes, by anything but the editor's own edits
    page_wanted = Signal(str)
    picture_wanted = Signal(object)  # a Path to show in the editor

    def __init__(self, settings: Settings, messages: Messages, tasks: Tasks, live: LiveFeed) -> None:
        super().__init__()
        self.window: QWidget | None = None  # the parent of its dialogs
        self.workspace: Workspace | None = None
        self.is_training = False
        self.unsure_frames: UnsureFrames | None = None
        self._settings, self._messages, self._tasks, self._live = settings, messages, tasks, live
        self._has_tried_last = False
        self._collecting_for: Path | None = None
        live.model_changed.connect(self._follow_model)

    @property
    def open_workspace(self) -> Workspace:
        assert self.workspace, "only the Live page is on show without a dataset"
        return self.workspace

    @property
    def recent(self) -> list[Path]:
        """Those that are still there, the latest first."""
        names = dict.fromkeys([self._settings.dataset, *self._settings.recent_datasets])
        return [Path(name) for name in names if name and Path(name).is_dir()]

    def ask_new(self) -> None:
        name, confirmed = QInputDialog.getText(self.window, "New dataset", "What is the object called?")
        if confirmed:
            self.create(name)

    def create(self, *names: str, page: str = "capture") -> bool:
        """With a class for each name. Returns whether it could."""
        try:
            workspace = Workspace.create(datasets_folder(), names)
        except (UserError, OSError) as error:
            self._messages.problem(error)
        else:
            self.use(workspace)
            self._messages.notice(f"The dataset is in {workspace.root}", workspace.root)
            self.page_wanted.emit(page)
            return True
        return False

    def ask_open(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self.window, "Open a dataset", str(datasets_folder())):
            self.open(Path(folder))

    def open(self, folder: Path, then: Callable[[Workspace], None] = lambda _: None) -> None:
        def done(workspace: Workspace) -> None:
            self.use(workspace)
            then(workspace)

        self._tasks.start(partial(Workspace, folder), done, blocking=True)

    def reload(self) -> None:
        if self.workspace:
            self.open(self.workspace.root)

    def refresh(self, then: Callable[[], object] = lambda: None) -> None:
        """Shows what other windows and programs have saved. The window stays in use meanwhile."""
        if not (workspace := self.workspace):
            return
        warnings = workspace.warnings

        def done(has_changed: bool) -> None:
            if workspace is self.workspace:
                if new := [warning for warning in workspace.warnings if warning not in warnings]:
                    self._messages.problem("\n".join(new))
                if has_changed:
                    self.changed.emit()
                then()

        self._tasks.start(workspace.refresh, done)

    def open_last(self) -> None:
        """Not at launch, which it would slow, but when a page first needs it."""
        last = self._settings.dataset
        if not (self.workspace or self._has_tried_last) and last and Path(last).is_dir():
            self.open(Path(last))
        self._has_tried_last = True

    def change_in_bulk(self, work: Callable[[ShowProgress], list[str]]) -> None:
        """`work` returns a line for each picture that it had to skip."""

        def done(skipped: list[str]) -> None:
            if skipped:
                self._messages.problem(f"{len(skipped)} pictures were left as they are. {skipped[0]}")
            self.changed.emit()

        self._tasks.start(work, done, blocking=True, otherwise=self.changed.emit)

    def remove(self, entries: list[Entry]) -> None:
        if self.is_training:
            self._messages.problem("Pictures cannot be removed during training, which reads them again to score.")
            return
        folder = self.open_workspace.removed_folder
        try:
            self.open_workspace.remove(entries)
            self._messages.notice(f"Moved {len(entries)} pictures and their label files to {folder}", folder)
        except (UserError, OSError) as error:
            self._messages.problem(error)
        self.changed.emit()

    def use(self, workspace: Workspace) -> None:
        self.collect_unsure(False)
        self.workspace = workspace
        self._settings.note_dataset(workspace.root)
        if workspace.warnings:
            self._messages.problem("\n".join(workspace.warnings))
        self.opened.emit()
        self.changed.emit()

    def _with_dataset(self, use: Callable[[Workspace], None]) -> None:
        """The Live page's frames go to the dataset that taught the model. Another that is open stays open.

        For a model with none, the open or the last dataset serves, if it is about the same things.
        """
        model, names = self._live.model, self._live.pipeline.tuning.detector.info.names
        own, last = datasets_of(model) if model else [], Path(self._settings.dataset)

        def use_if_suited(workspace: Workspace) -> None:
            if model != self._live.model:
                return
            if own or workspace.is_about(names):
                use(workspace)
            else:
                self._messages.problem(
                    f"{workspace.root.name} has none of this model's classes, so its frames do not go there. "
                    f'Create or open a dataset with a class such as "{names[0]}" first.'
                )

        if self.workspace and (not own or self.workspace.root in own):
            use_if_suited(self.workspace)
        elif self.workspace:
            self._tasks.start(partial(Workspace, own[0]), use_if_suited, blocking=True)
        elif own or (last.name and last.is_dir()):
            self.open(own[0] if own else last, use_if_suited)
        else:
            self._messages.problem('The frames need a dataset to go to. Choose one under "Work on a dataset".')

    def send_wrong_frame(self) -> None:
        if self._live.result:
            self._with_dataset(partial(self._add_wrong_frame, self._live.result))

    def _add_wrong_frame(self, result: Result, workspace: Workspace) -> None:
        try:
            name = add_wrong_frame(workspace, result.frame.picture, result.boxes).title
        except (UserError, OSError) as error:
            self._messages.problem(error)
            return
        self._report_added(f"Added {name} to {workspace.root.name}.", "it", workspace)

    def _report_added(self, news: str, them: str, workspace: Workspace) -> None:
        first = "Correct" if workspace is self.workspace else "Open that dataset, and correct"
        self._messages.notice(f"{news} {first} {them} on the Label page.")
        self.changed.emit()

    def collect_unsure(self, wanted: bool) -> None:
        if self.unsure_frames:
            self._live.outputs.stop(self.unsure_frames)
            self.unsure_frames = None
        if wanted:
            self._with_dataset(self._start_collecting)

    def _start_collecting(self, workspace: Workspace) -> None:
        self.unsure_frames = collector = UnsureFrames(workspace, self._live.pipeline.tuning.conf)
        self._collecting_for = self._live.model
        self._live.outputs.start(collector, lambda: self._collecting_finished(collector, workspace))

    def _follow_model(self) -> None:
        if self._live.model != self._collecting_for:
            self.collect_unsure(False)

    def _collecting_finished(self, collector: UnsureFrames, workspace: Workspace) -> None:
        if self.unsure_frames is collector:
            self.unsure_frames = None
        if collector.error:
            self._messages.problem(collector.failure_message)
        self._report_added(f"{collector.kept} uncertain frames were added to {workspace.root.name}.", "them", workspace)

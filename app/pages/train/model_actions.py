"""What one can do with a trained model: use it, name it, hand it on, or delete it."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QInputDialog, QWidget

from app.state.app_state import AppState
from app.widgets.controls import ask_save_path, button, column, confirm, row
from app.widgets.model_usage import ModelUsage
from teachcam.errors import UserError
from teachcam.runs.folder import Run
from teachcam.teaching import versions


class ModelActions(QWidget):
    changed = Signal()

    def __init__(self, state: AppState, chosen: Callable[[], Run | None]) -> None:
        super().__init__()
        self._state, self._chosen = state, chosen
        self.use = button("Use this model…", lambda: self._act(lambda run: ModelUsage(self, run.model).show()))
        self.save = button("Save as one file…", lambda: self._act(self._save))
        self.rename = button("Rename…", lambda: self._act(self._rename))
        self.delete = button("Delete…", lambda: self._act(self._delete))
        self.setLayout(column(row(self.use, self.save), row(self.rename, self.delete), spacing=7))

    def _act(self, action: Callable[[Run], None]) -> None:
        try:
            if run := self._chosen():
                action(run)
        except (UserError, OSError) as error:
            self._state.messages.problem(error)

    def _save(self, run: Run) -> None:
        if path := ask_save_path(self, "Save the model", f"{versions.file_stem(run.model)}.onnx"):
            versions.save_copy(run, path)
            self._state.messages.notice(f"Saved {path}", path)

    def _rename(self, run: Run) -> None:
        name, confirmed = QInputDialog.getText(self, "Rename the model", "Name", text=versions.model_name(run.model))
        if confirmed:
            versions.rename(run, name)
            self._state.live.model_changed.emit()
            self.changed.emit()

    def _delete(self, run: Run) -> None:
        if self._state.dataset.is_training:
            raise UserError("Models cannot be deleted during training, which may be building on them.")
        question = f'Delete "{versions.model_name(run.model)}" for good, with its report and all else in {run.folder}?'
        if confirm(self, "Delete the model", question):
            try:
                versions.delete(run)
            finally:
                self._state.live.drop_missing_models()
                self.changed.emit()

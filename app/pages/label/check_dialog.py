"""The check of a take, over the Label page."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QPushButton, QWidget

from app.state.app_state import AppState
from app.widgets.controls import column
from app.widgets.take_check import TakeCheckView


class CheckDialog(QDialog):
    def __init__(self, state: AppState, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Check the take")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(parent.size())
        self.check = TakeCheckView(state, "Accept the whole frames")
        self.setLayout(column(self.check))
        for control in self.findChildren(QPushButton):
            control.setAutoDefault(False)
        self.check.accepted.connect(self.accept)
        self.finished.connect(state.carrying.stop)
        self.finished.connect(state.dataset.changed)

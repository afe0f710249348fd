"""The area for working on a dataset by hand: one choice of dataset, and its four steps."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPushButton, QStackedWidget, QWidget

from app.pages.capture.page import CapturePage
from app.pages.label.page import LabelPage
from app.pages.review.page import ReviewPage
from app.pages.train.page import TrainPage
from app.state.app_state import AppState
from app.widgets.controls import button, column, frame, label, row
from app.widgets.dataset_picker import DatasetPicker
from app.widgets.theme import icon

TITLE = "Work on a dataset"
WELCOME = (
    "A dataset is a folder of pictures with their boxes. Here you capture and label them by hand,\n"
    "train a model on them, and review its mistakes. Everything stays on this machine.\n\n"
    "Start a new one or open a folder with the buttons above, or drop a folder here."
)


class DatasetArea(QWidget):
    step_chosen = Signal(str)

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._dataset = state.dataset
        self.capture, self.label, self.train = CapturePage(state), LabelPage(state), TrainPage(state)
        self.review = ReviewPage(state, lambda: self.train.models.chosen)
        self.steps: dict[str, QWidget] = {
            "capture": self.capture,
            "label": self.label,
            "train": self.train,
            "review": self.review,
        }
        self.step = "capture"
        self.picker = DatasetPicker(state.dataset)
        self.tabs = {name: self._tab(name) for name in self.steps}
        pitch = column(None, label(TITLE, "title"), label(WELCOME, "muted", wrap=False), None, spacing=14)
        self._welcome = frame("welcome", row(None, pitch, None))
        self._stack = QStackedWidget()
        for page in (self._welcome, *self.steps.values()):
            self._stack.addWidget(page)
        header = frame("header", row(*self.tabs.values(), None, self.picker, margin=6, spacing=4))
        self.setLayout(column(header, self._stack, spacing=0))

    def _tab(self, name: str) -> QPushButton:
        tab = button(name.title(), partial(self.step_chosen.emit, name), "step")
        tab.setIcon(icon(name))
        tab.setCheckable(True)
        return tab

    def show_step(self, name: str) -> QWidget:
        """Returns its page, or the welcome that stands in while no dataset is open."""
        self.step = name
        page = self.steps[name] if self._dataset.workspace else self._welcome
        self._stack.setCurrentWidget(page)
        self._dataset.open_last()
        return page

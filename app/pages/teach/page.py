"""The Teach page: one step at a time, with a bar that shows the way."""

from PySide6.QtWidgets import QStackedWidget, QWidget

from app.pages.teach.check_step import CheckStep
from app.pages.teach.click_step import ClickStep
from app.pages.teach.film_steps import BackgroundStep, TurnStep
from app.pages.teach.guide import Lesson, Step
from app.pages.teach.name_step import NameStep
from app.pages.teach.train_step import TrainStep
from app.state.app_state import AppState
from app.widgets.controls import button, column, frame, label, row
from app.widgets.theme import ACCENT


class TeachPage(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._dataset, self._carrying = state.dataset, state.carrying
        self._lesson = lesson = Lesson(state)
        self.naming, self.clicking = NameStep(state), ClickStep(state, lesson)
        self.turning, self.background = TurnStep(state, lesson), BackgroundStep(state, lesson)
        self.checking, self.training = CheckStep(state, lesson), TrainStep(state)
        self._steps: list[Step] = [
            *(self.naming, self.clicking, self.turning, self.background, self.checking, self.training)
        ]
        self._stack = QStackedWidget()
        for step in self._steps:
            self._stack.addWidget(step)
            step.finished.connect(self._advance)
        self._titles = [label(f"{number}  {step.title}", wrap=False) for number, step in enumerate(self._steps, 1)]
        self.restart = button("Start again", self._start_again, tip="What you have filmed stays in its dataset")
        bar = frame("bar", row(*self._titles, None, self.restart, margin=6, spacing=2))
        self.setLayout(column(bar, self._stack, spacing=0))
        state.dataset.opened.connect(self._start_again)
        self._mark(0)

    @property
    def step(self) -> Step:
        return self._steps[self._stack.currentIndex()]

    def _advance(self) -> None:
        if self.step is not self.training:
            self._show(self._stack.currentIndex() + 1)
            return
        if self.isVisible():
            self._dataset.page_wanted.emit("live")
        self._start_again()

    def _start_again(self) -> None:
        if self.step is self.naming:
            return
        for step in self._steps:
            step.abandon()
        self._lesson.forget()
        if self.step in (self.background, self.checking):
            self._carrying.stop()
        self._show(0)

    def _show(self, index: int) -> None:
        self._stack.setCurrentIndex(index)
        self._mark(index)
        self.step.begin()

    def _mark(self, current: int) -> None:
        self.restart.setEnabled(current > 0)
        for index, title in enumerate(self._titles):
            colours = f"background: {ACCENT}; color: white;" if index == current else ""
            title.setStyleSheet(f"padding: 5px 12px; border-radius: 6px; {colours}")
            title.setEnabled(index <= current)

"""The Teach page: one step at a time, with a bar that shows the way."""

from PySide6.QtWidgets import QStackedWidget, QWidget

from app.pages.teach.click_step import ClickStep
from app.pages.teach.film_steps import BackgroundStep, TurnStep
from app.pages.teach.guide import Guide, StepView
from app.pages.teach.name_step import NameStep
from app.pages.teach.train_step import TrainStep
from app.state.app_state import AppState
from app.widgets.controls import button, column, frame, label, row
from app.widgets.take_check import TakeCheckView
from app.widgets.theme import ACCENT
from teachcam.teaching.lesson import Step


class CheckStep(StepView):
    title = "Check"

    def __init__(self, state: AppState, guide: Guide) -> None:
        super().__init__()
        self._lesson = guide.lesson
        self.check = TakeCheckView(state, "Accept, and train")
        self.check.accepted.connect(lambda _: guide.accept())
        self.setLayout(column(self.check))

    def begin(self) -> None:
        self.check.show_check(self._lesson.check)


class TeachPage(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._dataset = state.dataset
        self._guide = guide = Guide(state)
        self.lesson = guide.lesson
        self.naming, self.clicking = NameStep(state, guide), ClickStep(state, guide)
        self.turning, self.background = TurnStep(state, guide), BackgroundStep(state, guide)
        self.checking, self.training = CheckStep(state, guide), TrainStep(state, guide)
        self._steps: list[StepView] = [  # in the order of the lesson's
            *(self.naming, self.clicking, self.turning, self.background, self.checking, self.training)
        ]
        self._stack = QStackedWidget()
        for step in self._steps:
            self._stack.addWidget(step)
        self._titles = [label(f"{number}  {step.title}", wrap=False) for number, step in enumerate(self._steps, 1)]
        self.restart = button("Start again", guide.start_again, tip="What you have filmed stays in its dataset")
        self.back = button("Back to my objects", lambda: state.dataset.page_wanted.emit("live"))
        bar = frame("header", row(*self._titles, None, self.restart, self.back, margin=6, spacing=2))
        self.setLayout(column(bar, self._stack, spacing=0))
        guide.stepped.connect(self._show_step)
        guide.finished.connect(self._go_live)
        self._mark(0)

    @property
    def step(self) -> StepView:
        return self._steps[self._stack.currentIndex()]

    def _go_live(self) -> None:
        if self.isVisible():
            self._dataset.page_wanted.emit("live")

    def _show_step(self) -> None:
        if self.lesson.step is Step.NAME:
            self.clicking.editor.show_entry(None)
        self._stack.setCurrentIndex(self.lesson.step)
        self._mark(self.lesson.step)
        self.step.begin()

    def _mark(self, current: int) -> None:
        self.restart.setEnabled(current > 0)
        for index, title in enumerate(self._titles):
            colours = f"background: {ACCENT}; color: white;" if index == current else ""
            title.setStyleSheet(f"padding: 5px 12px; border-radius: 6px; {colours}")
            title.setEnabled(index <= current)

"""The Teach page: one step at a time, with a bar that shows the way."""

from PySide6.QtWidgets import QStackedWidget, QWidget

from app.pages.teach.click_step import ClickStep
from app.pages.teach.film_steps import BackgroundStep, TurnStep
from app.pages.teach.guide import Guide, StepView
from app.pages.teach.name_step import NameStep
from app.state.app_state import AppState
from app.widgets.controls import button, column, frame, label, row
from app.widgets.take_check import TakeCheckView
from app.widgets.theme import ACCENT
from teachcam.teaching.lesson import Step


class CheckStep(StepView):
    title = "Check"

    def __init__(self, state: AppState, guide: Guide) -> None:
        super().__init__()
        self._guide = guide
        self.check = TakeCheckView(state, "Accept, and learn it")
        self.check.accepted.connect(lambda _: guide.accept())
        self.setLayout(column(self.check))

    def begin(self) -> None:
        self.check.show_check(self._guide.lesson.check)


class TeachPage(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._dataset, self._pipeline = state.dataset, state.live.pipeline
        self.guide = guide = Guide(state)
        self.naming, self.clicking = NameStep(state, guide), ClickStep(state, guide)
        self.turning, self.background = TurnStep(state, guide), BackgroundStep(state, guide)
        self.checking = CheckStep(state, guide)
        self._steps: list[StepView] = [self.naming, self.clicking, self.turning, self.background, self.checking]
        self._stack = QStackedWidget()
        for step in self._steps:
            self._stack.addWidget(step)
        self._titles = [label(f"{number}  {step.title}", wrap=False) for number, step in enumerate(self._steps, 1)]
        self.restart = button("Start again", guide.start_again, tip="Takes back what this has taught")
        self.back = button("Back to my objects", guide.finish, tip="It learns what you have filmed so far")
        bar = frame("header", row(*self._titles, None, self.restart, self.back, margin=6, spacing=2))
        self.setLayout(column(bar, self._stack, spacing=0))
        guide.stepped.connect(self._show_step)
        guide.finished.connect(self._go_live)
        state.objects.lesson_wanted.connect(self._show_more)
        self._mark(0)

    @property
    def step(self) -> StepView:
        return self._steps[self._stack.currentIndex()]

    @property
    def shows_boxes(self) -> bool:
        return self.step in (self.turning, self.background)

    def _show_more(self, name: str) -> None:
        if self.guide.begin([name]):
            self._dataset.page_wanted.emit("teach")
            self.guide.play()
            self.clicking.begin()

    def _go_live(self) -> None:
        if self.isVisible():
            self._dataset.page_wanted.emit("live")

    def _show_step(self) -> None:
        if self.guide.step is Step.NAME:
            self.clicking.editor.show_entry(None)
        self._stack.setCurrentIndex(self.guide.step)
        self._mark(self.guide.step)
        if self.isVisible():
            self._pipeline.shows_boxes = self.shows_boxes
        self.step.begin()

    def _mark(self, current: int) -> None:
        self.restart.setEnabled(current > 0)
        for index, title in enumerate(self._titles):
            colours = f"background: {ACCENT}; color: white;" if index == current else ""
            title.setStyleSheet(f"padding: 5px 12px; border-radius: 6px; {colours}")
            title.setEnabled(index <= current)

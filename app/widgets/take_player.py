"""A take played frame by frame in the picture editor, over its timeline."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QWidget

from app.state.app_state import AppState
from app.widgets.controls import action, button, column, frame, label, row
from app.widgets.picture_editor import PictureEditor
from app.widgets.theme import icon
from app.widgets.timeline import Timeline
from teachcam.dataset.editing.entry import Entry

FRAME_MS = 250  # about life's pace, as a take keeps some three frames a second


class TakePlayer(QWidget):
    def __init__(self, state: AppState, class_for_new_box: Callable[[], str]) -> None:
        super().__init__()
        self.frames: list[Entry] = []
        self.editor, self.timeline = PictureEditor(state, class_for_new_box), Timeline()
        self.caption = label(wrap=False)
        self.caption.setMinimumWidth(1)
        self.play_button = button("", self.toggle, tip="Play or pause (Space)")
        back = button("", partial(self.step, -1), tip="Back a frame (A)")
        forward = button("", partial(self.step, 1), tip="On a frame (D)")
        for control, name in ((back, "back"), (self.play_button, "play"), (forward, "forward")):
            control.setIcon(icon(name))
        bar = frame("bar", row(back, self.play_button, forward, self.timeline, margin=10))
        self.setLayout(column(self.caption, self.editor, bar, spacing=0))
        self._timer = QTimer(self, interval=FRAME_MS)
        self._timer.timeout.connect(self._advance)
        self._is_advancing = False
        self.timeline.moved.connect(self._follow_timeline)
        self.editor.step_wanted.connect(self.step)
        self.editor.canvas.pressed.connect(self.pause)
        action(self, "Play or pause", "Space", self.toggle)
        action(self, "Select back", "Shift+A", partial(self.step, -1, extending=True))
        action(self, "Select on", "Shift+D", partial(self.step, 1, extending=True))

    @property
    def is_playing(self) -> bool:
        return self._timer.isActive()

    @property
    def selected(self) -> list[Entry]:
        return self.frames[self.timeline.selection.start : self.timeline.selection.stop]

    def play(self) -> None:
        if self.timeline.position >= len(self.frames) - 1:
            self.timeline.go_to(0)
        self._timer.start()
        self.play_button.setIcon(icon("pause"))

    def pause(self) -> None:
        if self.is_playing:
            self._timer.stop()
            self.play_button.setIcon(icon("play"))
            self.show_again()

    def toggle(self) -> None:
        self.pause() if self.is_playing else self.play()

    def step(self, frames: int, *, extending: bool = False) -> None:
        self.timeline.go_to(self.timeline.position + frames, extending=extending)

    def show_again(self) -> None:
        """After a change that the editor did not make. The selection stays, and playing goes on."""
        self.editor.show_entry(self.frames[self.timeline.position] if self.frames else None, is_passing=self.is_playing)

    def show_caption(self, text: str, colour: str) -> None:
        self.caption.setText(text)
        self.caption.setStyleSheet(f"background: {colour}; color: white; padding: 8px 14px;")

    def hideEvent(self, event: QHideEvent) -> None:
        self.pause()

    def _advance(self) -> None:
        self._is_advancing = True
        self.step(1)
        self._is_advancing = False
        if self.timeline.position >= len(self.frames) - 1:
            self.pause()

    def _follow_timeline(self) -> None:
        if self.is_playing and not self._is_advancing:  # the user has taken over
            self.pause()
        else:
            self.show_again()

"""The Live page: the picture, the bar below it and the panel beside it."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QApplication, QSlider, QWidget

from app.pages.live.correcting import Correcting
from app.pages.live.news_bar import NewsBar
from app.pages.live.panel import LivePanel
from app.state.app_state import AppState
from app.widgets.controls import action, button, clock, column, frame, label, row, set_quietly, to_image
from app.widgets.live_view import LiveView
from app.widgets.source_picker import SourcePicker
from app.widgets.teach_banner import TeachBanner
from app.widgets.theme import icon
from teachcam.live.frames import Result
from teachcam.live.outputs.snapshots import annotated_view, save_labelled_snapshot, save_snapshot
from teachcam.live.sources.base import Recorded
from teachcam.live.sources.stills import Stills

SEEK_STEPS = 1000  # a second


class LivePage(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        live, dataset = state.live, state.dataset
        self._live, self._messages = state.live, state.messages
        self._tasks, self._history = state.tasks, state.history
        self.view, self.banner = LiveView(live), TeachBanner(state)
        assert self.view.canvas.region_editor
        self.panel = LivePanel(state, self.view.canvas.region_editor)
        self.correcting = Correcting(state, self.view)
        self.news = NewsBar(state, self.panel.objects.commands, self.correcting)
        self.pause = button("Pause", live.toggle_pause, tip="Space")
        self.snapshot = button("Snapshot", lambda: self._save(save_snapshot), tip="S")
        self.record = button("Record", self._toggle_recording, "record", tip="R")
        self.record.setCheckable(True)
        back, forward = (
            button("", lambda: self._step(-1), tip="Back a frame (,)"),
            button("", lambda: self._step(1), tip="On a frame (.)"),
        )
        icons = {self.pause: "pause", self.snapshot: "capture", self.record: "record", back: "back", forward: "forward"}
        for control, name in icons.items():
            control.setIcon(icon(name))
        self.seek_bar = QSlider(Qt.Orientation.Horizontal)
        self.seek_bar.setAccessibleName("Position")
        self.seek_bar.valueChanged.connect(self._seek)
        self._position = label(role="muted", wrap=False)
        self.transport = frame("bar", row(back, forward, self.seek_bar, self._position))
        self.source_picker = SourcePicker(live, state.streams, in_a_row=True)
        controls = row(self.pause, self.snapshot, self.record)
        controls.addWidget(self.source_picker, 1)
        bar = frame("bar", column(self.transport, controls, margin=10))
        self.setLayout(row(column(self.banner, self.news, self.view, bar, spacing=0), self.panel, spacing=0))

        self.commands = [
            action(self, "&Pause or play", "Space", live.toggle_pause),
            action(self, "Back a frame", ",", lambda: self._step(-1)),
            action(self, "On a frame", ".", lambda: self._step(1)),
            action(self, "&Snapshot", "S", self.snapshot.click),
            action(self, "Snapshot, clean with a &LabelImg XML", "Shift+S", lambda: self._save(save_labelled_snapshot)),
            action(self, "&Copy the picture", "Ctrl+C", self._copy),
            action(self, "&Record or stop", "R", self._toggle_recording),
            action(self, "&Mirror", "M", self.panel.details.mirror.toggle),
            action(self, "S&teady boxes", "T", self.panel.details.track.toggle),
            *self.view.commands,
            action(self, "&Undo what it last learned", "Ctrl+Z", self.news.undo_if_offered),
            action(self, "This was &wrong", "X", dataset.send_wrong_frame),
        ]
        self._was_paused = False
        live.ticked.connect(self._tick)
        live.source_changed.connect(self._tick)
        self._tick()

    def _toggle_recording(self) -> None:
        self._live.recording.toggle()
        self._tick()

    def _save(self, save: Callable[[Result], Path]) -> None:
        if result := self._live.result:
            noted = self._history.note_snapshot(result)
            self._tasks.start(lambda _: noted(save(result)), lambda path: self._messages.notice(f"Saved {path}", path))

    def _copy(self) -> None:
        if result := self._live.result:
            QApplication.clipboard().setImage(to_image(annotated_view(result)))
            self._messages.notice("The picture is on the clipboard.")

    def _step(self, frames: int) -> None:
        if isinstance(source := self._live.pipeline.source, Recorded):
            source.step(frames)

    def _seek(self, value: int) -> None:
        if isinstance(source := self._live.pipeline.source, Recorded):
            source.seek(value / SEEK_STEPS)

    def _tick(self) -> None:
        live, recorder = self._live, self._live.recording.recorder
        if self._was_paused != live.pipeline.paused:
            self._was_paused = live.pipeline.paused
            self.pause.setText("Play" if self._was_paused else "Pause")
            self.pause.setIcon(icon("play" if self._was_paused else "pause"))
        set_quietly(self.record, recorder is not None)
        dropped = f", {recorder.dropped} dropped" if recorder and recorder.dropped else ""
        self.record.setText(f"Stop  {clock(recorder.seconds)}{dropped}" if recorder else "Record")
        self._show_position()

    def _show_position(self) -> None:
        source = self._live.pipeline.source
        self.transport.setVisible(isinstance(source, Recorded) and source.length > 0)
        if isinstance(source, Recorded):
            if not self.seek_bar.isSliderDown():
                with QSignalBlocker(self.seek_bar):
                    self.seek_bar.setRange(0, min(round(source.length * SEEK_STEPS), 2**31 - 1))
                    self.seek_bar.setSingleStep(SEEK_STEPS)
                    self.seek_bar.setPageStep(max(SEEK_STEPS, self.seek_bar.maximum() // 10))
                    self.seek_bar.setValue(min(round(source.position * SEEK_STEPS), 2**31 - 1))
            counted = f"{source.position + 1:.0f} / {source.length + 1:.0f}"
            timed = f"{clock(source.position)} / {clock(source.length)}"
            self._position.setText(counted if isinstance(source, Stills) else timed)

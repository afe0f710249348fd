"""The live picture, with a banner for what is wrong or is not real."""

from PySide6.QtGui import QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from app.state.live_feed import LiveFeed
from app.widgets.controls import action, column, label
from app.widgets.keyboard_pointer import POINT, KeyboardPointer
from app.widgets.picture_view import Mark, PictureView
from app.widgets.region_editor import RegionEditor
from teachcam.colours import object_colour
from teachcam.drawing import caption
from teachcam.live.frames import Result
from teachcam.live.sources.base import Recorded
from teachcam.live.sources.demo import Demo


class _Canvas(PictureView):
    def __init__(self, live: LiveFeed, with_boxes: bool) -> None:
        super().__init__("Waiting for the first picture…")
        self._live, self._with_boxes = live, with_boxes
        self._held: Result | None = None
        self._outline: Mark | None = None
        self.region_editor = RegionEditor(self, live) if with_boxes else None
        self.setAccessibleName("Live picture")
        live.viewers.append(self)
        live.result_changed.connect(self._show_result)

    def hold(self, result: Result | None, outline: Mark | None = None) -> None:
        """Shows that in place of the latest, until it is given None."""
        self._held, self._outline = result, outline
        self._show_result()

    def _show_result(self) -> None:
        if not self.isVisible():
            return
        if (result := self._held or self._live.result) is None:
            self.show_picture(None)
            return
        picture, boxes = result.as_shown()
        marks = [Mark(box, object_colour(box.label, boxes.names), caption(box)) for box in boxes]
        self.show_picture(picture, [*filter(None, [self._outline]), *marks] if self._with_boxes else ())

    def showEvent(self, event: QShowEvent) -> None:
        self._show_result()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.region_editor:
            with QPainter(self) as painter:
                self.region_editor.paint(painter)
        self._live.painted()


class LiveView(QWidget):
    def __init__(self, live: LiveFeed, with_boxes: bool = True) -> None:
        super().__init__()
        self._live = live
        self.canvas = _Canvas(live, with_boxes)
        self.commands = [action(self, POINT, "K", KeyboardPointer(self.canvas).toggle)] if with_boxes else []
        self.demo_banner, self.fault_banner = label(role="info"), label(role="problem")
        self.setLayout(column(self.demo_banner, self.fault_banner, self.canvas, spacing=0))
        live.ticked.connect(self._refresh)
        live.source_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        source, fault = self._live.pipeline.source, self._live.pipeline.fault
        if isinstance(source, Demo):
            reason = "No camera was found, so this is a demo" if source.because_no_camera else "This is a demo"
            self.demo_banner.setText(f"{reason}: a rendered cube, run through the real detector.")
        self.demo_banner.setVisible(isinstance(source, Demo))
        self.fault_banner.setText(fault if isinstance(source, Recorded) else f"{fault} Trying again…")
        self.fault_banner.setVisible(bool(fault))
        if self.canvas.dimmed != bool(fault):
            self.canvas.dimmed = bool(fault)
            self.canvas.update()

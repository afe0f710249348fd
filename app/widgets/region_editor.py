"""Zones and lines on the live picture: painting them, drawing new ones, and dragging their corners."""

from PySide6.QtCore import QEvent, QLineF, QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPen, QPolygonF, QTransform

from app.state.live_feed import LiveFeed
from app.widgets.overlay import paint_advice, paint_tag
from app.widgets.picture_view import PictureView
from teachcam.live.events import Count
from teachcam.live.regions import Line, Point, Zone

REACH = 9  # screen pixels, within which a click is on a corner
COLOUR = QColor("#f8fafc")
_ARROWS = {"left": "←", "right": "→", "up": "↑", "down": "↓"}
_ADVICE = {
    Zone: "Drag a rectangle, or click each corner and then the first again. Esc cancels.",
    Line: "Drag from one end of the line to the other. Esc cancels.",
}


class RegionEditor(QObject):
    drawing_changed = Signal()

    def __init__(self, view: PictureView, live: LiveFeed) -> None:
        super().__init__(view)
        self.drawing: type[Zone | Line] | None = None
        self._view, self._live = view, live
        self._points: list[Point] = []
        self._pointer: Point = (0, 0)
        self._dragged: tuple[Zone | Line, int] | None = None  # with the corner's number
        view.setMouseTracking(True)
        view.installEventFilter(self)
        live.regions.changed.connect(self.stop_drawing)

    def draw(self, kind: type[Zone | Line] | None) -> None:
        self.drawing, self._points, self._dragged = kind, [], None
        self._view.setCursor(Qt.CursorShape.CrossCursor if kind else Qt.CursorShape.ArrowCursor)
        if kind:
            self._view.setFocus()
        self._view.update()
        self.drawing_changed.emit()

    def stop_drawing(self) -> None:
        self.draw(None)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and self.drawing:
            if event.key() == Qt.Key.Key_Escape:
                self.stop_drawing()
            elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
                self._finish()
        elif isinstance(event, QMouseEvent) and self._view.picture is not None:
            place = self._to_screen().inverted()[0].map(event.position())
            self._pointer = round(min(max(place.x(), 0), 1), 4), round(min(max(place.y(), 0), 1), 4)
            was_busy = self.drawing or self._dragged
            if event.button() == Qt.MouseButton.LeftButton:
                self._release() if event.type() == QEvent.Type.MouseButtonRelease else self._press()
            if was_busy or self._dragged:
                self._view.update()
                return True
        return False

    def paint(self, painter: QPainter) -> None:
        if self._view.picture is None:
            return
        counts = self._live.result.counts if self._live.result else ()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for region in self._live.regions.all:
            corners = self._paint_outline(painter, self._shown_points(region), isinstance(region, Zone))
            highest = min(corners, key=lambda corner: (corner.y(), corner.x()))
            paint_tag(painter, highest, COLOUR, _caption(region, counts), on_dark=True)
        if self.drawing:
            if self._points:
                self._paint_outline(painter, self._sketch(), self.drawing is Zone)
            paint_advice(painter, QRectF(self._view.rect()), _ADVICE[self.drawing])

    def _press(self) -> None:
        if not self.drawing:
            corners = ((region, index) for region in self._live.regions.all for index in range(len(region.points)))
            self._dragged = next((each for each in corners if self._is_at(each[0].points[each[1]])), None)
        elif len(self._points) > 2 and (self._is_at(self._points[0]) or self._is_at(self._points[-1])):
            self._finish()
        elif not (self._points and self._is_at(self._points[-1])):
            self._points.append(self._pointer)

    def _release(self) -> None:
        if self._dragged:
            region, index = self._dragged
            points, self._dragged = self._shown_points(region), None
            if not self._is_at(region.points[index], reach=2):  # a click alone must not reset its totals
                self._live.regions.change(region, region.name, points)
        elif self.drawing and len(self._points) == 1 and not self._is_at(self._points[0]):
            self._points.append(self._pointer)
            self._finish()
        elif self.drawing is Line and len(self._points) == 2:
            self._finish()

    def _finish(self) -> None:
        if self.drawing and len(self._points) > 1:
            self._live.regions.add(self.drawing, self._points)

    def _sketch(self) -> list[Point]:
        if self.drawing is Zone and len(self._points) == 1:
            (x0, y0), (x1, y1) = self._points[0], self._pointer
            return [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]
        return [*self._points, self._pointer]

    def _shown_points(self, region: Zone | Line) -> list[Point]:
        return [self._pointer if self._dragged == (region, i) else point for i, point in enumerate(region.points)]

    def _is_at(self, point: Point, reach: float = REACH) -> bool:
        return self._to_screen().map(QLineF(*point, *self._pointer)).length() <= reach

    def _to_screen(self) -> QTransform:
        """From fractions of the unmirrored frame, in which they are kept."""
        assert self._view.picture is not None
        height, width = self._view.picture.shape[:2]
        is_mirrored = self._live.result and self._live.result.mirror
        to_pixels = QTransform(-width, 0, 0, height, width, 0) if is_mirrored else QTransform.fromScale(width, height)
        return to_pixels * self._view.to_screen()

    def _paint_outline(self, painter: QPainter, points: list[Point], is_closed: bool) -> list[QPointF]:
        to_screen = self._to_screen()
        corners = [to_screen.map(QPointF(*point)) for point in points]
        for colour, width in ((QColor(0, 0, 0, 150), 4), (COLOUR, 2)):  # so that it shows on any background
            painter.setPen(QPen(colour, width))
            painter.drawPolyline(QPolygonF([*corners, corners[0]] if is_closed else corners))
        painter.setPen(QColor("black"))
        painter.setBrush(COLOUR)
        for corner in corners:
            painter.drawEllipse(corner, 4, 4)
        return corners


def _caption(region: Zone | Line, counts: tuple[Count, ...]) -> str:
    here = [count for count in counts if count.where == region.name]
    if isinstance(region, Zone):
        return f"{region.name}: {sum(count.now or 0 for count in here)} now, {sum(c.total for c in here)} in all"
    totals = {way: sum(count.total for count in here if count.direction == way) for way in region.directions}
    return f"{region.name}: " + "  ".join(f"{_ARROWS[way]} {totals[way]}" for way in region.directions)

"""Counts or time in view, as a bar for each hour, day or month."""

import math
from datetime import datetime

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from app.pages.history.wording import NOUNS, bar_name, capitalised, counted
from teachcam.live.history.file import IN_VIEW
from teachcam.live.history.queries import Bar, Overview

_TICK_FORMATS = {"hour": "%H:%M", "day": "%d %b", "month": "%b %Y"}
_KEY_STEPS = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}
_Align = Qt.AlignmentFlag


class BarChart(QWidget):
    chosen = Signal(object)  # a Bar

    def __init__(self) -> None:
        super().__init__()
        self._overview: Overview | None = None
        self._current: int | None = None  # under the pointer, or reached with the arrow keys
        self.setAccessibleName("Chart. The arrow keys go from bar to bar, and Enter shows a bar's events.")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setMinimumSize(260, 150)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    @property
    def bars(self) -> list[Bar]:
        return self._overview.bars if self._overview else []

    def show_overview(self, overview: Overview | None) -> None:
        is_same_period = overview and self._overview and overview.days == self._overview.days
        self._overview = overview
        self._point_at(self._current if is_same_period else None)

    def column_of(self, index: int) -> QRectF:
        area = self._area
        width = area.width() / len(self.bars)
        return QRectF(area.left() + index * width, area.top(), width, area.height())

    @property
    def _area(self) -> QRectF:
        line = self.fontMetrics().height()
        return QRectF(self.rect()).adjusted(
            self.fontMetrics().horizontalAdvance("000,000") + 8, 2.6 * line, -24, -1.8 * line
        )

    def _point_at(self, index: int | None) -> None:
        self._current, caption = index, ""
        if overview := self._overview:
            event, step = overview.selection.event, overview.days.step
            what = "time in view" if event == IN_VIEW else NOUNS[event][1] if event else "events"
            caption = capitalised(f"{what} by {step}")
            if index is not None:
                caption = f"{bar_name(self.bars[index], step)}: {counted(self.bars[index].value, event)}"
        self.setAccessibleDescription(caption)
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        index = math.floor((event.position().x() - self._area.left()) / self._area.width() * len(self.bars))
        self._point_at(index if 0 <= index < len(self.bars) else None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)
        self._choose()

    def leaveEvent(self, event: QEvent) -> None:
        self._point_at(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, last = Qt.Key(event.key()), len(self.bars) - 1
        if key in _KEY_STEPS and self.bars:
            start = 0 if key == Qt.Key.Key_Right else last
            self._point_at(start if self._current is None else min(max(self._current + _KEY_STEPS[key], 0), last))
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._choose()
        else:
            super().keyPressEvent(event)

    def _choose(self) -> None:
        if self._current is not None:
            self.chosen.emit(self.bars[self._current])

    def paintEvent(self, event: QPaintEvent) -> None:
        palette = self.palette()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen((palette.highlight() if self.hasFocus() else palette.mid()).color())
            painter.setBrush(palette.base())
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
            painter.setPen(palette.text().color())
            painter.drawText(QPointF(12, 1.4 * self.fontMetrics().height()), self.accessibleDescription())
            if overview := self._overview:
                self._paint_bars(painter, overview, self._paint_scale(painter, overview))

    def _paint_scale(self, painter: QPainter, overview: Overview) -> float:
        """Returns the value at its top."""
        highest, unit, suffix, area = max(bar.value for bar in self.bars), 1, "", self._area
        if overview.selection.event == IN_VIEW:
            unit, suffix = (3600, " h") if highest > 7200 else (60, " min") if highest > 120 else (1, " s")
        rough = max(highest / unit / 4, 1)
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        lines = max(math.ceil(highest / unit / step), 1)
        for line in range(lines + 1):
            y = round(area.bottom() - area.height() * line / lines) + 0.5
            painter.setPen(self.palette().mid().color())
            painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))
            painter.setPen(self.palette().placeholderText().color())
            box = QRectF(0, y - 20, area.left() - 6, 40)
            painter.drawText(box, _Align.AlignRight | _Align.AlignVCenter, f"{step * line:,}{suffix}")
        return step * lines * unit

    def _paint_bars(self, painter: QPainter, overview: Overview, top: float) -> None:
        ticks = [f"{datetime.fromtimestamp(bar.start):{_TICK_FORMATS[overview.days.step]}}" for bar in self.bars]
        every = math.ceil((self.fontMetrics().horizontalAdvance(ticks[0]) + 14) / self.column_of(0).width())
        colour, shade = self.palette().highlight().color(), self.palette().highlight().color()
        shade.setAlpha(45)
        for index, bar in enumerate(self.bars):
            box = self.column_of(index)
            if index == self._current or bar[:2] == overview.selection.hour:
                painter.fillRect(box, shade)
            if bar.value:
                gap, height = 0.12 * box.width(), max(box.height() * bar.value / top, 1.5)
                painter.fillRect(box.adjusted(gap, box.height() - height, -gap, 0), colour)
            if index % every == 0:
                painter.drawText(
                    QRectF(box.center().x() - 60, box.bottom() + 4, 120, 40), _Align.AlignHCenter, ticks[index]
                )

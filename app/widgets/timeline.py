"""A bar with a cell for each frame of a take, to scrub along and to select a range on."""

from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

HEIGHT = 34


class Timeline(QWidget):
    moved = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.cells: list[tuple[str, bool]] = []  # each frame's colour, and whether it stands out
        self.position = self._anchor = 0
        self.setAccessibleName("Frames")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    @property
    def selection(self) -> range:
        return range(min(self._anchor, self.position), max(self._anchor, self.position) + 1)

    def go_to(self, position: int, *, extending: bool = False) -> None:
        self.position = max(0, min(position, len(self.cells) - 1))
        if not extending:
            self._anchor = self.position
        self.moved.emit(self.position)
        self.update()

    def cell(self, index: int) -> QRectF:
        width = self.width() / len(self.cells)
        return QRectF(index * width, 2, width, HEIGHT - 4)

    def sizeHint(self) -> QSize:
        return QSize(200, HEIGHT)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        extending = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        self.go_to(int(event.position().x() / self.width() * len(self.cells)), extending=extending)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.cells:
            return
        with QPainter(self) as painter:
            # Those that stand out come last, so that none is hidden where frames outnumber pixels.
            for index, (colour, stands_out) in sorted(enumerate(self.cells), key=lambda item: item[1][1]):
                cell, inset = self.cell(index), 0 if stands_out else HEIGHT / 4
                cell.setWidth(max(1, cell.width() - 1))
                painter.fillRect(cell.adjusted(0, inset, 0, -inset), QColor(colour))
            painter.setPen(QPen(self.palette().text().color(), 2))
            painter.drawRect(self.cell(self.selection[0]).united(self.cell(self.selection[-1])))

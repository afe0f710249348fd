"""Turning clicks on a picture into boxes, with the segmenter."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from app.state.app_state import AppState
from teachcam.boxes import Box
from teachcam.dataset.editing.document import Document
from teachcam.dataset.editing.entry import Entry
from teachcam.labelling.segmenter import Click, Picked

LINGER_MS = 200  # a picture that is only passed is not prepared
SMALLEST_SIDE = 2  # pixels


@dataclass
class _Object:
    entry: Entry
    label: str
    clicks: list[Click] = field(default_factory=list)
    box: Box | None = None  # as it was saved

    def put(self, box: Box, document: Document) -> None:
        if self.box is not None and self.box in document.boxes:
            index = document.boxes.index(self.box)
            document.replace({index: box})
        else:
            index = len(document.boxes)
            document.add(box)
        self.box = document.boxes[index]


class ClickToBox(QObject):
    changed = Signal()
    found = Signal(object, object)  # an entry, and the change to make to its document

    def __init__(self, state: AppState, parent: QWidget, class_for_new_box: Callable[[], str]) -> None:
        super().__init__(parent)
        self._state, self._parent, self._class_for_new_box = state, parent, class_for_new_box
        self._entry: Entry | None = None
        self._object: _Object | None = None
        self._linger = QTimer(self, singleShot=True, interval=LINGER_MS)
        self._linger.timeout.connect(self._prepare)

    @property
    def clicks(self) -> list[Click]:
        """On the object that further clicks would change."""
        return self._object.clicks if self._object else []

    @property
    def advice(self) -> str:
        if self._state.segmenter.is_picking:
            return "Finding its edges…"
        return "Shift+click a part that the box lacks. Right-click a part that does not belong." if self._object else ""

    def look_at(self, entry: Entry | None, *, is_passing: bool = False) -> None:
        if entry is not self._entry:
            self._entry, self._object = entry, None
        self._linger.stop() if is_passing else self._linger.start()

    def finish_object(self) -> None:
        self._object = None

    def begin(self, click: Click) -> None:
        if (entry := self._entry) and not entry.fault and (name := self._class_for_new_box()):
            self._object = _Object(entry, name)
            self.refine(click)

    def refine(self, click: Click) -> None:
        if target := self._object:
            target.clicks = [*target.clicks, click]
            self._state.segmenter.pick(target.entry.picture, target.clicks, partial(self._picked, target))
            self.changed.emit()
        elif click.on_object:
            self.begin(click)

    def _prepare(self) -> None:
        if self._entry and not self._entry.fault and self._parent.isVisible():
            self._state.segmenter.prepare(self._entry.picture)

    def _picked(self, target: _Object, picked: Picked | None) -> None:
        x0, y0, x1, y1 = picked.xyxy if picked else (0, 0, 0, 0)
        if min(x1 - x0, y1 - y0) >= SMALLEST_SIDE:
            self.found.emit(target.entry, partial(target.put, Box(target.label, (x0, y0, x1, y1))))
        else:
            target.clicks = target.clicks[:-1]
            if target is self._object and not target.clicks:
                self._object = None
            self._state.messages.notice("No object was found there. Click again, or drag to draw its box.")
        self.changed.emit()

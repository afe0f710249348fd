"""When an object was last seen and, if the user has allowed pictures, where."""

from datetime import date, datetime

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QDialog, QLabel, QWidget

from app.state.history import HistoryFile
from app.widgets.controls import button, clock, column, confirm, label
from teachcam.dataset.class_match import class_key
from teachcam.live.history.changes import PICTURE_LIMIT_BYTES
from teachcam.live.history.queries import LastSeen

PICTURE_SIZE = QSize(240, 150)
PERMISSION = (
    "Keep a picture of where each object was last seen? It shows the camera's whole view, with anyone in it. "
    f"The pictures stay on this computer, take at most {PICTURE_LIMIT_BYTES / 1e6:g} MB, "
    "and can be deleted under History."
)


def ask_to_keep_pictures(parent: QWidget, file: HistoryFile) -> bool:
    if is_allowed := confirm(parent, "Keep pictures", PERMISSION):
        file.keep_pictures(True)
    return is_allowed


def day_name(day: date) -> str:
    near = {0: "today", 1: "yesterday"}.get((date.today() - day).days)
    return near or f"{day:%a} {day.day} {day:%b %Y}"


def sentence(seen: LastSeen | None) -> str:
    if seen is None:
        return "Not seen yet"
    moment, zones = datetime.fromtimestamp(seen.time), f", in {' and '.join(seen.zones)}" if seen.zones else ""
    when = f"{day_name(moment.date())} at {moment:%H:%M}"
    if seen.position is not None:
        return f"Last seen at {clock(seen.position)} of {seen.source}{zones} (played {when})"
    return f"{'In view now' if seen.is_in_view else f'Last seen {when}'}{zones} ({seen.source})"


class LastSeenView(QWidget):
    """It keeps itself up to date."""

    def __init__(self, file: HistoryFile, name: str, size: QSize = PICTURE_SIZE, *, asks: bool = True) -> None:
        """If it `asks`, it has a button for allowing pictures, until they are allowed."""
        super().__init__()
        self._file, self._name, self._size, self._asks = file, name, size, asks
        self._jpeg: bytes | None = None
        self._pixmap = QPixmap()
        self.line = label(role="muted")
        self.picture = button("", self._enlarge, tip="Show it larger")
        self.picture.setAccessibleName(f"Where {name} was last seen")
        self.picture.setStyleSheet("padding: 2px")
        self.allow = button("Show where…", lambda: ask_to_keep_pictures(self, file), tip="Asks to keep pictures")
        self.setLayout(layout := column(self.line, self.picture, self.allow, spacing=4))
        for each in (self.picture, self.allow):
            layout.setAlignment(each, Qt.AlignmentFlag.AlignLeft)
        file.changed.connect(self._show)
        file.ticked.connect(self._show)
        self._show()

    def _show(self) -> None:
        sightings = self._file.sightings
        seen = sightings.by_class.get(class_key(self._name))
        self.line.setText(sentence(seen))
        if (jpeg := seen.picture if seen else None) != self._jpeg:
            self._jpeg, self._pixmap = jpeg, QPixmap()
            self._pixmap.loadFromData(jpeg or b"")
            self.picture.setIcon(QIcon(self._pixmap))
            self.picture.setIconSize(self._pixmap.size().scaled(self._size, Qt.AspectRatioMode.KeepAspectRatio))
        self.picture.setVisible(not self._pixmap.isNull())
        self.allow.setVisible(self._asks and not sightings.picture_limit)

    def _enlarge(self) -> None:
        dialog, picture = QDialog(self.window()), QLabel(pixmap=self._pixmap)
        dialog.setWindowTitle(self.picture.accessibleName())
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setLayout(column(picture, label(self.line.text()), margin=12))
        dialog.open()

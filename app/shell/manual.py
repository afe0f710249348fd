"""The manual, read from the files that come with the app."""

import re
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QImage, QTextCursor
from PySide6.QtWidgets import QDialog, QListWidget, QTextBrowser, QWidget

import teachcam
from app.widgets.controls import row

_PACKAGE = Path(teachcam.__file__).parent
DOCS = _PACKAGE / "docs" if (_PACKAGE / "docs").is_dir() else _PACKAGE.parent / "docs"  # in a wheel, or in a checkout
PICTURE_WIDTH = 680


class _Browser(QTextBrowser):
    def go_to_heading(self, anchor: str) -> None:
        """Qt gives Markdown's headings no anchors, so they are known by the names that GitHub gives them."""
        block = self.document().begin()
        while block.isValid():
            name = re.sub(r"[^\w -]", "", block.text().lower()).replace(" ", "-")
            if block.blockFormat().headingLevel() and name == anchor:
                self.moveCursor(QTextCursor.MoveOperation.End)  # coming from below leaves the heading at the top
                self.setTextCursor(QTextCursor(block))
                return
            block = block.next()

    def loadResource(self, kind: int, name: QUrl | str) -> Any:
        resource = super().loadResource(kind, name)
        if not QUrl(name).path().endswith(".png") or (image := QImage.fromData(resource or b"")).isNull():
            return resource
        ratio = self.devicePixelRatioF()
        width = min(image.width(), round(PICTURE_WIDTH * ratio))
        image = image.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        image.setDevicePixelRatio(ratio)
        return image


class Manual(QDialog):
    def __init__(self, parent: QWidget, first_page: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("teachcam's manual")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(1000, 640)
        self._pages = sorted(DOCS.glob("*.md"))
        self.contents, self.browser = QListWidget(), _Browser(openExternalLinks=True)
        self.browser.document().setDocumentMargin(16)
        self.contents.setFixedWidth(220)
        self.contents.setWordWrap(True)
        self.contents.addItems([page.read_text("utf-8").partition("\n")[0].lstrip("# ") for page in self._pages])
        self.contents.currentRowChanged.connect(self._open)
        self.browser.sourceChanged.connect(self._follow_link)
        self.setLayout(row(self.contents, self.browser, margin=12))
        self.browser.setSource(QUrl.fromLocalFile(DOCS / first_page))

    def _open(self, index: int) -> None:
        if index >= 0 and self._pages[index].name != self.browser.source().fileName():
            self.browser.setSource(QUrl.fromLocalFile(self._pages[index]))

    def _follow_link(self, url: QUrl) -> None:
        names = [page.name for page in self._pages]
        self.contents.setCurrentRow(names.index(url.fileName()) if url.fileName() in names else -1)
        self.browser.go_to_heading(url.fragment())

"""The manual, read from the files that come with the app."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import QColor, QImage, QShowEvent, QTextCursor
from PySide6.QtWidgets import QDialog, QLineEdit, QListWidget, QTextBrowser, QTextEdit, QWidget

import teachcam
from app.shell.manual_search import Section, anchor_of, search, sections_of
from app.widgets.controls import action, column, row

_PACKAGE = Path(teachcam.__file__).parent
DOCS = _PACKAGE / "docs" if (_PACKAGE / "docs").is_dir() else _PACKAGE.parent / "docs"  # in a wheel, or in a checkout
PAGES = (  # in the order of the contents. The developers' further pages are reached from the last.
    *("start.md", "improving.md", "counting.md", "rules.md", "cameras.md", "datasets.md", "python.md"),
    *("troubleshooting.md", "installing.md", "window.md", "commands.md", "formats.md", "performance.md"),
    "development.md",
)
PICTURE_WIDTH = 680


class _Browser(QTextBrowser):
    def go_to_heading(self, anchor: str) -> None:
        """Qt gives Markdown's headings no anchors, so they are known by the names that GitHub gives them."""
        block = self.document().begin()
        while block.isValid():
            if block.blockFormat().headingLevel() and anchor_of(block.text()) == anchor:
                self.moveCursor(QTextCursor.MoveOperation.End)  # coming from below leaves the heading at the top
                self.setTextCursor(QTextCursor(block))
                return
            block = block.next()

    def highlight(self, words: list[str]) -> None:
        marks = []
        for word in words:
            cursor = self.document().find(word)
            while not cursor.isNull():
                mark = QTextEdit.ExtraSelection()
                mark.cursor = cursor
                mark.format.setBackground(QColor("#fde047"))
                mark.format.setForeground(QColor("black"))
                marks.append(mark)
                cursor = self.document().find(word, cursor)
        self.setExtraSelections(marks)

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
    def __init__(self, parent: QWidget, link: str) -> None:
        """`link` is a page's name, and may have a #heading."""
        super().__init__(parent)
        self.setWindowTitle("teachcam's manual")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(QSize(1000, 640).boundedTo(parent.window().size()))
        self._pages = [DOCS / name for name in PAGES]
        self.contents, self.browser = QListWidget(), _Browser(openExternalLinks=True)
        self.browser.document().setDocumentMargin(16)
        self.browser.setAccessibleName("Page")
        self.search, self.found = QLineEdit(placeholderText="Search the manual", clearButtonEnabled=True), QListWidget()
        self._sections = [section for page in self._pages for section in sections_of(page)]
        self._found: list[Section] = []
        for name, part in {"Search": self.search, "Contents": self.contents, "Found": self.found}.items():
            part.setAccessibleName(name)
            part.setFixedWidth(240)
        for part in (self.contents, self.found):
            part.setWordWrap(True)
            part.setSpacing(2)
            part.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.found.hide()
        self.search.textChanged.connect(self._search)
        self.search.returnPressed.connect(self._next_found)
        self.found.currentRowChanged.connect(self._open_found)
        action(self, "Search", "Ctrl+F", self.search.setFocus)
        self.contents.addItems(list({section.page: section.page_title for section in self._sections}.values()))
        self.contents.currentRowChanged.connect(self._open)
        self.browser.sourceChanged.connect(self._follow_link)
        self.setLayout(row(column(self.search, self.contents, self.found), self.browser, margin=12))
        self._first = QUrl.fromLocalFile(self._pages[0]).resolved(QUrl(link))

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self.browser.source().isEmpty():  # only now has the page its width, which a heading's place depends on
            self.browser.setSource(self._first)

    def _open(self, index: int) -> None:
        if index >= 0 and self._pages[index].name != self.browser.source().fileName():
            self.browser.setSource(QUrl.fromLocalFile(self._pages[index]))

    def _follow_link(self, url: QUrl) -> None:
        names = [page.name for page in self._pages]
        self.contents.setCurrentRow(names.index(url.fileName()) if url.fileName() in names else -1)
        self.browser.go_to_heading(url.fragment())

    def _search(self, query: str) -> None:
        self._found = []  # first, as clearing the list moves its current row
        self.found.clear()
        self._found = search(self._sections, query)
        self.found.addItems([section.title for section in self._found] or ["Nothing was found."])
        self.found.setEnabled(bool(self._found))
        self.found.setVisible(bool(query.strip()))
        self.contents.setVisible(not query.strip())
        self.browser.highlight([])

    def _next_found(self) -> None:
        if self._found:
            self.found.setCurrentRow((self.found.currentRow() + 1) % len(self._found))

    def _open_found(self, index: int) -> None:
        if 0 <= index < len(self._found):
            url = QUrl.fromLocalFile(self._found[index].page)
            url.setFragment(anchor_of(self._found[index].heading))
            self.browser.setSource(url)
            words = self.search.text().split()
            self.browser.highlight(words)
            if self.browser.find(words[0]):  # in a long section it may lie below what is in view
                self.browser.moveCursor(QTextCursor.MoveOperation.StartOfWord)

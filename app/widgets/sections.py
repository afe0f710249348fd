"""A side panel in sections, of which one is open at a time."""

from functools import partial

from PySide6.QtWidgets import QFrame, QPushButton, QWidget

from app.widgets.controls import PANEL_WIDTH, Panel, button, column, set_quietly
from app.widgets.theme import icon


class Sections(QFrame):
    """The first is open at the start, and whenever another is closed."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.setFixedWidth(PANEL_WIDTH)
        self.headers: dict[QWidget, QPushButton] = {}
        self._panels: dict[QWidget, Panel] = {}
        self._column = column(spacing=0)
        self.setLayout(self._column)

    def add(self, title: str, section: QWidget) -> None:
        self.headers[section] = header = button(title, partial(self._toggle, section), "section")
        header.setCheckable(True)
        self._panels[section] = panel = Panel().fill(section)
        self._column.addWidget(header)
        self._column.addWidget(panel, 1)
        self.open(next(iter(self.headers)))

    def open(self, section: QWidget) -> None:
        for each, header in self.headers.items():
            set_quietly(header, each is section)
            header.setIcon(icon("opened" if each is section else "closed"))
            if each is not section and (focused := each.focusWidget()):
                focused.clearFocus()  # or Qt would hand it to a header, which the next Space would press
            self._panels[each].setVisible(each is section)

    def _toggle(self, section: QWidget) -> None:
        self.open(section if self._panels[section].isHidden() else next(iter(self.headers)))

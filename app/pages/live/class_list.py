"""The classes of the running models that are not among the user's objects, each with a switch and a count."""

from collections import Counter

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHeaderView, QSizePolicy, QTreeWidget, QTreeWidgetItem

from app.state.app_state import AppState
from app.widgets.controls import swatch


class ClassList(QTreeWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__(columnCount=2)
        self._live, self._messages = state.live, state.messages
        self.setAccessibleName("Classes of other models")
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.setMinimumHeight(160)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.setColumnWidth(1, 40)
        self.itemChanged.connect(self._filter)
        self.itemDoubleClicked.connect(self._show_only)
        self.setToolTip("Double-click an object to show only that one, and again to show all.")
        state.live.tuning_changed.connect(self._show_switches)

    def show_names(self, names: list[str]) -> None:
        with QSignalBlocker(self):
            self.clear()
            for name in names:
                item = QTreeWidgetItem(self, [name, "0"])
                item.setIcon(0, swatch(name, self._live.pipeline.tuning.names))
                item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.setVisible(bool(names))
        self._show_switches()

    def show_counts(self, counts: Counter[str]) -> None:
        for item in self._items():
            item.setText(1, str(counts[item.text(0)]))

    def _show_switches(self) -> None:
        with QSignalBlocker(self):
            for item in self._items():
                is_hidden = item.text(0) in self._live.pipeline.tuning.hidden
                item.setCheckState(0, Qt.CheckState.Unchecked if is_hidden else Qt.CheckState.Checked)

    def _items(self) -> list[QTreeWidgetItem]:
        return self.findItems("", Qt.MatchFlag.MatchContains)

    def _hide(self, names: set[str]) -> None:
        others = self._live.pipeline.tuning.hidden - {item.text(0) for item in self._items()}
        self._live.tune(hidden=others | names)

    def _filter(self, item: QTreeWidgetItem, column: int) -> None:
        if column == 0:
            self._hide({item.text(0) for item in self._items() if item.checkState(0) == Qt.CheckState.Unchecked})
            if item.checkState(0) == Qt.CheckState.Unchecked:
                self._messages.notice(f'While "{item.text(0)}" is hidden, it is not counted, and starts no clips.')

    def _show_only(self, item: QTreeWidgetItem) -> None:
        names, hidden = {each.text(0) for each in self._items()}, self._live.pipeline.tuning.hidden
        others = names - {item.text(0)}
        self._hide(set() if hidden & names == others else others)

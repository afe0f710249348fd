"""The objects that the live view looks for, and the ways to teach it more."""

from collections import Counter

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHeaderView, QSizePolicy, QTreeWidget, QTreeWidgetItem, QWidget

from app.pages.live.model_picker import ModelPicker
from app.state.app_state import AppState
from app.widgets.controls import button, check_box, column, set_quietly, swatch
from app.widgets.teach_banner import TEACH


class MyObjects(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        live, dataset = state.live, state.dataset
        self._live, self._dataset, self._messages = live, dataset, state.messages
        self.picker = ModelPicker(state)
        self.teach = button(TEACH, lambda: dataset.page_wanted.emit("teach"), "primary")
        self.classes = QTreeWidget(columnCount=2)
        self.classes.setAccessibleName("My objects")
        self.classes.setHeaderHidden(True)
        self.classes.setRootIsDecorated(False)
        self.classes.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.classes.setMinimumHeight(48)
        self.classes.header().setStretchLastSection(False)
        self.classes.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.classes.setColumnWidth(1, 40)
        self.classes.itemChanged.connect(self._filter_classes)
        self.classes.itemDoubleClicked.connect(self._show_only)
        self.classes.setToolTip("Double-click an object to show only that one, and again to show all.")
        self.wrong = button("This was wrong (X)", dataset.send_wrong_frame, tip="Send this frame to the dataset")
        self.collect = check_box("Collect uncertain frames", False, dataset.collect_unsure)
        layout = column(self.classes, self.teach, self.picker, self.wrong, self.collect)
        layout.setStretchFactor(self.classes, 1)
        self.setLayout(layout)
        live.model_changed.connect(self._show_model)
        live.tuning_changed.connect(self._show_tuning)
        live.ticked.connect(self._tick)
        self._show_model()

    def _show_model(self) -> None:
        tuning = self._live.pipeline.tuning
        with QSignalBlocker(self.classes):
            self.classes.clear()
            for name in tuning.names:
                item = QTreeWidgetItem(self.classes, [name, "0"])
                item.setIcon(0, swatch(name, tuning.names))
                item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._show_tuning()

    def _show_tuning(self) -> None:
        tuning = self._live.pipeline.tuning
        with QSignalBlocker(self.classes):
            for item in self._class_items():
                is_hidden = item.text(0) in tuning.hidden
                item.setCheckState(0, Qt.CheckState.Unchecked if is_hidden else Qt.CheckState.Checked)

    def _class_items(self) -> list[QTreeWidgetItem]:
        return self.classes.findItems("", Qt.MatchFlag.MatchContains)

    def _filter_classes(self, item: QTreeWidgetItem, column: int) -> None:
        if column == 0:
            hidden = (item.text(0) for item in self._class_items() if item.checkState(0) == Qt.CheckState.Unchecked)
            self._live.tune(hidden=frozenset(hidden))
            if item.checkState(0) == Qt.CheckState.Unchecked:
                self._messages.notice(f'While "{item.text(0)}" is hidden, it is not counted, and starts no clips.')

    def _show_only(self, item: QTreeWidgetItem) -> None:
        tuning = self._live.pipeline.tuning
        others = frozenset(tuning.names) - {item.text(0)}
        self._live.tune(hidden=frozenset() if tuning.hidden == others else others)

    def _tick(self) -> None:
        counts = Counter(self._live.result.boxes.labels if self._live.result else [])
        for item in self._class_items():
            item.setText(1, str(counts[item.text(0)]))
        set_quietly(self.collect, self._dataset.unsure_frames is not None)

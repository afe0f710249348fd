"""The Live page's controls."""

from collections import Counter
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QFileDialog, QHeaderView, QTreeWidget, QTreeWidgetItem

from app.pages.live.clip_list import ClipList
from app.state.app_state import AppState
from app.widgets.controls import Panel, PercentSlider, button, check_box, label, row, set_quietly, swatch
from app.widgets.source_picker import SourcePicker
from teachcam.dataset.class_match import class_key

MAX_CLASS_ROWS = 6


class LivePanel(Panel):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        live, dataset = state.live, state.dataset
        self._live, self._dataset = state.live, state.dataset
        self._messages = state.messages
        settings = state.settings
        self.source_picker = SourcePicker(live, state.messages)
        self.models, self.trigger_class = QComboBox(), QComboBox()
        for box in (self.models, self.trigger_class):
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.models.setAccessibleName("Model")
        self.models.activated.connect(self._choose_model)
        self.confidence = PercentSlider("Confidence", lambda value: live.tune(conf=value))
        self.overlap = PercentSlider("Overlap allowed (NMS)", lambda value: live.tune(iou=value))
        self.classes = QTreeWidget(columnCount=2)
        self.classes.setHeaderHidden(True)
        self.classes.setRootIsDecorated(False)
        self.classes.header().setStretchLastSection(False)
        self.classes.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.classes.setColumnWidth(1, 40)
        self.classes.itemChanged.connect(self._filter_classes)
        self.mirror = check_box("Mirror", False, lambda on: live.tune(mirror=on))
        self.track = check_box("Steady boxes", False, lambda on: live.tune(track=on))
        self.annotate = check_box("Draw boxes", settings.annotate, lambda on: setattr(settings, "annotate", on))
        self.log = check_box("Log as JSON", settings.log, lambda on: setattr(settings, "log", on))
        self.trigger = check_box("Record when this class appears:", False, lambda _: self._watch())
        self.trigger_class.activated.connect(self._watch)
        self.clips_button = button("Clips…", lambda: ClipList(self).show())
        self.wrong = button("This was wrong (X)", dataset.send_wrong_frame, tip="Send this frame to the dataset")
        self.collect = check_box("Collect uncertain frames", False, dataset.collect_unsure)
        self.fill(
            label("Source", "heading"),
            self.source_picker,
            row(self.mirror, self.track),
            label("Model", "heading"),
            self.models,
            self.confidence,
            self.overlap,
            self.classes,
            label("Recording", "heading"),
            row(self.annotate, self.log),
            self.trigger,
            row(self.trigger_class, self.clips_button),
            label("Improve the model", "heading"),
            self.wrong,
            self.collect,
            None,
        )
        live.model_changed.connect(self._show_model)
        live.tuning_changed.connect(self._show_tuning)
        live.ticked.connect(self._tick)
        self._show_model()

    def ask_model(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Open a model", filter="Models (*.onnx *.pt);;All files (*)")[0]:
            self._live.load_model(Path(path))

    def _choose_model(self, index: int) -> None:
        choice = self.models.itemData(index)
        self.models.setCurrentIndex(0)
        if choice:
            choice()

    def _show_model(self) -> None:
        live, bundled = self._live, "Rubik's cubes (bundled)"
        self.models.clear()
        self.models.addItem(f"{live.model.absolute().parent.name}/{live.model.name}" if live.model else bundled)
        if live.model:
            self.models.addItem(bundled, lambda: live.load_model(None))
        self.models.addItem("Open a model…", self.ask_model)

        tuning = live.pipeline.tuning
        names = tuning.detector.info.names
        self.overlap.setEnabled(not tuning.detector.info.output_as_rows)
        with QSignalBlocker(self.classes):
            self.classes.clear()
            for class_id, name in enumerate(names):
                item = QTreeWidgetItem(self.classes, [name, "0"])
                item.setIcon(0, swatch(class_id))
                item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
                item.setCheckState(0, Qt.CheckState.Unchecked if name in tuning.hidden else Qt.CheckState.Checked)
        self.classes.setFixedHeight(min(len(names), MAX_CLASS_ROWS) * self.classes.sizeHintForRow(0) + 8)

        watched = self.trigger_class.currentText()
        self.trigger_class.clear()
        self.trigger_class.addItems(["Any class", *names])
        self.trigger_class.setCurrentText(next((name for name in names if class_key(name) == class_key(watched)), ""))
        if self.trigger.isChecked() and class_key(self.trigger_class.currentText()) != class_key(watched):
            self.trigger.setChecked(False)
            self._messages.problem(f'No more clips are being saved, as this model does not know "{watched}".')
        self._show_tuning()

    def _show_tuning(self) -> None:
        tuning = self._live.pipeline.tuning
        self.confidence.show_value(tuning.conf)
        self.overlap.show_value(tuning.iou)
        set_quietly(self.mirror, tuning.mirror)
        set_quietly(self.track, tuning.track)

    def _class_items(self) -> list[QTreeWidgetItem]:
        return self.classes.findItems("", Qt.MatchFlag.MatchContains)

    def _filter_classes(self, item: QTreeWidgetItem, column: int) -> None:
        if column == 0:
            hidden = (item.text(0) for item in self._class_items() if item.checkState(0) == Qt.CheckState.Unchecked)
            self._live.tune(hidden=frozenset(hidden))
            if self.trigger.isChecked() and item.checkState(0) == Qt.CheckState.Unchecked:
                self._messages.notice(f'While "{item.text(0)}" is hidden, it starts no clips.')

    def _watch(self) -> None:
        classes = frozenset([self.trigger_class.currentText()] if self.trigger_class.currentIndex() else [])
        self._live.recording.watch_for(classes if self.trigger.isChecked() else None)

    def _tick(self) -> None:
        live, recording = self._live, self._live.recording
        counts = Counter(live.result.boxes.labels if live.result else [])
        for item in self._class_items():
            item.setText(1, str(counts[item.text(0)]))
        set_quietly(self.trigger, recording.clips is not None)
        set_quietly(self.collect, self._dataset.unsure_frames is not None)
        for option in (self.annotate, self.log):
            option.setEnabled(recording.recorder is None and recording.clips is None)
        self.clips_button.setText(f"Clips ({recording.clips_saved} new)…" if recording.clips_saved else "Clips…")

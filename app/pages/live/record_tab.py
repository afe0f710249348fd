"""How recordings are made, and what starts a clip."""

from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QDialog, QDoubleSpinBox, QListWidget, QListWidgetItem, QWidget

from app.state.app_state import AppState
from app.state.settings import MAX_CLIP_LIMIT_GB
from app.widgets.controls import button, check_box, column, combo_box, confirm, label, open_in_desktop, row, set_quietly
from teachcam.dataset.class_match import class_key
from teachcam.live.events import NEEDED_REGIONS
from teachcam.live.outputs.clip_space import GB, RESERVE_BYTES, RESERVE_SHARE
from teachcam.live.outputs.snapshots import clips_folder, list_clips
from teachcam.live.sources.demo import Demo

FIRST_LIMIT_GB = 10
RESERVE = f"Clips pause to leave {RESERVE_BYTES / GB:g} GB free, or {RESERVE_SHARE:.0%} of a small disk."
OCCASIONS = {  # with the event that each stands for
    "is in view": "",
    "appears": "appear",
    "disappears": "disappear",
    "enters a zone": "enter",
    "leaves a zone": "exit",
    "crosses a line": "cross",
}


class ClipList(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Clips")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(760, 480)
        self.clips = QListWidget()
        self.clips.setAccessibleName("Clips")
        self.clips.setViewMode(QListWidget.ViewMode.IconMode)
        self.clips.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.clips.setMovement(QListWidget.Movement.Static)
        self.clips.setIconSize(QSize(224, 126))
        self.clips.setSpacing(6)
        for path in list_clips(clips_folder()):
            item = QListWidgetItem(QIcon(str(path.with_suffix(".jpg"))), path.stem, self.clips)
            item.setData(Qt.ItemDataRole.UserRole, str(path))
        self.clips.itemActivated.connect(lambda item: open_in_desktop(Path(item.data(Qt.ItemDataRole.UserRole))))
        hint = "Double-click a clip to play it." if self.clips.count() else "No clips have been saved yet."
        folder = button("Show folder", lambda: open_in_desktop(clips_folder()))
        self.setLayout(column(self.clips, row(label(hint, "muted", wrap=False), None, folder), margin=12))


class RecordTab(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        live, settings = state.live, state.settings
        self._live, self._messages, self._settings = live, state.messages, settings
        self.annotate = check_box("Draw boxes", settings.annotate, lambda on: setattr(settings, "annotate", on))
        self.log = check_box("Log as JSON", settings.log, lambda on: setattr(settings, "log", on))
        self.trigger = check_box("Save a clip when:", False, lambda _: self._choose())
        self.trigger_class, self.occasion = combo_box("Object"), combo_box("Event")
        for title, kind in OCCASIONS.items():
            self.occasion.addItem(title, kind)
        self.occasion.setCurrentIndex(max(0, self.occasion.findData(settings.clip_event)))
        for box in (self.trigger_class, self.occasion):
            box.activated.connect(self._choose)
        self.clips_button = button("Clips…", lambda: ClipList(self).show())
        self.has_limit = check_box("Keep at most", bool(settings.clip_limit_gb), lambda _: self._set_limit())
        self.has_limit.setToolTip("Delete the oldest clips beyond this size. Those that you have renamed stay.")
        self.limit = QDoubleSpinBox(minimum=0.1, maximum=MAX_CLIP_LIMIT_GB, decimals=1, suffix=" GB")
        self.limit.setAccessibleName("Size of all clips")
        self.limit.setValue(settings.clip_limit_gb or FIRST_LIMIT_GB)
        self.limit.editingFinished.connect(self._set_limit)  # 1, on the way to 100, must delete nothing
        self.limit.valueChanged.connect(self._raise_limit)
        clips = label("Clips", "heading"), self.trigger, self.trigger_class, self.occasion
        space = row(self.has_limit, self.limit), label(RESERVE, "muted")
        self.setLayout(column(row(self.annotate, self.log), *clips, *space, self.clips_button, None))
        live.model_changed.connect(self._show_classes)
        live.source_changed.connect(self._resume)
        live.ticked.connect(self._tick)
        self._show_classes()

    def _show_classes(self) -> None:
        self.trigger_class.clear()
        self.trigger_class.addItem("Any object", "")
        for name in self._live.pipeline.tuning.names:
            self.trigger_class.addItem(name, class_key(name))
        self.trigger_class.setCurrentIndex(max(0, self._index_of_class()))
        self._resume()

    def _index_of_class(self) -> int:
        return self.trigger_class.findData(class_key(self._settings.clip_class))

    def _choose(self) -> None:
        settings = self._settings
        settings.saves_clips, settings.clip_event = self.trigger.isChecked(), self.occasion.currentData()
        settings.clip_class = self.trigger_class.currentText() if self.trigger_class.currentIndex() else ""
        self._watch()
        needed = NEEDED_REGIONS.get(settings.clip_event)
        if settings.saves_clips and needed and needed not in (region.kind for region in self._live.regions.all):
            self._messages.problem(f"No clip will start until you draw a {needed}, under Count.")

    def _resume(self) -> None:
        """The user's choice lasts, and rests while it cannot be met, or would fill the disk with the stand-in demo."""
        if not self._settings.saves_clips:
            return
        source, is_known = self._live.pipeline.source, self._index_of_class() >= 0
        if not is_known:
            self._messages.problem(
                f'No clips are being saved, as this model does not know "{self._settings.clip_class}".'
            )
        is_due = is_known and not (isinstance(source, Demo) and source.because_no_camera)
        if is_due != (self._live.recording.clips is not None):
            set_quietly(self.trigger, is_due)
            self._watch()

    def _raise_limit(self, size: float) -> None:
        if 0 < self._settings.clip_limit_gb < size:
            self._set_limit()

    def _set_limit(self) -> None:
        before, wanted = self._settings.clip_limit_gb, self.limit.value() if self.has_limit.isChecked() else 0.0
        if wanted == before:
            return
        self._settings.clip_limit_gb = wanted  # already, as the question ends the editing once more
        question = f"Delete the oldest clips, those already saved too, whenever all take more than {wanted:g} GB?"
        if wanted and not 0 < before < wanted and not confirm(self, "Limit the clips", question):
            self._settings.clip_limit_gb = before
            self.limit.setValue(before or wanted)
            set_quietly(self.has_limit, bool(before))
        elif self.trigger.isChecked():
            self._watch()

    def _watch(self) -> None:
        classes = frozenset([self.trigger_class.currentText()] if self.trigger_class.currentIndex() else [])
        kind = self.occasion.currentData()
        kinds, limit_gb = frozenset([kind] if kind else []), self._settings.clip_limit_gb
        self._live.recording.watch_for(classes if self.trigger.isChecked() else None, kinds, limit_gb)

    def _tick(self) -> None:
        recording = self._live.recording
        set_quietly(self.trigger, recording.clips is not None)
        for option in (self.annotate, self.log):
            option.setEnabled(recording.recorder is None and recording.clips is None)
        self.clips_button.setText(f"Clips ({recording.clips_saved} new)…" if recording.clips_saved else "Clips…")

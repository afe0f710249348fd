"""How recordings are made, and what starts a clip."""

from PySide6.QtWidgets import QWidget

from app.pages.live.clip_list import ClipList
from app.state.app_state import AppState
from app.widgets.controls import button, check_box, column, combo_box, label, row, set_quietly
from teachcam.dataset.class_match import class_key
from teachcam.live.events import NEEDED_REGIONS

OCCASIONS = {  # with the event that each stands for
    "is in view": "",
    "appears": "appear",
    "disappears": "disappear",
    "enters a zone": "enter",
    "leaves a zone": "exit",
    "crosses a line": "cross",
}


class RecordTab(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        live, settings = state.live, state.settings
        self._live, self._messages = live, state.messages
        self.annotate = check_box("Draw boxes", settings.annotate, lambda on: setattr(settings, "annotate", on))
        self.log = check_box("Log as JSON", settings.log, lambda on: setattr(settings, "log", on))
        self.trigger = check_box("Save a clip when:", False, lambda _: self._watch())
        self.trigger_class, self.occasion = combo_box("Class"), combo_box("Event")
        self.occasion.addItems(list(OCCASIONS))
        for box in (self.trigger_class, self.occasion):
            box.activated.connect(self._watch)
        self.clips_button = button("Clips…", lambda: ClipList(self).show())
        clips = label("Clips", "heading"), self.trigger, self.trigger_class, self.occasion, self.clips_button
        self.setLayout(column(row(self.annotate, self.log), *clips, None))
        live.model_changed.connect(self._show_classes)
        live.ticked.connect(self._tick)
        self._show_classes()

    def _show_classes(self) -> None:
        names, watched = self._live.pipeline.tuning.names, self.trigger_class.currentText()
        self.trigger_class.clear()
        self.trigger_class.addItems(["Any class", *names])
        self.trigger_class.setCurrentText(next((name for name in names if class_key(name) == class_key(watched)), ""))
        if self.trigger.isChecked() and class_key(self.trigger_class.currentText()) != class_key(watched):
            self.trigger.setChecked(False)
            self._messages.problem(f'No more clips are being saved, as this model does not know "{watched}".')

    def _watch(self) -> None:
        classes = frozenset([self.trigger_class.currentText()] if self.trigger_class.currentIndex() else [])
        kind = OCCASIONS[self.occasion.currentText()]
        self._live.recording.watch_for(classes if self.trigger.isChecked() else None, frozenset([kind] if kind else []))
        needed = NEEDED_REGIONS.get(kind)
        if self.trigger.isChecked() and needed and needed not in (region.kind for region in self._live.regions.all):
            self._messages.problem(f"No clip will start until you draw a {needed}, on the Count tab.")

    def _tick(self) -> None:
        recording = self._live.recording
        set_quietly(self.trigger, recording.clips is not None)
        for option in (self.annotate, self.log):
            option.setEnabled(recording.recorder is None and recording.clips is None)
        self.clips_button.setText(f"Clips ({recording.clips_saved} new)…" if recording.clips_saved else "Clips…")

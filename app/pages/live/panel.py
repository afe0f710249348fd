"""The Live page's controls."""

from PySide6.QtWidgets import QTabWidget

from app.pages.live.count_tab import CountTab
from app.pages.live.model_tab import ModelTab
from app.pages.live.record_tab import RecordTab
from app.pages.live.send_tab import SendTab
from app.state.app_state import AppState
from app.widgets.controls import Panel, button, check_box, label, row, set_quietly
from app.widgets.region_editor import RegionEditor
from app.widgets.source_picker import SourcePicker
from app.widgets.teach_banner import TEACH


class LivePanel(Panel):
    def __init__(self, state: AppState, region_editor: RegionEditor) -> None:
        super().__init__()
        live = self._live = state.live
        self.source_picker = SourcePicker(live, state.streams)
        self.mirror = check_box("Mirror", False, lambda on: live.tune(mirror=on))
        self.track = check_box("Steady boxes", False, lambda on: live.tune(track=on))
        self.model, self.count = ModelTab(state), CountTab(state, region_editor)
        self.record, self.send = RecordTab(state), SendTab(state)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.tabBar().setExpanding(True)
        for title, tab in {"Model": self.model, "Count": self.count, "Record": self.record, "Send": self.send}.items():
            tab.setContentsMargins(0, 8, 0, 0)
            self.tabs.addTab(tab, title)
        self.teach = button(TEACH, lambda: state.dataset.page_wanted.emit("teach"), "primary")
        self.fill(self.teach, label("Source", "heading"), self.source_picker, row(self.mirror, self.track), self.tabs)
        live.tuning_changed.connect(self._show_tuning)
        self._show_tuning()

    def _show_tuning(self) -> None:
        set_quietly(self.mirror, self._live.pipeline.tuning.mirror)
        set_quietly(self.track, self._live.pipeline.tuning.track)

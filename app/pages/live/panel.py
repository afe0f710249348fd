"""The panel beside the live picture."""

from app.pages.live.count_tab import CountTab
from app.pages.live.details import Details
from app.pages.live.models import Models
from app.pages.live.my_objects import MyObjects
from app.pages.live.record_tab import RecordTab
from app.pages.live.send_tab import SendTab
from app.state.app_state import AppState
from app.widgets.region_editor import RegionEditor
from app.widgets.sections import Sections


class LivePanel(Sections):
    def __init__(self, state: AppState, region_editor: RegionEditor) -> None:
        super().__init__()
        self.objects, self.models, self.details = MyObjects(state), Models(state), Details(state.live)
        self.count, self.record, self.send = CountTab(state, region_editor), RecordTab(state), SendTab(state)
        self.add("My objects", self.objects)
        self.add("Count", self.count)
        self.add("Record", self.record)
        self.add("Send", self.send)
        self.add("Models", self.models)
        self.add("Details", self.details)

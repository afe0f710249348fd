"""The first step: the object's name."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit

from app.pages.teach.guide import Guide, StepView
from app.state.app_state import AppState
from app.widgets.controls import Panel, button, label, row
from app.widgets.live_view import LiveView
from app.widgets.source_picker import SourcePicker
from teachcam.teaching.collection import card_named
from teachcam.teaching.refining import listed

PITCH = "Click it once, and it is found seconds later. Then turn it for 20 seconds, so that it learns the other sides."
PRIVACY = "All stays on this machine. The model keeps small photos of the object and its surroundings."


class NameStep(StepView):
    title = "Name it"

    def __init__(self, state: AppState, guide: Guide) -> None:
        super().__init__()
        self._state, self._guide = state, guide
        self.names = QLineEdit(placeholderText="mug, or several: mug, keys")
        self.names.setAccessibleName("Names")
        self.known = label()
        self.next = button("Next (Enter)", lambda: guide.begin(self._typed_names()), "primary")
        self.names.returnPressed.connect(self.next.click)
        self.names.textChanged.connect(self._refresh)
        panel = Panel().fill(
            *(label("What is it called?", "title"), label(PITCH, "muted"), self.names, self.known),
            *(label("Source", "heading"), SourcePicker(state.live, state.streams)),
            *(None, label(PRIVACY, "muted"), self.next),
        )
        self.setLayout(row(LiveView(state.live, with_boxes=False), panel, spacing=0))
        self._refresh()

    def begin(self) -> None:
        self.names.clear()

    def showEvent(self, event: QShowEvent) -> None:
        self.names.setFocus()
        self._guide.play()
        self._state.segmenter.warm_up()  # while the name is typed

    def _refresh(self) -> None:
        names = self._typed_names()
        known = [card.name for name in names if (card := card_named(self._state.objects.cards, name))]
        self.known.setText(f"You have {listed(known)} already, so this shows it more." if known else "")
        self.known.setVisible(bool(known))
        self.next.setEnabled(bool(names))

    def _typed_names(self) -> list[str]:
        return [name.strip() for name in self.names.text().split(",") if name.strip()]

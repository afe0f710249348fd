"""The objects that the live view looks for, and the ways to teach it more."""

from collections import Counter
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from app.pages.live.cards import ObjectCard
from app.pages.live.class_list import ClassList
from app.pages.live.model_picker import model_title
from app.pages.live.object_actions import ObjectActions
from app.state.app_state import AppState
from app.widgets.controls import button, column, frame, label, row, scroll_to, tab_in_order
from app.widgets.teach_banner import TEACH
from teachcam.teaching.collection import Change

CORRECT = "Is a box wrong, or an object missed? Click it in the picture."


class MyObjects(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        live = state.live
        self._state, self._live, self._objects = state, live, state.objects
        self.commands = commands = ObjectActions(state, self)
        self.cards: dict[str, ObjectCard] = {}
        self.teach = button(TEACH, lambda: state.dataset.page_wanted.emit("teach"), "primary")
        self.open = button("Open a file…", commands.ask_file, tip="Add the objects of a friend's file, or of any model")
        self.save = button("Save all…", commands.save_all, tip="As one model file")
        self._cards = column(spacing=7)
        self._own = frame("own", column(label(CORRECT, "muted"), self._cards, row(self.open, self.save), spacing=7))
        self.other = label()
        self.back = button("Back to my objects", lambda: live.load_model(None))
        self.adopt = button("Add its objects to mine", lambda: commands.add(live.model_file))
        self._foreign = frame("foreign", column(self.other, self.back, self.adopt, spacing=7))
        self.classes = ClassList(state)
        self.setLayout(layout := column(self.teach, self._own, self._foreign, self.classes, None))
        layout.setStretchFactor(self.classes, 1)
        live.model_changed.connect(self._show_objects)
        state.objects.changed.connect(self._show_objects)
        state.objects.told.connect(self._follow_news)
        state.improving.changed.connect(self._show_waits)
        live.tuning_changed.connect(self._show_switches)
        live.ticked.connect(self._tick)
        self._shown: object = None
        self._show_objects()

    def _show_objects(self) -> None:
        tuning, are_live = self._live.pipeline.tuning, self._objects.are_live
        if (shown := (self._objects.cards, tuning.detectors, model_title(self._live.model))) == self._shown:
            return
        self._shown, cards = shown, self._objects.cards if are_live else ()
        for name in self.cards.keys() - {card.name for card in cards}:
            (gone := self.cards.pop(name)).hide()
            gone.deleteLater()
        known = {each.name: each for each in tuning.detector.objects}
        for place, card in enumerate(cards):
            if card.name not in self.cards:
                self.cards[card.name] = ObjectCard(self._state, self.commands, card)
                self.cards[card.name].chosen.connect(partial(self._open_card, card.name))
            self._cards.insertWidget(place, self.cards[card.name])
            self.cards[card.name].show_card(card, known.get(card.name))
        if cards and not any(card.is_open for card in self.cards.values()):
            self._open_card(cards[-1].name)
        self._own.setVisible(are_live)
        self._foreign.setVisible(not are_live)
        self.other.setText(f"Another model is running: {model_title(self._live.model)}")
        self.classes.show_names([name for name in tuning.names if name not in self.cards])
        tab_in_order(self)

    def _open_card(self, name: str) -> None:
        for each, card in self.cards.items():
            card.set_open(each == name)

    def _follow_news(self, change: Change) -> None:
        if change.names and (card := self.cards.get(change.names[0])):
            self._open_card(change.names[0])
            QTimer.singleShot(0, card, partial(scroll_to, card))  # once it has been laid out

    def _show_waits(self) -> None:
        for card in self.cards.values():
            card.show_wait()

    def _show_switches(self) -> None:
        for card in self.cards.values():
            card.show_switch()

    def _tick(self) -> None:
        counts = Counter(self._live.result.boxes.labels if self._live.result else [])
        for name, card in self.cards.items():
            card.show_count(counts[name])
        self.classes.show_counts(counts)

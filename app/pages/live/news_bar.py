"""Above the live picture: what the user's objects are learning or have learned, with the buttons that follow."""

from PySide6.QtWidgets import QFrame

from app.pages.live.correcting import Correcting
from app.pages.live.object_actions import ObjectActions
from app.state.app_state import AppState
from app.widgets.controls import button, column, label, row
from teachcam.teaching.collection import Change, card_named

_NO_NEWS = Change("")


class NewsBar(QFrame):
    def __init__(self, state: AppState, actions: ObjectActions, correcting: Correcting) -> None:
        super().__init__()
        self.setObjectName("bar")
        self._objects, self._correcting, self._change = state.objects, correcting, _NO_NEWS
        self._live = state.live
        self.text = label()
        self.carry_on = button("Carry on", self._carry_on, "primary", tip="Space")
        self.keep = button("All is right: keep this picture", correcting.keep_picture, tip="For longer training")
        self.undo = button("Undo", lambda: actions.undo(self._change), tip="Ctrl+Z")
        self.use_anyway = button("Use it anyway", lambda: actions.use_anyway(self._change))
        self.show_more = button("Show it more", lambda: actions.show_more(self._change.names[0]))
        self.improve = button("Improve…", lambda: actions.improve(self._change.names[0]))
        self.dismiss = button("Close", lambda: self._tell(_NO_NEWS))
        offers = self.carry_on, self.keep, self.undo, self.use_anyway, self.show_more, self.improve
        self.setLayout(column(self.text, row(*offers, None, self.dismiss, spacing=6), margin=10, spacing=6))
        state.objects.told.connect(self._tell)
        state.objects.changed.connect(self._refresh)
        state.live.ticked.connect(self._refresh)
        self._refresh()

    def undo_if_offered(self) -> None:
        if self.undo.isVisible():
            self.undo.click()

    def _carry_on(self) -> None:
        self._live.pipeline.paused = False

    def _tell(self, change: Change) -> None:
        self._change = change
        self._refresh()

    def _refresh(self) -> None:
        change, doing = self._change, self._objects.doing or self._objects.awaited
        is_news = not doing and self._objects.are_live
        is_still = is_news and self._correcting.is_on_corrected_picture
        has_card = is_news and bool(change.names and card_named(self._objects.cards, change.names[0]))
        self.text.setText(doing or change.news)
        self.carry_on.setVisible(is_still)
        self.keep.setVisible(is_still and bool(change.files) and not (change.needs_take or change.is_held_back))
        self.undo.setVisible(is_news and bool(change.files) and not change.is_held_back)
        self.use_anyway.setVisible(is_news and change.is_held_back)
        self.show_more.setVisible(has_card and (change.needs_take or not is_still))
        self.improve.setVisible(has_card and bool(change.files) and not is_still)
        self.dismiss.setEnabled(not doing)
        self.setVisible(bool(doing or (change.news and is_news)))

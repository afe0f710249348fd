"""Checking a take as whole frames: only there can a missing box be seen."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from app.state.app_state import AppState
from app.widgets.class_picker import ClassPicker
from app.widgets.controls import Panel, action, button, confirm, label, progress_bar, row
from app.widgets.take_player import TakePlayer
from teachcam.dataset.editing import bulk
from teachcam.dataset.editing.document import Document
from teachcam.dataset.editing.entry import Entry
from teachcam.dataset.editing.workspace import Workspace
from teachcam.errors import UserError
from teachcam.labelling.checking import Standing, TakeCheck

COLOURS = {
    Standing.WHOLE: "#047857",
    Standing.BACKGROUND: "#1d4ed8",
    Standing.DOUBTFUL: "#b45309",
    Standing.WRONG: "#b42318",
}
CAPTIONS = {
    Standing.WHOLE: "Every visible object should have a box.",
    Standing.BACKGROUND: "Background. No object may be visible here.",
    Standing.DOUBTFUL: "Flagged, so it will be left out. {doubt}",
    Standing.WRONG: "Marked as wrong, so it will be left out.",
}
LEFT_OUT = (Standing.DOUBTFUL, Standing.WRONG)
ADVICE = """Watch for an object with no box, or a box on the wrong thing.

Click an object that was missed, and carry it. Or mark the frame as wrong, which leaves it out.

Shift+click the bar to select a range."""


class TakeCheckView(QWidget):
    accepted = Signal(object)  # the TakeCheck, which whoever handles this must save

    def __init__(self, state: AppState, accept_text: str) -> None:
        super().__init__()
        self._dataset, self._carrying, self._segmenter = state.dataset, state.carrying, state.segmenter
        self._messages, self._check = state.messages, TakeCheck([])
        self.classes = ClassPicker()
        self.player = TakePlayer(state, self.classes.currentText)
        self.classes.serve(self.player.editor)
        self.summary, self.progress = label(), progress_bar("Carrying", 100)
        self.stop = button("Stop carrying", state.carrying.stop)
        self.carry = button("Carry the boxes (P)", self._carry)
        self.mark = button("", self._toggle_wrong)
        self.complete = button("Nothing is missing here (C)", self._complete, tip="Makes the selected frames complete")
        self.next_flagged = button("Next flagged frame (N)", self._next_flagged)
        self.accept = button(accept_text, lambda: self.accepted.emit(self._check), "primary")
        panel = Panel().fill(
            *(label("Check the take", "title"), label(ADVICE, "muted"), label("A click labels", "heading")),
            *(self.classes, self.carry, self.mark, self.complete, self.next_flagged, None),
            *(self.summary, self.progress, self.stop, self.accept),
        )
        self.setLayout(row(self.player, panel, spacing=0))
        for control, key in ((self.carry, "P"), (self.mark, "X"), (self.complete, "C"), (self.next_flagged, "N")):
            action(self, key, key, control.click)
        self.player.editor.edited.connect(lambda: self._save(self._check.note_edit))
        self._carrying.progressed.connect(self._show_progress)
        self._carrying.ended.connect(self._carried)
        self._dataset.changed.connect(self._reload)

    def show_check(self, check: TakeCheck) -> None:
        self.player.pause()
        self._check, self.player.frames = check, check.frames
        self.classes.offer(self._dataset.open_workspace.classes)
        self._play()

    def _play(self) -> None:
        self._refresh()
        self.player.timeline.go_to(0)
        self.player.editor.canvas.setFocus()
        if len(self.player.frames) > 1 and self.isVisible() and not self._carrying.is_running:
            self.player.play()

    def _reload(self) -> None:
        if self.player.frames:
            self.player.frames = self._check.frames = self._dataset.open_workspace.present(self._check.frames)
            self._refresh()
            self.player.step(0)

    def _refresh(self) -> None:
        check, is_idle, selected = self._check, not self._carrying.is_running, self.player.selected
        check.refresh()
        self.player.timeline.cells = [(COLOURS[each], each in LEFT_OUT) for each in map(check.standing, check.frames)]
        self.player.timeline.update()
        if document := self.player.editor.document:
            standing = check.standing(document.entry)
            text = CAPTIONS[standing].format(doubt=check.doubts.get(document.entry))
            place = f"{self.player.timeline.position + 1} of {len(check.frames)}"
            self.player.show_caption(f"{place}. {text}", COLOURS[standing])
        self.mark.setText("Not wrong after all (X)" if check.wrong.issuperset(selected) else "Mark as wrong (X)")
        counts = check.counts
        whole, left_out = counts[Standing.WHOLE], sum(counts[standing] for standing in LEFT_OUT)
        for control in (self.player, self.carry, self.mark):
            control.setEnabled(is_idle)
        self.complete.setEnabled(is_idle and Standing.DOUBTFUL in map(check.standing, selected))
        self.next_flagged.setEnabled(is_idle and left_out > 0)
        self.accept.setEnabled(is_idle and check.can_accept and not self._segmenter.is_picking)
        for part in (self.progress, self.stop):
            part.setVisible(not is_idle)
        if is_idle:
            background = counts[Standing.BACKGROUND]
            text = f"{whole} frames are complete, {background} are background, and {left_out} are left out."
            if check.must_carry:
                text = "Carry the new box before you accept, so that the other frames get it too."
            elif whole < check.fewest:
                text += " Too few are complete: box the object in a flagged frame, and carry it."
            self.summary.setText(text)

    def _toggle_wrong(self) -> None:
        self._save(partial(self._check.toggle_wrong, entries=self.player.selected))
        self.player.show_again()

    def _save(self, change: Callable[[Workspace], None]) -> None:
        try:
            change(self._dataset.open_workspace)
        except (UserError, OSError) as error:
            self._messages.problem(error)
        self._refresh()

    def _complete(self) -> None:
        self.player.pause()
        flagged = [entry for entry in self.player.selected if self._check.standing(entry) is Standing.DOUBTFUL]
        question = f"Does every visible object have a box in all {len(flagged)} flagged frames of this range?"
        if len(self.player.selected) == 1:
            self.player.editor.edit(Document.confirm)
        elif confirm(self, "Nothing is missing", question):
            self._dataset.change_in_bulk(partial(bulk.confirm_each, self._dataset.open_workspace, flagged))

    def _next_flagged(self) -> None:
        timeline = self.player.timeline
        flagged = [index for index, (_, stands_out) in enumerate(timeline.cells) if stands_out]
        timeline.go_to(next((index for index in flagged if index > timeline.position), flagged[0]))

    def _carry(self) -> None:
        self.player.pause()
        self._carrying.start(self._dataset.open_workspace, self._check.takes_to_carry)
        self._refresh()

    def _show_progress(self, title: str, fraction: float) -> None:
        self.summary.setText(f"{title}…")
        self.progress.setValue(round(100 * fraction))

    def _carried(self, found: dict[Entry, object]) -> None:
        if found.keys().isdisjoint(self.player.frames):
            self._refresh()
        else:
            self._check.note_carried()
            self._play()

"""Checking a take as whole frames: only there can a missing box be seen."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from app.state.app_state import AppState
from app.widgets.class_picker import ClassPicker
from app.widgets.controls import Panel, action, button, confirm, label, row
from app.widgets.take_player import TakePlayer
from teachcam.dataset.editing import bulk
from teachcam.dataset.editing.document import Document
from teachcam.dataset.editing.entry import Entry, State
from teachcam.labelling.checking import boxes_by_class, doubts, takes_among

WHOLE, BACKGROUND, DOUBTFUL, WRONG = "#047857", "#1d4ed8", "#b45309", "#b42318"
ADVICE = """Watch for an object with no box, or a box on the wrong thing.

Click an object that was missed, and carry it. Or mark the frame as wrong, which leaves it out.

Shift+click the bar to select a range."""


class TakeCheck(QWidget):
    """Edits are saved at once. Frames marked as wrong are saved by whoever handles `accepted`."""

    accepted = Signal(object, object)  # the frames, and the set of those marked as wrong

    def __init__(self, state: AppState, accept_text: str, fewest: int = 0) -> None:
        """It can be accepted once `fewest` frames with an object are whole."""
        super().__init__()
        self._dataset, self._carrying, self._segmenter = state.dataset, state.carrying, state.segmenter
        self._fewest = fewest
        self._wrong: set[Entry] = set()
        self._background: list[list[Entry]] = []  # takes in which no object has been boxed
        self._doubts: dict[Entry, str] = {}
        self._known_objects: dict[Entry, int] = {}  # as of the last carrying
        self.classes = ClassPicker()
        self.player = TakePlayer(state, self.classes.currentText)
        self.classes.serve(self.player.editor)
        self.summary, self.progress = label(), QProgressBar(maximum=100, textVisible=False)
        self.stop = button("Stop carrying", state.carrying.stop)
        self.carry = button("Carry the boxes (P)", self._carry)
        self.mark = button("", self._toggle_wrong)
        self.complete = button("Nothing is missing here (C)", self._complete, tip="Makes the selected frames whole")
        self.next_flagged = button("Next flagged frame (N)", self._next_flagged)
        self.accept = button(accept_text, lambda: self.accepted.emit(self.player.frames, set(self._wrong)), "primary")
        panel = Panel().fill(
            *(label("Check the take", "title"), label(ADVICE, "muted"), label("A click labels", "heading")),
            *(self.classes, self.carry, self.mark, self.complete, self.next_flagged, None),
            *(self.summary, self.progress, self.stop, self.accept),
        )
        self.setLayout(row(self.player, panel, spacing=0))
        for control, key in ((self.carry, "P"), (self.mark, "X"), (self.complete, "C"), (self.next_flagged, "N")):
            action(self, key, key, control.click)
        self.player.editor.edited.connect(self._refresh)
        self._carrying.progressed.connect(self._show_progress)
        self._carrying.ended.connect(self._carried)
        self._dataset.changed.connect(self._reload)

    def check(self, frames: list[Entry]) -> None:
        self.player.pause()
        self.player.frames, self._wrong = frames, set()
        self._background = [take for take in takes_among(frames) if all(entry.boxes == [] for entry in take)]
        self.classes.offer(self._dataset.open_workspace.classes)
        self._count_objects()
        self._play()

    def _play(self) -> None:
        self._refresh()
        self.player.timeline.go_to(0)
        self.player.editor.canvas.setFocus()
        if len(self.player.frames) > 1 and self.isVisible() and not self._carrying.is_running:
            self.player.play()

    def _reload(self) -> None:
        if self.player.frames:
            present = set(self._dataset.open_workspace.entries)
            self.player.frames = [entry for entry in self.player.frames if entry in present]
            self._refresh()
            self.player.step(0)

    def _count_objects(self) -> None:
        self._known_objects = {
            entry: boxes_by_class(entry).total() + entry.note.boxes_missing for entry in self.player.frames
        }

    def _distrust_background(self) -> None:
        """An object that shows in one frame of a background take may show in all."""
        for take in [take for take in self._background if any(entry.boxes for entry in take)]:
            self._background.remove(take)
            self._wrong.update(entry for entry in take if not entry.boxes)

    def _refresh(self) -> None:
        self._distrust_background()
        frames, is_idle = self.player.frames, not self._carrying.is_running
        self._doubts = doubts(frames)
        colours = [self._describe(entry)[1] for entry in frames]
        self.player.timeline.cells = [(colour, colour in (DOUBTFUL, WRONG)) for colour in colours]
        self.player.timeline.update()
        if document := self.player.editor.document:
            text, colour = self._describe(document.entry)
            self.player.show_caption(f"{self.player.timeline.position + 1} of {len(frames)}. {text}", colour)
        selected = self.player.selected
        self.mark.setText("Not wrong after all (X)" if self._wrong.issuperset(selected) else "Mark as wrong (X)")
        # The frames around a newly boxed object lack it, and do not know that yet.
        must_carry = any(boxes_by_class(entry).total() > self._known_objects[entry] for entry in frames)
        whole, left_out = colours.count(WHOLE), colours.count(DOUBTFUL) + colours.count(WRONG)
        for control in (self.player, self.carry, self.mark):
            control.setEnabled(is_idle)
        self.complete.setEnabled(is_idle and any(entry in self._doubts for entry in selected))
        self.next_flagged.setEnabled(is_idle and left_out > 0)
        self.accept.setEnabled(is_idle and not (must_carry or self._segmenter.is_picking) and whole >= self._fewest)
        for part in (self.progress, self.stop):
            part.setVisible(not is_idle)
        if is_idle:
            counts = (
                f"{whole} frames are whole, {colours.count(BACKGROUND)} are background, and {left_out} are left out."
            )
            if must_carry:
                counts = "Carry the new box before you accept, so that the other frames get it too."
            elif whole < self._fewest:
                counts += f" Training needs {self._fewest} whole ones: box the object in a flagged frame, and carry it."
            self.summary.setText(counts)

    def _describe(self, entry: Entry) -> tuple[str, str]:
        if entry in self._wrong:
            return "Marked as wrong, so it will be left out.", WRONG
        if entry in self._doubts:
            return f"Flagged, so it will be left out. {self._doubts[entry]}", DOUBTFUL
        if entry.state is State.EMPTY:
            return "Background. No object may be visible here.", BACKGROUND
        return "Every visible object should have a box.", WHOLE

    def _toggle_wrong(self) -> None:
        selected = set(self.player.selected)
        self._wrong = self._wrong - selected if self._wrong >= selected else self._wrong | selected
        self._refresh()

    def _complete(self) -> None:
        self.player.pause()
        flagged = [entry for entry in self.player.selected if entry in self._doubts and entry not in self._wrong]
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
        takes = [take for take in takes_among(self.player.frames) if any(entry.boxes for entry in take)]
        self._carrying.start(self._dataset.open_workspace, takes)
        self._refresh()

    def _show_progress(self, title: str, fraction: float) -> None:
        self.summary.setText(f"{title}…")
        self.progress.setValue(round(100 * fraction))

    def _carried(self, found: dict[Entry, object]) -> None:
        if found.keys().isdisjoint(self.player.frames):
            self._refresh()
        else:
            self._count_objects()
            self._play()

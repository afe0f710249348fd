"""The Label page: the editor, its classes, and the ways to label many pictures at once."""

from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from app.pages.label.class_list import ClassList
from app.pages.label.editor import Editor
from app.pages.label.suggestion_grid import Crop, SuggestionGrid, make_crops, worth_a_glance
from app.pages.label.take_list import TakeList, ask_to_remove
from app.state.app_state import AppState
from app.widgets.controls import Panel, action, button, label, row
from teachcam import Detector
from teachcam.errors import UserError
from teachcam.labelling import bulk
from teachcam.labelling.carrying import carry_through, note_carried
from teachcam.labelling.document import Document
from teachcam.labelling.entry import Entry, State
from teachcam.labelling.footage import Carried
from teachcam.labelling.hints import states_in_words
from teachcam.labelling.segmenter import how_to_get_it
from teachcam.labelling.workspace import Workspace

KEYS = """Drag: draw a box. A, D: previous, next.
Space: this picture is complete.
Del: delete. Arrows: nudge. 1 to 9: class.
Wheel: zoom. Right button: pan."""


class LabelPage(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._live, self._dataset = state.live, state.dataset
        self._messages, self._tasks = state.messages, state.tasks
        self.classes = ClassList(state)
        self.editor = Editor(state, lambda: self.classes.current or self.classes.ask_new())
        self.position, self.counts = label(), label(role="muted")
        self.carry = button("Carry boxes through the take (P)", self._carry)
        self.suggest = button("Suggest with the live model", self._suggest)
        self.review = button("", self._review)
        self.next_unfinished = button("Next unfinished (N)", self._next_unfinished)
        self.takes = button("Takes…", self._list_takes)
        self.next = button("Next: train", lambda: self._dataset.page_wanted.emit("train"), "primary")
        panel = Panel().fill(
            self.position,
            self.counts,
            label("Classes", "heading"),
            self.classes,
            label("Draw once", "heading"),
            self.carry,
            self.suggest,
            self.review,
            row(self.next_unfinished, self.takes),
            label("Keys", "heading"),
            label(KEYS, "muted"),
            None,
            self.next,
        )
        self.setLayout(row(self.editor, panel, spacing=0))
        self.commands = [
            *self.editor.commands,
            action(self, "Carry boxes through the take", "P", self._carry),
            action(self, "Check the suggestions…", "G", self.review.click),
            action(self, "Next unfinished picture", "N", self._next_unfinished),
            action(self, "Remove this picture", "Shift+Del Shift+Backspace", self._remove_picture),
            action(self, "Remove this take…", "", lambda: ask_to_remove(self, self._dataset, self._current_take())),
            action(self, "List the takes…", "", self._list_takes),
        ]
        for number in range(1, 10):
            action(self, f"Class {number}", str(number), partial(self.classes.choose, number - 1))
        self.classes.chosen.connect(self._choose_class)
        self.classes.clicked.connect(self.editor.canvas.cancel)  # or a Del meant for the class would take a box
        self.editor.edited.connect(self._refresh)
        self._dataset.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        if self.editor.filmstrip.entries != self._workspace.entries:  # frames are still being collected
            self._dataset.changed.emit()
        if not event.spontaneous():
            self.editor.go_to_wrong_frame()
        self.editor.canvas.setFocus()

    @property
    def _workspace(self) -> Workspace:
        return self._dataset.open_workspace

    def _refresh(self) -> None:
        entries, document = self._workspace.entries, self.editor.document
        self.classes.refresh()
        self.editor.canvas.current_class = self.classes.current
        place = f"{self.editor.filmstrip.currentIndex().row() + 1} of {len(entries)}"
        self.position.setText(f"{place}: {document.entry.title}" if document else "No pictures yet.")
        self.counts.setText(states_in_words(entries))
        suggested = sum(map(worth_a_glance, entries))
        self.review.setText(f"Check {suggested} suggested pictures (G)")
        self.review.setEnabled(suggested > 0)
        self.next.setEnabled(any(entry.state is State.LABELLED for entry in entries))

    def _choose_class(self, name: str) -> None:
        self.editor.canvas.current_class = name
        self.editor.relabel_selected(name)

    def _next_unfinished(self) -> None:
        """Pictures with only suggestions are left for the grid."""
        if not self.editor.go_to_next(lambda entry: entry.is_unfinished and not worth_a_glance(entry)):
            advice = " G checks the suggestions." if self.review.isEnabled() else ""
            self._messages.notice(f"No picture is left to label.{advice}")

    def _current_take(self) -> list[Entry]:
        document = self.editor.document
        return next((take for take in self._workspace.takes() if document and document.entry in take), [])

    def _list_takes(self) -> None:
        takes = TakeList(self._dataset, self)
        takes.take_wanted.connect(self.editor.show_picture)
        takes.open()

    def _remove_picture(self) -> None:
        if document := self.editor.document:
            self._dataset.remove([document.entry])

    def _carry(self) -> None:
        def done(found: dict[Entry, Carried]) -> None:
            try:
                note_carried(self._workspace, found)
            except (UserError, OSError) as error:
                self._messages.problem(error)
            lacking = sum(entry.state is State.UNLABELLED or result.missing > 0 for entry, result in found.items())
            advice = f"{lacking} may lack a box: press N, draw it and carry again." if lacking else "G checks them."
            if lacking and (setup := how_to_get_it()):
                advice += f" The segmenter gets much further. {setup}"
            suggested = sum(bool(entry.suggestions) for entry in found)
            self._messages.notice(f"Boxes suggested for {suggested} pictures. {advice}")
            self._dataset.changed.emit()

        take = self._current_take()
        if any(entry.boxes for entry in take):
            self._tasks.start(partial(carry_through, self._workspace, take), done, blocking=True)
        else:
            self._messages.notice("Draw a box on one picture of this take first.")

    def _suggest(self) -> None:
        workspace, model, conf = self._workspace, self._live.model, self._live.pipeline.tuning.conf
        self._dataset.change_in_bulk(lambda progress: bulk.suggest_with(Detector(model, conf), workspace, progress))

    def _review(self) -> None:
        def show(crops: list[Crop]) -> None:
            grid = SuggestionGrid(crops, self)
            grid.accepted.connect(lambda: self._decide(grid.verdicts()))
            grid.open()

        self._tasks.start(partial(make_crops, self._workspace), show, blocking=True)

    def _decide(self, verdicts: dict[Entry, bulk.Verdict]) -> None:
        changed: list[Document] = []
        undo = partial(bulk.undo_each, self._workspace, changed)
        self.editor.undo_bulk_change = partial(self._dataset.change_in_bulk, undo)
        self._dataset.change_in_bulk(partial(bulk.decide_suggestions, self._workspace, verdicts, changed.append))
        self._messages.notice("Undo, in the Label menu, takes back the whole grid until your next edit.")

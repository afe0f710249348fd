"""The second step: the live picture stands still at the first click, and becomes the take's first frame."""

from PySide6.QtGui import QHideEvent

from app.pages.teach.guide import Guide, StepView
from app.state.app_state import AppState
from app.widgets.class_picker import ClassPicker
from app.widgets.controls import Panel, action, button, label, row
from app.widgets.picture_editor import PictureEditor
from teachcam.errors import UserError
from teachcam.teaching.lesson import Step

HOW = (
    "Hold it up so that all of it shows, and click it. The picture then stands still.\n\n"
    "If there are several, box every one."
)


class ClickStep(StepView):
    title = "Click it"

    def __init__(self, state: AppState, guide: Guide) -> None:
        super().__init__()
        self._state, self._guide = state, guide
        self.classes = ClassPicker()
        self.editor = PictureEditor(state, self.classes.currentText)
        self.classes.serve(self.editor)
        self.status = label()
        self.undo = button("Undo", self.editor.undo)
        self.again = button("Another frame", self._thaw)
        self.next = button("Next: turn it (Enter)", guide.turn, "primary")
        panel = Panel().fill(
            *(label("Click it", "title"), label(HOW, "muted"), label("A click labels", "heading"), self.classes),
            *(row(self.undo, self.again), None, self.status, self.next),
        )
        self.setLayout(row(self.editor, panel, spacing=0))
        action(self, "Next", "Return Enter", self.next.click)
        self.editor.canvas.pressed.connect(self._freeze)
        self.editor.edited.connect(self._refresh)
        state.live.result_changed.connect(self._show_live)

    def begin(self) -> None:
        self.classes.offer(self._guide.lesson.classes)
        self._state.segmenter.warm_up()
        self.editor.show_entry(None)
        self.editor.canvas.setFocus()
        self._show_live()
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        if self._guide.step is Step.CLICK:
            self._guide.lesson.look_away()

    def _show_live(self) -> None:
        if self.isVisible() and self.editor.document is None and (result := self._state.live.result):
            self.editor.canvas.set_picture(result.frame.picture)
            self.editor.canvas.update()

    def _freeze(self) -> None:
        live = self._state.live
        if self.editor.document or not live.result:
            return
        try:
            entry = self._guide.hold_still(live.result.frame.picture)
        except (UserError, OSError) as error:
            self._state.messages.problem(error)
            return
        self.editor.show_entry(entry)
        self._state.segmenter.prepare(entry.picture)

    def _thaw(self) -> None:
        self._guide.drop_still()
        self.begin()

    def _refresh(self) -> None:
        document, classes = self.editor.document, self._state.dataset.open_workspace.classes
        boxed = [box.label for box in document.boxes] if document else []
        self.status.setText("\n".join(f"{name}: {boxed.count(name) or 'none'} boxed" for name in classes[:9]))
        self.next.setEnabled(bool(boxed) and not self._state.segmenter.is_picking)
        for control in (self.undo, self.again):
            control.setEnabled(document is not None)

"""The first step: what this machine still needs, and the object's name."""

from collections.abc import Callable

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QPlainTextEdit

from app.pages.teach.guide import Guide, StepView
from app.state.app_state import AppState
from app.widgets.controls import Panel, button, label, row
from app.widgets.download_offer import offer_downloads
from app.widgets.live_view import LiveView
from app.widgets.source_picker import SourcePicker
from teachcam.downloads.extras import Extra
from teachcam.runs.options import RunOptions
from teachcam.system.extras import lacks_trainer

PITCH = "You will click it once, and turn it for 20 seconds. It takes about five minutes, all on this machine."
AFTERWARDS = "Run that in a terminal, on Windows with teachcam closed. Then start teachcam again."


class NameStep(StepView):
    title = "Name it"

    def __init__(self, state: AppState, guide: Guide) -> None:
        super().__init__()
        self._state, self._guide = state, guide
        self.names = QLineEdit(placeholderText="mug, or several: mug, keys")
        self.names.setAccessibleName("Names")
        self.needs, self.afterwards = label(), label()
        self.commands_to_run = QPlainTextEdit(readOnly=True)
        self.commands_to_run.setAccessibleName("Commands to run")
        self.commands_to_run.setFixedHeight(90)
        self.copy = button("Copy", lambda: QApplication.clipboard().setText(self.commands_to_run.toPlainText()))
        self.download = button("Download now…", lambda: self._offer(_missing(), self._refresh))
        self.again = button("", lambda: self._prepare(guide.begin))
        self.next = button("Next", lambda: self._prepare(self._create), "primary")
        self.names.returnPressed.connect(self.next.click)
        self.names.textChanged.connect(self._enable)
        panel = Panel().fill(
            *(label("What is it called?", "title"), label(PITCH, "muted"), self.names),
            *(label("Source", "heading"), SourcePicker(state.live, state.streams)),
            *(label("What it needs", "heading"), self.needs, self.commands_to_run, self.copy),
            *(self.afterwards, self.download),
            *(None, self.again, self.next),
        )
        self.setLayout(row(LiveView(state.live, with_boxes=False), panel, spacing=0))
        self._lacks_trainer = ""

    def begin(self) -> None:
        self.names.clear()
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()
        self.names.setFocus()
        self._guide.play()
        self._state.segmenter.warm_up()  # while the name is typed

    def _refresh(self) -> None:
        self._lacks_trainer, missing = lacks_trainer(), _missing()
        problem, *commands = self._lacks_trainer.split("\n")
        downloads = [f"• {extra.offer}" for extra in missing]
        if problem:
            lines = [problem]
        elif missing:
            lines = ["It works much better with this, which is downloaded once:", *downloads]
        else:
            lines = ["Nothing. This machine has it all."]
        sizes = " and ".join(f"the {extra.name} ({extra.megabytes} MB)" for extra in missing)
        self.afterwards.setText(AFTERWARDS + (f" It will offer to download {sizes}." if sizes else ""))
        self.needs.setText("\n".join(lines))
        self.commands_to_run.setPlainText("\n".join(command.strip() for command in commands))
        for part in (self.commands_to_run, self.copy, self.afterwards):
            part.setVisible(bool(commands))
        self.download.setVisible(bool(missing) and not problem)
        workspace = self._state.dataset.workspace
        self.again.setVisible(bool(workspace and workspace.classes))
        self.again.setText(f"Add a take to {workspace.root.name[:20].replace('&', '&&')}" if workspace else "")
        self._enable()

    def _enable(self) -> None:
        self.again.setEnabled(not self._lacks_trainer)
        self.next.setEnabled(bool(self._typed_names()) and self.again.isEnabled())

    def _typed_names(self) -> list[str]:
        return [name for name in self.names.text().split(",") if name.strip()]

    def _offer(self, extras: list[Extra], then: Callable[[], object]) -> None:
        offer_downloads(extras, self, self._state.tasks, then)

    def _prepare(self, then: Callable[[], object]) -> None:
        self._offer([extra for extra in _missing() if not extra.is_declined], then)

    def _create(self) -> None:
        if self._state.dataset.create(*self._typed_names(), page="teach"):
            self._guide.begin()


def _missing() -> list[Extra]:
    return RunOptions([]).helpful_downloads()

"""The first step: what this machine still needs, and the object's name."""

from collections.abc import Callable

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit

from app.pages.teach.guide import Guide, StepView
from app.state.app_state import AppState
from app.widgets.controls import Panel, button, label, row
from app.widgets.download_offer import offer_downloads
from app.widgets.install_offer import InstallOffer
from app.widgets.live_view import LiveView
from app.widgets.source_picker import SourcePicker
from teachcam.downloads.extras import Extra
from teachcam.runs.options import RunOptions
from teachcam.system.extras import has_trainer

PITCH = "You will click it once, and turn it for 20 seconds. It takes about five minutes, all on this machine."


class NameStep(StepView):
    title = "Name it"

    def __init__(self, state: AppState, guide: Guide) -> None:
        super().__init__()
        self._state, self._guide = state, guide
        self.names = QLineEdit(placeholderText="mug, or several: mug, keys")
        self.names.setAccessibleName("Names")
        self.needs, self.install = label(), InstallOffer(state.install, "Teaching")
        self.download = button("Download now…", lambda: self._offer(_missing(), self._refresh))
        self.again = button("", lambda: self._prepare(guide.begin))
        self.next = button("Next", lambda: self._prepare(self._create), "primary")
        self.names.returnPressed.connect(self.next.click)
        self.names.textChanged.connect(self._enable)
        panel = Panel().fill(
            *(label("What is it called?", "title"), label(PITCH, "muted"), self.names),
            *(label("Source", "heading"), SourcePicker(state.live, state.streams)),
            *(label("What it needs", "heading"), self.install, self.needs, self.download),
            *(None, self.again, self.next),
        )
        self.setLayout(row(LiveView(state.live, with_boxes=False), panel, spacing=0))
        state.install.installed.connect(self._refresh)

    def begin(self) -> None:
        self.names.clear()
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()
        self.names.setFocus()
        self._guide.play()
        self._state.segmenter.warm_up()  # while the name is typed

    def _refresh(self) -> None:
        missing = _missing()
        downloads = ["It works much better with this, which is downloaded once:", *(f"• {e.offer}" for e in missing)]
        self.needs.setText("\n".join(downloads) if missing else "Nothing. This machine has it all.")
        self.needs.setVisible(has_trainer())
        self.download.setVisible(bool(missing) and has_trainer())
        workspace = self._state.dataset.workspace
        self.again.setVisible(bool(workspace and workspace.classes))
        self.again.setText(f"Add a take to {workspace.root.name[:20].replace('&', '&&')}" if workspace else "")
        self._enable()

    def _enable(self) -> None:
        self.again.setEnabled(has_trainer())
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

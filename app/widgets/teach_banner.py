"""Above the live picture: an invitation to teach on a first run, and a new model's verdict."""

import time
from contextlib import suppress

from PySide6.QtWidgets import QFrame

from app.state.app_state import AppState
from app.widgets.controls import button, column, label, row
from app.widgets.verdict_view import VerdictView
from teachcam.errors import UserError
from teachcam.live.sources.camera import Camera
from teachcam.runs.folder import Run
from teachcam.teaching.versions import current, is_held_back

TEACH = "Teach a new object"
QUIET_SECONDS = 3  # with nothing found, before it invites


class TeachBanner(QFrame):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self.setObjectName("bar")
        self._live, self._trainer = state.live, state.trainer
        self._may_invite = not state.settings.dataset
        self._last_found = time.perf_counter()
        self.invitation = label("Nothing found? This model knows only Rubik's cubes. Yours takes about five minutes.")
        self.verdict = VerdictView()
        self.teach = button(TEACH, lambda: state.dataset.page_wanted.emit("teach"), "primary")
        parts = row(column(self.invitation, self.verdict), self.teach, button("Close", self.hide), margin=10)
        parts.setStretch(0, 1)
        self.setLayout(parts)
        self.hide()
        state.live.ticked.connect(self._invite_if_quiet)
        state.live.model_changed.connect(self._show_verdict)
        state.trainer.ended.connect(self._show_verdict)

    def _invite_if_quiet(self) -> None:
        live, result = self._live, self._live.result
        is_looking = isinstance(live.pipeline.source, Camera) and not (live.model or live.pipeline.fault)
        if not (is_looking and result and not result.is_unboxed and not len(result.boxes)):
            self._last_found = time.perf_counter()
        elif self._may_invite and time.perf_counter() - self._last_found > QUIET_SECONDS:
            self._may_invite = False
            self.show()

    def _show_verdict(self) -> None:
        self.hide()
        if (run := self._trainer.run) and (run.model == self._live.model or self._stands_in_for(run)):
            with suppress(UserError, OSError):  # the Train page names a damaged run
                self.verdict.show_results(run.results())
                self._may_invite = False
                self.invitation.hide()
                self.teach.hide()
                self.show()

    def _stands_in_for(self, run: Run) -> bool:
        """Whether the live model is there because that run was held back."""
        if not is_held_back(run):
            return False
        earlier = current(run.folder.parent)
        return earlier is None or earlier.model == self._live.model

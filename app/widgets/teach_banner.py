"""Above the live picture: an invitation to teach on a first run, and a new model's verdict."""

import time
from contextlib import suppress

from PySide6.QtWidgets import QFrame

from app.state.app_state import AppState
from app.widgets.controls import button, column, label, row
from app.widgets.verdict_view import VerdictView
from teachcam.errors import UserError
from teachcam.live.sources.camera import Camera

TEACH = "Teach a new object"
QUIET_SECONDS = 3  # with nothing found, before it invites


class TeachBanner(QFrame):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self.setObjectName("bar")
        self._live, self._trainer, self._objects = state.live, state.trainer, state.objects
        self._may_invite = not (state.settings.dataset or state.objects.collection.index.exists())
        self._last_found = time.perf_counter()
        self.invitation = label("Nothing found? This model knows only Rubik's cubes. Yours takes under a minute.")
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
        self._may_invite &= not self._objects.collection.index.exists()
        if (run := self._trainer.run) and run.model == self._live.model:
            with suppress(UserError, OSError):  # the Train page names a damaged run
                self.verdict.show_results(run.results())
                self._may_invite = False
                self.invitation.hide()
                self.teach.hide()
                self.show()

"""Asking, once, for the downloads that a job would use."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QMessageBox, QWidget

from app.state.tasks import Tasks
from teachcam.downloads.extras import Extra
from teachcam.system.progress import ShowProgress

_Button = QMessageBox.StandardButton


def offer_downloads(extras: Sequence[Extra], parent: QWidget, tasks: Tasks, then: Callable[[], object]) -> None:
    """`then` follows, with or without them, unless the user cancels or a download fails."""
    if not extras:
        then()
        return

    def fetch_all(progress: ShowProgress) -> None:
        for extra in extras:
            extra.fetch(progress)

    def answered(button: int) -> None:
        if button == _Button.Yes:
            tasks.start(fetch_all, lambda _: then(), blocking=True)
        elif button == _Button.No:
            for extra in extras:
                extra.decline()
            then()

    text = "\n\n".join(["This is downloaded once:", *(f"• {extra.offer}" for extra in extras), "Nothing is sent."])
    question = QMessageBox(
        QMessageBox.Icon.Question, "Download", text, _Button.Yes | _Button.No | _Button.Cancel, parent
    )
    question.button(_Button.Yes).setText(f"Download {sum(extra.megabytes for extra in extras)} MB")
    question.button(_Button.No).setText("Go on without")
    question.finished.connect(answered)
    question.finished.connect(question.deleteLater)
    question.open()

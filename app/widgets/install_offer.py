"""The Install button, for wherever a job needs the trainer."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDialog, QWidget

from app.state.trainer_install import TrainerInstall
from app.widgets.controls import button, column, label, progress_bar, row
from teachcam.downloads.trainer import SIZE
from teachcam.system.extras import has_trainer, why_no_torch


class InstallOffer(QWidget):
    """It shows only while the trainer is lacking. `purpose` is what needs it, such as "Training"."""

    def __init__(self, job: TrainerInstall, purpose: str) -> None:
        super().__init__()
        self._job, self._purpose = job, purpose
        self.text, self.failure = label(), label(role="problem")
        self.failure.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.progress = progress_bar("Installing")
        self.install = button("Install", job.start, "primary")
        self.cancel = button("Cancel", job.cancel, tip="What has been downloaded is kept")
        self.setLayout(column(self.text, self.failure, self.progress, row(self.install, self.cancel, None), spacing=7))
        job.changed.connect(self._refresh)
        if has_trainer():
            self.hide()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        job, obstacle = self._job, why_no_torch()
        if not job.is_running and has_trainer():
            self.hide()
        offer = f"{self._purpose} needs PyTorch. {obstacle or f'That is {SIZE}. You can go on working meanwhile.'}"
        self.text.setText(f"Installing PyTorch. {job.step}…" if job.is_running else offer)
        self.failure.setText(job.failure)
        self.failure.setVisible(bool(job.failure))
        self.progress.setMaximum(0 if job.fraction is None else 1000)
        self.progress.setValue(round(1000 * (job.fraction or 0)))
        self.install.setText("Try again" if job.failure else "Install")
        self.install.setVisible(not (job.is_running or obstacle))
        for part in (self.progress, self.cancel):
            part.setVisible(job.is_running)


class InstallDialog(QDialog):
    """For a job that has no page to hold the offer. Closing it does not stop the install."""

    def __init__(self, job: TrainerInstall, parent: QWidget, purpose: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Install PyTorch")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.offer = InstallOffer(job, purpose)
        self.setLayout(column(self.offer, None, button("Close", self.reject), margin=14))
        self.resize(420, 180)
        job.installed.connect(self.accept)

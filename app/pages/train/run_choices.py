"""What the user chooses before a run."""

import sys
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QSpinBox, QWidget

from app.pages.train.model_list import title_of
from app.state.settings import Settings
from app.widgets.controls import check_box, column, combo_box, confirm, label
from teachcam.downloads.everyday_model import EVERYDAY_MODEL, EVERYDAY_TITLE, download_question, needs_download
from teachcam.runs.folder import Run
from teachcam.teaching.fitting import Finetuning, Fitter
from teachcam.teaching.versions import is_held_back

MAX_MINUTES = 24 * 60


class RunChoices(QWidget):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.minutes = QSpinBox(minimum=1, maximum=MAX_MINUTES, suffix=" minutes")
        self.minutes.setAccessibleName("Time budget")
        self.minutes.setValue(min(settings.minutes, MAX_MINUTES))
        self.minutes.valueChanged.connect(lambda minutes: setattr(settings, "minutes", minutes))
        self.base, self.device = combo_box("Start from"), combo_box("Train on")
        self.device.addItem("The fastest that works", None)
        self.device.addItem("The CPU", "cpu")
        self.device.addItem(*(("The Apple GPU", "mps") if sys.platform == "darwin" else ("An NVIDIA GPU", "cuda")))
        self.device.setCurrentIndex(max(0, self.device.findData(settings.device)))
        self.device.currentIndexChanged.connect(lambda: setattr(settings, "device", self.device.currentData() or ""))
        self.skip_bad = check_box("Leave out files that cannot be used", False, lambda _: None)
        titled = {"Time budget": self.minutes, "Start from": self.base, "Train on": self.device}
        parts = [part for title, control in titled.items() for part in (label(title, "heading"), control)]
        self.setLayout(column(*parts, self.skip_bad, spacing=7))

    def offer_bases(self, runs: list[Run]) -> None:
        self.base.clear()
        usable = [run for run in runs if run.can_be_a_base]
        for run in usable:
            if not is_held_back(run):
                self.base.addItem(title_of(run), str(run.checkpoint))
        self.base.addItem("The bundled base", "bundled")
        self.base.addItem(EVERYDAY_TITLE, str(EVERYDAY_MODEL))
        for run in filter(is_held_back, usable):  # last, so never the default
            self.base.addItem(title_of(run), str(run.checkpoint))

    def base_is_agreed(self) -> bool:
        """The trainer downloads a base that it is given by name, so the user is asked here."""
        is_missing = needs_download(Path(self.base.currentData()))
        return not is_missing or confirm(self, "Download a model", download_question())

    def prefer_base(self, model: Path) -> None:
        if (index := self.base.findData(str(model.absolute().with_suffix(".pt")))) >= 0:
            self.base.setCurrentIndex(index)

    def fitter(self) -> Fitter:
        return partial(
            Finetuning,
            minutes=self.minutes.value(),
            base=self.base.currentData(),
            device=self.device.currentData(),
            skip_bad=self.skip_bad.isChecked(),
        )

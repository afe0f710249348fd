"""Choosing the model, and those that run beside it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QMenu, QSizePolicy, QWidget

from app.state.app_state import AppState
from app.state.current_dataset import datasets_folder
from app.widgets.controls import button, choice_box, clear, column, confirm, frame, label, row
from app.widgets.model_usage import ModelUsage
from teachcam.downloads import everyday_model, extras
from teachcam.downloads.everyday_model import EVERYDAY_TITLE
from teachcam.errors import UserError
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.teaching.versions import known_models, model_name

BUNDLED = "Rubik's cubes (bundled)"
Use = Callable[[Path | None], object]


def model_title(model: Path | None) -> str:
    if model is None or model == BUNDLED_MODEL:
        return BUNDLED if model else "My objects"
    return EVERYDAY_TITLE if model.parent == extras.YOLO11N.folder else model_name(model)


class ModelPicker(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self._live = state, state.live
        self.models = choice_box("Model", self._refill)
        self.add_menu = QMenu(self)
        self.add_menu.aboutToShow.connect(self._fill_add_menu)
        self.add = button("Add a model", lambda: None, tip="Run another model at the same time")
        self.add.setMenu(self.add_menu)
        self.use = button("Use this model…", lambda: ModelUsage(self, self._live.model_file).show())
        self._companions = column(spacing=4)
        self.setLayout(column(self.models, self._companions, row(self.add, self.use), spacing=6))
        self._live.model_changed.connect(self._refresh)
        self._refresh()

    def ask_file(self, use: Use | None = None) -> None:
        if path := QFileDialog.getOpenFileName(self, "Open a model", filter="Models (*.onnx *.pt);;All files (*)")[0]:
            (use or self._live.load_model)(Path(path))

    def _choices(self, use: Use) -> list[tuple[str, Callable[[], object]]]:
        """Every model that is known and does not run yet."""
        settings, running = self._state.settings, [self._live.model, *self._live.companions.running]
        datasets = [*self._state.dataset.recent, *sorted(datasets_folder().glob("*/")), Path()]
        everyday = extras.YOLO11N.folder / everyday_model.EVERYDAY_MODEL
        own = known_models((folder / "runs" for folder in datasets), map(Path, settings.recent_models))
        taken = {model and model.absolute() for model in running}
        choices: list[tuple[str, Callable[[], object]]] = [
            (model_title(model), partial(use, model))
            for model in (*(model for model in own if model not in (everyday, BUNDLED_MODEL)), None, BUNDLED_MODEL)
            if model not in taken
        ]
        if everyday not in taken:
            choices.append((EVERYDAY_TITLE, partial(self._fetch_everyday, partial(use, everyday))))
        return [*choices, ("Open a model…", partial(self.ask_file, use))]

    def _fetch_everyday(self, then: Callable[[], object]) -> None:
        try:
            everyday_model.require_trainer()
        except UserError as error:
            self._state.messages.problem(error)
            return
        if extras.YOLO11N.is_present:
            then()
        elif confirm(self, "Download a model", everyday_model.download_question()):
            self._state.tasks.start(extras.YOLO11N.fetch, lambda _: then(), blocking=True)

    def _refill(self) -> None:
        """Only on demand, as it looks through folders."""
        self._show_current()
        self.models.insertSeparator(1)
        for title, choice in self._choices(self._live.load_model):
            self.models.addItem(title, choice)

    def _show_current(self) -> None:
        self.models.clear()
        self.models.addItem(model_title(self._live.model))

    def _fill_add_menu(self) -> None:
        self.add_menu.clear()
        for title, choice in self._choices(self._live.companions.add):
            self.add_menu.addAction(title.replace("&", "&&"), choice)

    def _refresh(self) -> None:
        self._show_current()
        clear(self._companions)
        for model in self._live.companions.running:
            self._companions.addWidget(self._row_for(model))

    def _row_for(self, model: Path | None) -> QWidget:
        name = label(model_title(model), wrap=False)
        name.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        stop = button("Stop", partial(self._live.companions.remove, model))
        stop.setAccessibleName(f"Stop {name.text()}")
        layout = row(name, stop, spacing=4)
        layout.setStretch(0, 1)
        return frame("companion", layout)

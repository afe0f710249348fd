"""What the buttons of the objects' cards do."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QInputDialog, QWidget

from app.state.app_state import AppState
from app.widgets.controls import ask_save_path, confirm
from app.widgets.download_offer import offer_downloads
from teachcam.dataset.editing.workspace import Workspace
from teachcam.errors import UserError
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.inference.objects import Model
from teachcam.inference.opening import read_model
from teachcam.runs.options import RunOptions
from teachcam.system.extras import has_trainer
from teachcam.system.names import safe_path
from teachcam.teaching import improvement
from teachcam.teaching.cards import Card
from teachcam.teaching.collection import Change, card_named

HOLDS_CROPS = "holds small photos of each taught object and its surroundings"


class ObjectActions:
    def __init__(self, state: AppState, parent: QWidget) -> None:
        self._state, self._parent = state, parent
        self._objects, self._collection = state.objects, state.objects.collection
        self._after_install = ""
        state.install.installed.connect(self._improve_after_install)

    def show_more(self, name: str) -> None:
        self._objects.lesson_wanted.emit(name)

    def improve(self, name: str) -> None:
        if not (card := card_named(self._objects.cards, name)):
            return
        try:
            workspace = improvement.dataset_to_train_on(card, self._state.live.pipeline.tuning.detector.objects)
        except improvement.TooFewFramesError as error:
            self._objects.told.emit(Change(str(error), (name,), needs_take=True))
            return
        except (UserError, OSError) as error:
            self._state.messages.problem(error)
            return
        if not has_trainer():
            self._after_install = name
            self._state.messages.trainer_needed.emit("Improving")
        elif confirm(self._parent, "Improve", f'Improve "{name}"? {improvement.COST}'):
            wanted = [extra for extra in RunOptions([]).helpful_downloads() if not extra.is_declined]
            offer_downloads(wanted, self._parent, self._state.tasks, partial(self._train, card, workspace))

    def rename(self, name: str) -> None:
        if self._state.trainer.is_running:
            self._state.messages.problem("Objects cannot be renamed during training, which reads their labels.")
            return
        wanted, is_confirmed = QInputDialog.getText(self._parent, "Rename", "What is it called?", text=name)

        def carry_over() -> None:
            if (card := card_named(self._objects.cards, wanted)) and card.name != name:
                self._state.history.rename(name, card.name)
                self._state.rules.follow_object(name, card.name)
                self._state.dataset.refresh()

        if is_confirmed and wanted != name:
            self._objects.change(partial(self._collection.rename, name, wanted), "Renaming…", carry_over)

    def use_version(self, name: str, file: str) -> None:
        self._objects.change(lambda _: self._collection.use_version(name, file), "Changing the version…")

    def undo(self, change: Change) -> None:
        self._objects.change(lambda _: self._collection.undo(change), "Undoing…")

    def use_anyway(self, change: Change) -> None:
        self._objects.change(lambda _: self._collection.use_held_back(change), "Changing the version…")

    def delete(self, name: str) -> None:
        if confirm(self._parent, "Delete", f'Delete "{name}" and all its versions? Its takes stay in your documents.'):
            self._objects.change(lambda _: self._collection.delete(name), "Deleting…")

    def save(self, names: list[str]) -> None:
        stem = "".join(letter if letter.isalnum() else "-" for letter in names[0]) if len(names) == 1 else "my-objects"
        if path := ask_save_path(self._parent, f"Save. The file {HOLDS_CROPS}", safe_path(Path(f"{stem}.onnx")).name):
            saved = partial(self._state.messages.notice, f"Saved {path}. It {HOLDS_CROPS}.", path)
            self._objects.change(lambda _: self._collection.export(names, path), then=saved)

    def save_all(self) -> None:
        self.save([card.name for card in self._objects.cards])

    def open_dataset(self, folder: str) -> None:
        self._state.dataset.open(Path(folder), lambda _: self._state.dataset.page_wanted.emit("label"))

    def ask_file(self) -> None:
        if path := QFileDialog.getOpenFileName(self._parent, "Add to my objects", filter="Models (*.onnx *.pt)")[0]:
            self.add(Path(path))

    def add(self, path: Path) -> None:
        def add(model: Model) -> None:
            taken = [name for name in model.names if card_named(self._objects.cards, name) and path != BUNDLED_MODEL]
            question = (
                f"You have {', '.join(taken[:8])} already. Use this file's instead? "
                "Yours stays as an earlier version. With No, you have both."
            )
            replacing = bool(taken) and confirm(self._parent, "Add to my objects", question)
            self._objects.change(lambda _: self._collection.add(model, path, replacing=replacing), "Adding…")

        self._state.tasks.start(lambda _: self._collection.news_in(read_model(path)), add)

    def _train(self, card: Card, workspace: Workspace) -> None:
        try:
            self._state.improving.start(card, workspace)
        except (UserError, OSError) as error:
            self._state.messages.problem(error)

    def _improve_after_install(self) -> None:
        name, self._after_install = self._after_install, ""
        self.improve(name)

"""Choosing the class that the next click or drag gives, where the Label page's list is not at hand."""

from functools import partial

from PySide6.QtWidgets import QComboBox

from app.widgets.controls import action, combo_box, swatch
from app.widgets.picture_editor import PictureEditor


class ClassPicker(QComboBox):
    def __init__(self) -> None:
        super().__init__()
        combo_box("Class", self)
        for number in range(1, 10):
            action(self, f"Class {number}", str(number), partial(self._choose, number - 1))

    def serve(self, editor: PictureEditor) -> None:
        self.currentTextChanged.connect(lambda name: setattr(editor.canvas, "current_class", name))
        self.textActivated.connect(editor.relabel_selected)

    def offer(self, classes: list[str]) -> None:
        self.clear()
        for name in classes:
            self.addItem(swatch(name, classes), name)

    def _choose(self, index: int) -> None:
        if index < self.count():
            self.setCurrentIndex(index)
            self.textActivated.emit(self.currentText())

"""The few lines that run a model, ready to copy."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit, QWidget

from app.widgets.controls import button, column, label, row
from teachcam.teaching.versions import model_name, usage


class ModelUsage(QDialog):
    def __init__(self, parent: QWidget, model: Path) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Use {model_name(model)}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        layout = column(margin=14)
        for purpose, lines in usage(model).items():
            text = QPlainTextEdit(lines, readOnly=True)
            text.setAccessibleName(purpose)
            text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
            text.setFixedHeight((lines.count("\n") + 3) * text.fontMetrics().lineSpacing())  # room for a long path
            copy = button("Copy", partial(QApplication.clipboard().setText, lines))
            copy.setAccessibleName(f"Copy: {purpose}")
            layout.addLayout(column(row(label(purpose, "heading", wrap=False), None, copy), text, spacing=4))
        self.setLayout(layout)
        self.resize(760, 0)

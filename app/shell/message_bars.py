"""What the window tells the user: problems above the page on which they arose, and notices below it."""

from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QSizePolicy, QStatusBar

from app.widgets.controls import button, label, open_in_desktop, plain_tip, row


class ProblemBar(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("problem")
        self.text = label(role="problem")
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)  # it may hold a command
        layout = row(self.text, button("Dismiss", self.hide))
        layout.setStretch(0, 1)
        layout.setContentsMargins(0, 3, 10, 3)
        self.setLayout(layout)
        self._just_shown = QTimer(self, singleShot=True)
        self.hide()

    @property
    def is_unread(self) -> bool:
        """Until the window next has time to paint."""
        return self._just_shown.isActive()

    def show_problem(self, text: str) -> None:
        self._just_shown.start()
        self.text.setText(text if len(text) < 600 else text[:600] + "…")
        self.show()


class NoticeBar(QStatusBar):
    def __init__(self) -> None:
        super().__init__(sizeGripEnabled=False)
        self._folder = Path()
        self.text = label(wrap=False)
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.text.setContentsMargins(8, 0, 0, 0)
        self._show_folder = button("Show folder", lambda: open_in_desktop(self._folder))
        self._show_folder.setStyleSheet("padding: 1px 10px")
        self._show_folder.hide()
        self.addWidget(self.text, 1)
        self.addPermanentWidget(self._show_folder)
        self.setMinimumHeight(28)

    def show_notice(self, text: str, path: Path | None) -> None:
        self.text.setText(text)
        self.text.setToolTip(plain_tip(text))
        self._show_folder.setVisible(path is not None)
        if path:
            self._folder = path if path.is_dir() else path.parent

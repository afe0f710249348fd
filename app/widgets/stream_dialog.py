"""Asking for a network camera's address."""

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLineEdit, QWidget

from app.widgets.controls import check_box, column, label, row
from teachcam.system.addresses import Address, AddressError

REMEMBER_TIP = "It opens again with teachcam. Its password is kept in the system's password store."


class StreamDialog(QDialog):
    """It stays open on a mistake, so that the address need not be typed again."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Open a stream")
        self.setMinimumWidth(520)
        self.address = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        self.address.setAccessibleName("Address")
        self.address.setPlaceholderText("rtsp://user:password@host/path, or http://…")
        self.reveal = check_box("Show it", False, self._reveal)
        self.remember = check_box("Remember", False, lambda _: None)
        self.remember.setToolTip(REMEMBER_TIP)
        self.mistake = label(role="problem")
        self.mistake.hide()
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Open | QDialogButtonBox.StandardButton.Cancel)
        self.buttons.accepted.connect(self._check)
        self.buttons.rejected.connect(self.reject)
        prompt = label("The camera's address. It is hidden, as it may hold a password.")
        choices = row(self.reveal, self.remember, None)
        self.setLayout(column(prompt, self.address, choices, self.mistake, self.buttons, margin=14))

    def _reveal(self, is_shown: bool) -> None:
        self.address.setEchoMode(QLineEdit.EchoMode.Normal if is_shown else QLineEdit.EchoMode.Password)

    def _check(self) -> None:
        try:
            Address.parse(self.address.text())
        except AddressError as error:
            self.mistake.setText(str(error))
            self.mistake.show()
            self.resize(self.width(), self.heightForWidth(self.width()))
        else:
            self.accept()

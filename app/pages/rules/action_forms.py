"""The fields of each kind of action."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QFileDialog, QLineEdit, QWidget

from app.pages.rules.condition_form import word_box
from app.widgets.controls import Part, button, combo_box, label, plain_tip, row
from teachcam.errors import UserError
from teachcam.live.actions import (
    DEFAULT_BAUD,
    Action,
    CallWebhook,
    Notify,
    PlaySound,
    Publish,
    SaveClip,
    SaveSnapshot,
    SendLine,
)
from teachcam.live.outputs.serial_port import list_ports
from teachcam.live.outputs.snapshots import clips_folder, pictures_folder
from teachcam.system.sounds import SOUNDS

BAUDS = (9600, 19200, 38400, 57600, 115200)


def text_field(name: str, text: str = "", hint: str = "") -> QLineEdit:
    field = QLineEdit(text, placeholderText=hint or name)
    field.setAccessibleName(name)
    return field


class ActionForm(QWidget):
    title: str

    def __init__(self, action: Any = None) -> None:
        """`action` is of its kind, or None for a new one."""
        super().__init__()

    def read(self) -> Action:
        """Raises a UserError that says what is missing."""
        raise NotImplementedError

    def _fill(self, *parts: Part) -> None:
        self.setLayout(row(*parts))
        self.setFocusProxy(next(part for part in parts if isinstance(part, QWidget)))


class SoundForm(ActionForm):
    title = "Play a sound"

    def __init__(self, action: PlaySound | None) -> None:
        super().__init__()
        self.sound = word_box("Sound", 8)
        self.sound.addItems(list(SOUNDS))
        self.sound.setCurrentText(action.name if action else "chime")
        self._fill(self.sound, None)

    def read(self) -> Action:
        return PlaySound(self.sound.currentText())


class NotifyForm(ActionForm):
    title = "Show a notification"

    def __init__(self, action: Notify | None) -> None:
        super().__init__()
        self.text = text_field("Notification's text", action.text if action else "", "What it should say")
        self._fill(self.text)

    def read(self) -> Action:
        return Notify(self.text.text())


class _FolderForm(ActionForm):
    def __init__(self, kind: type[SaveSnapshot | SaveClip], folder: Path) -> None:
        super().__init__()
        self._kind = kind
        self.folder = text_field(f"Folder for each {kind.key}", str(folder))
        self._fill(self.folder, button("Choose…", self._choose))

    def read(self) -> Action:
        if not (folder := Path(self.folder.text().strip())).is_absolute():
            raise UserError(f"Choose a folder for each {self._kind.key}, or type its whole path.")
        return self._kind(folder)

    def _choose(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, self.folder.accessibleName(), self.folder.text()):
            self.folder.setText(str(Path(folder)))


class SnapshotForm(_FolderForm):
    title = "Save a snapshot"

    def __init__(self, action: SaveSnapshot | None) -> None:
        super().__init__(SaveSnapshot, action.folder if action else pictures_folder())


class ClipForm(_FolderForm):
    title = "Save a clip"

    def __init__(self, action: SaveClip | None) -> None:
        super().__init__(SaveClip, action.folder if action else clips_folder())


class WebhookForm(ActionForm):
    title = "Call a webhook"

    def __init__(self, action: CallWebhook | None) -> None:
        super().__init__()
        self._before = action
        self.url = text_field("Webhook's address", action.url if action else "", "https://… (hidden)")
        self.url.setEchoMode(QLineEdit.EchoMode.Password)
        self._fill(self.url)

    def read(self) -> Action:
        url = self.url.text().strip()
        return self._before if self._before and self._before.url == url else CallWebhook(url)


class MqttForm(ActionForm):
    title = "Send by MQTT"

    def __init__(self, action: Publish | None) -> None:
        super().__init__()
        self.message = text_field("Message", action.message if action else "")
        self.topic = text_field("Topic", action.topic if action else "")
        self._fill(self.message, label("to", wrap=False), self.topic)

    def read(self) -> Action:
        return Publish(self.topic.text().strip(), self.message.text())


class _PortBox(QComboBox):
    """It lists the ports anew each time that it opens, and takes any other name that is typed."""

    def __init__(self, port: str) -> None:
        super().__init__(editable=True, minimumContentsLength=16)
        combo_box("Serial port", self).setFocusPolicy(Qt.FocusPolicy.StrongFocus)  # a click lets the user type
        self._list(port)

    def showPopup(self) -> None:
        self._list(self.currentText())
        super().showPopup()

    def _list(self, chosen: str) -> None:
        ports = list_ports()
        self.clear()
        for index, (port, description) in enumerate(ports.items()):
            self.addItem(port)
            self.setItemData(index, plain_tip(description or port), Qt.ItemDataRole.ToolTipRole)
        self.setEditText(chosen or next(iter(ports), ""))
        if field := self.lineEdit():
            field.setPlaceholderText("No board found")


class SerialForm(ActionForm):
    title = "Send to an Arduino"

    def __init__(self, action: SendLine | None) -> None:
        super().__init__()
        self.line = text_field("Line to send", action.line if action else "ON")
        self.port, self.baud = _PortBox(action.port if action else ""), word_box("Speed", 8)
        baud = action.baud if action else DEFAULT_BAUD
        for each in sorted({*BAUDS, baud}):
            self.baud.addItem(f"{each} baud", each)
        self.baud.setCurrentIndex(self.baud.findData(baud))
        self._fill(self.line, label("to", wrap=False), self.port, self.baud)

    def read(self) -> Action:
        return SendLine(self.port.currentText().strip(), self.line.text(), self.baud.currentData())


FORMS: dict[str, type[ActionForm]] = {
    PlaySound.key: SoundForm,
    Notify.key: NotifyForm,
    SaveSnapshot.key: SnapshotForm,
    SaveClip.key: ClipForm,
    SendLine.key: SerialForm,
    CallWebhook.key: WebhookForm,
    Publish.key: MqttForm,
}

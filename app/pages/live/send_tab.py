"""Sending events to an MQTT broker or a webhook. Nothing is sent until the user says so, each time."""

from collections.abc import Callable
from urllib.parse import unquote

from PySide6.QtWidgets import QLineEdit, QWidget

from app.state.app_state import AppState
from app.state.sender import Sender
from app.widgets.controls import check_box, column, label, row, set_quietly
from teachcam.errors import UserError
from teachcam.live.events import KINDS
from teachcam.live.outputs.broker import Broker
from teachcam.live.outputs.event_output import EventOutput
from teachcam.live.outputs.mqtt import Mqtt
from teachcam.live.outputs.webhook import Webhook


def _field(name: str, hint: str, *, is_secret: bool) -> QLineEdit:
    field = QLineEdit()
    field.setAccessibleName(name)
    field.setPlaceholderText(hint)
    field.setEchoMode(QLineEdit.EchoMode.Password if is_secret else QLineEdit.EchoMode.Normal)
    return field


class SendTab(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        live = self._live = state.live
        self._settings, self._messages = state.settings, state.messages
        self.kinds = {kind: check_box(kind, True, lambda _: None) for kind in KINDS}
        self.broker = _field("Broker", "mqtt://user@host:1883/topic", is_secret=False)
        self.broker.setText(state.settings.broker)
        self.broker.textEdited.connect(self._hide_password)
        self.password = _field("Password", "Password (not saved)", is_secret=True)
        self.url = _field("Webhook", "https://… (hidden, and not saved)", is_secret=True)
        self.mqtt = check_box("Send to an MQTT broker", False, lambda on: self._switch(live.mqtt, on, self._new_mqtt))
        self.webhook = check_box("Send to a webhook", False, lambda on: self._switch(live.webhook, on, self._new_hook))
        self.mqtt_status, self.webhook_status = label(role="muted"), label(role="muted")
        boxes = list(self.kinds.values())
        to_broker = self.broker, self.password, self.mqtt, self.mqtt_status
        to_webhook = self.url, self.webhook, self.webhook_status
        kinds = label("Events to send"), row(*boxes[:2], None), row(*boxes[2:], None)
        self.setLayout(column(*kinds, *to_broker, *to_webhook, None, spacing=6))
        live.ticked.connect(self._tick)

    def _hide_password(self, text: str) -> None:
        """One that is pasted with the address moves to its own field."""
        scheme, separator, rest = text.rpartition("://")
        login, _, place = rest.rpartition("@")
        user, _, password = login.partition(":")
        if password:
            self.broker.setText(f"{scheme}{separator}{user}@{place}")
            self.password.setText(unquote(password))

    def _new_mqtt(self, kinds: frozenset[str]) -> EventOutput:
        broker = Broker.parse(self.broker.text(), self.password.text())
        self._settings.broker = broker.url_without_password
        return Mqtt(broker, kinds)

    def _new_hook(self, kinds: frozenset[str]) -> EventOutput:
        return Webhook(self.url.text(), kinds)

    def _switch(self, sender: Sender, is_wanted: bool, make: Callable[[frozenset[str]], EventOutput]) -> None:
        sender.stop()
        try:
            if is_wanted:
                sender.start(make(frozenset(kind for kind, box in self.kinds.items() if box.isChecked())))
        except UserError as error:
            self._messages.problem(error)
        self._tick()

    def _tick(self) -> None:
        mqtt, webhook = self._live.mqtt, self._live.webhook
        for sender, box, status, fields in (
            (mqtt, self.mqtt, self.mqtt_status, (self.broker, self.password)),
            (webhook, self.webhook, self.webhook_status, (self.url,)),
        ):
            set_quietly(box, sender.output is not None)
            status.setText(sender.status)
            for field in fields:
                field.setEnabled(sender.output is None)
        for box in self.kinds.values():
            box.setEnabled(not (mqtt.output or webhook.output))

"""Sending events to an MQTT broker or a webhook. Nothing is sent until the user says so, or asks to remember it."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from app.pages.live.destinations import BrokerForm, WebhookForm
from app.state.app_state import AppState
from app.widgets.controls import check_box, column, label, row
from teachcam.live.events import KINDS


class SendTab(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._live = state.live
        self.kinds: dict[str, QCheckBox] = {kind: check_box(kind, True, lambda _: None) for kind in KINDS}
        self._forms = BrokerForm(state, self.kinds), WebhookForm(state, self.kinds)
        to_broker, to_webhook = self._forms
        self.broker, self.password, self.mqtt = to_broker.address, to_broker.password, to_broker.send
        self.url, self.webhook = to_webhook.address, to_webhook.send
        self.remember_broker, self.remember_webhook = to_broker.remember, to_webhook.remember
        boxes = list(self.kinds.values())
        kinds = label("Events to send"), row(*boxes[:2], None), row(*boxes[2:], None)
        self.setLayout(column(*kinds, *self._forms, None, spacing=6))
        state.live.ticked.connect(self._tick)

    def resume(self) -> None:
        """Carry on sending to the addresses that were remembered while they were on."""
        for form in self._forms:
            form.restore(to_send=True)

    def showEvent(self, event: QShowEvent) -> None:
        for form in self._forms:
            form.restore(to_send=False)  # only now, as the system's store may ask to be unlocked

    def _tick(self) -> None:
        for box in self.kinds.values():
            box.setEnabled(not (self._live.mqtt.output or self._live.webhook.output))

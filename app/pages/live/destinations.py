"""The Send section's forms for a broker and for a webhook."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote

from PySide6.QtWidgets import QApplication, QCheckBox, QLineEdit, QWidget

from app.state.address_file import Remembered, Role
from app.state.app_state import AppState
from app.state.sender import Sender
from app.widgets.controls import check_box, column, label, row, set_quietly
from teachcam.errors import UserError
from teachcam.live.outputs.broker import Broker
from teachcam.live.outputs.event_output import EventOutput
from teachcam.live.outputs.mqtt import Mqtt
from teachcam.live.outputs.webhook import Webhook
from teachcam.system.addresses import Address, AddressError

REMEMBER_TIP = "Sending carries on when teachcam opens again. Secrets are kept in the system's password store."
_MAY_HOLD_PASSWORD = re.compile(r"(?:\w+://)?+[^:\[]*:(?:\d*[^\d/]|/[^/]|.*@)")  # after a colon stands no port


def _field(name: str, hint: str, *, is_secret: bool) -> QLineEdit:
    field = QLineEdit()
    field.setAccessibleName(name)
    field.setPlaceholderText(hint)
    _hide(field, is_secret)
    return field


def _hide(field: QLineEdit, is_hidden: bool) -> None:
    field.setEchoMode(QLineEdit.EchoMode.Password if is_hidden else QLineEdit.EchoMode.Normal)


class _Form(QWidget):
    role: Role

    def __init__(
        self, state: AppState, sender: Sender, kinds: Mapping[str, QCheckBox], title: str, *fields: QLineEdit
    ) -> None:
        super().__init__()
        self._addresses, self._messages = state.addresses, state.messages
        self._sender, self._kinds, self._fields = sender, kinds, fields
        self._started: EventOutput | None = None  # by this form, and not by the command line
        self._name = ""  # of the entry that this form stands for
        self._kept = ""  # the whole address that it holds
        self.send = check_box(title, False, self._switch)
        self.remember = check_box("Remember", False, self._remember)
        self.remember.setToolTip(REMEMBER_TIP)
        self.status = label(role="muted")
        self.setLayout(column(*fields, row(self.send, None, self.remember, spacing=0), self.status, spacing=6))
        state.live.ticked.connect(self._tick)
        state.addresses.changed.connect(self._follow_list)

    def restore(self, *, to_send: bool) -> None:
        def use(address: str) -> None:
            if self._sender.output or self._name != entry.name or texts != [field.text() for field in self._fields]:
                return  # the user was quicker than the store
            self._kept = address
            self._fill(address)
            for kind, box in self._kinds.items():
                box.setChecked(kind in entry.kinds)
            if to_send:
                self._start()
            if self._sender.output:
                self._messages.notice(f"Events go to the remembered {self.role} {entry.title}.")

        entries = [entry for entry in self._addresses.of(self.role) if entry.is_on or not to_send]
        if entries and not (self._name or self._sender.output or any(field.isModified() for field in self._fields)):
            entry, texts = entries[-1], [field.text() for field in self._fields]
            self._name = entry.name
            set_quietly(self.remember, True)
            self._addresses.recall(entry, use)

    def _output(self, kinds: frozenset[str]) -> EventOutput:
        raise NotImplementedError

    def _entry(self) -> tuple[Remembered, str]:
        """With the whole address."""
        raise NotImplementedError

    def _fill(self, address: str) -> None:
        raise NotImplementedError

    @property
    def _chosen_kinds(self) -> tuple[str, ...]:
        return tuple(kind for kind, box in self._kinds.items() if box.isChecked())

    def _start(self) -> None:
        try:
            self._started = self._output(frozenset(self._chosen_kinds))
            self._sender.start(self._started)
        except UserError as error:
            self._messages.problem(error)

    def _switch(self, is_wanted: bool) -> None:
        self._sender.stop()
        if is_wanted:
            self._start()
        if self.remember.isChecked():
            self._keep()
        self._tick()

    def _remember(self, is_wanted: bool) -> None:
        if is_wanted:
            self._keep()
        elif entry := self._addresses.find(self.role, self._name):
            self._addresses.forget(entry)

    def _keep(self) -> None:
        try:
            entry, address = self._entry()
        except UserError:  # it is remembered once it is whole, and sending starts
            return
        entry = replace(entry, is_on=self._sender.output is not None, kinds=self._chosen_kinds)
        if address == self._kept and self._addresses.find(self.role, entry.name):
            self._addresses.update(entry)
        else:
            self._name, self._kept = entry.name, address
            self._addresses.remember(entry, address)

    def _follow_list(self) -> None:
        if self._name and not self._addresses.find(self.role, self._name):
            self._name = self._kept = ""
            set_quietly(self.remember, False)

    def _tick(self) -> None:
        output = self._sender.output
        set_quietly(self.send, output is not None)
        self.status.setText(self._sender.status)
        self.remember.setEnabled(output in (None, self._started))
        for field in self._fields:
            field.setEnabled(output is None)


class BrokerForm(_Form):
    role = "broker"

    def __init__(self, state: AppState, kinds: Mapping[str, QCheckBox]) -> None:
        address = _field("Broker", "mqtt://user@host:1883/topic", is_secret=False)
        password = _field("Password", "Password", is_secret=True)
        super().__init__(state, state.live.mqtt, kinds, "Send by MQTT", address, password)
        self.address, self.password, self._settings = address, password, state.settings
        address.setText(state.settings.broker)
        self._was_empty = not address.text()
        address.textEdited.connect(self._hide_password)
        address.returnPressed.connect(self._move_password)

    def _hide_password(self, text: str) -> None:
        """It cannot move while it is being typed, as an @ may be a part of it."""
        _hide(self.address, bool(_MAY_HOLD_PASSWORD.match(text)))
        if self._was_empty or text == QApplication.clipboard().text():  # pasted whole
            self._move_password()
        self._was_empty = not text

    def _move_password(self) -> None:
        with suppress(AddressError):
            if (address := Address.parse(self.address.text(), "mqtt")).password:
                self.address.setText(f"{address.scheme}://{quote(address.user, safe='')}@{address.place}{address.tail}")
                self.password.setText(address.password)
                _hide(self.address, False)

    def _broker(self) -> Broker:
        self._move_password()
        return Broker.parse(self.address.text(), self.password.text())

    def _output(self, kinds: frozenset[str]) -> EventOutput:
        broker = self._broker()
        self._settings.broker = broker.url_without_password
        return Mqtt(broker, kinds)

    def _entry(self) -> tuple[Remembered, str]:
        """A password from the environment stays there."""
        name = self._broker().url_without_password
        if not (password := self.password.text()):
            return Remembered(self.role, name, plain=name), name
        return Remembered(self.role, name), replace(Address.parse(name), password=password).url

    def _fill(self, address: str) -> None:
        self.address.setText(address)
        self._move_password()


class WebhookForm(_Form):
    role = "webhook"

    def __init__(self, state: AppState, kinds: Mapping[str, QCheckBox]) -> None:
        address = _field("Webhook", "https://… (hidden)", is_secret=True)
        super().__init__(state, state.live.webhook, kinds, "Send to a webhook", address)
        self.address = address

    def _output(self, kinds: frozenset[str]) -> EventOutput:
        return Webhook(self.address.text(), kinds)

    def _entry(self) -> tuple[Remembered, str]:
        self._output(frozenset())  # which refuses what is no webhook
        address = Address.parse(self.address.text())
        is_secret = address.has_secrets or address.tail.strip("/")  # whoever knows a webhook's path can call it
        return Remembered(self.role, str(address), "" if is_secret else address.typed), address.typed

    def _fill(self, address: str) -> None:
        self.address.setText(address)

"""Remembering and forgetting addresses: in the list of them, and their secrets in the system's store."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from app.state.address_file import Remembered, Role, change_addresses, read_addresses
from app.state.messages import Messages
from app.state.secret_store import SecretStore
from teachcam.errors import UserError
from teachcam.system.failures import describe


class RememberedAddresses(QObject):
    changed = Signal()

    def __init__(self, messages: Messages) -> None:
        super().__init__()
        self.store = SecretStore(messages)
        self._messages = messages

    def of(self, role: Role) -> list[Remembered]:
        try:
            return [entry for entry in read_addresses() if entry.role == role]
        except (UserError, OSError) as error:
            self._messages.problem(error)
            return []

    def find(self, role: Role, name: str) -> Remembered | None:
        return next((entry for entry in self.of(role) if entry.name == name), None)

    def remember(self, entry: Remembered, address: str) -> None:
        """There can be many streams, but one broker and one webhook. A secret that is refused replaces nothing."""

        def refuse(cause: str) -> None:
            if is_new:
                self._change(lambda entries: [other for other in entries if other.key != entry.key])
                self.switch_on(entry.role, was_on)
            self._messages.problem(f"{entry.title} is not remembered, as {cause}.")

        def finish() -> None:
            if not self.find(entry.role, entry.name):  # forgotten meanwhile
                return
            for other in self.of(entry.role):
                if entry.role != "stream" and other.key != entry.key:
                    self.forget(other)
            self._messages.notice(f"{entry.title} is remembered.")

        earlier = self.find(entry.role, entry.name)
        was_on = next((other.name for other in self.of(entry.role) if other.is_on), "")
        is_new = earlier is None or bool(earlier.plain)
        if not self._change(lambda entries: [*(other for other in entries if other.key != entry.key), entry]):
            return
        self.switch_on(entry.role, entry.name if entry.is_on else "")
        if not entry.plain:
            self.store.put(entry.key, address, finish, refuse)
            return
        if earlier and not earlier.plain:
            self._delete_secret(earlier)
        finish()

    def recall(self, entry: Remembered, use: Callable[[str], object]) -> None:
        def fail(cause: str) -> None:
            self._messages.problem(f"{entry.title} cannot be opened, as {cause}. You can type its address again.")

        if entry.plain:
            use(entry.plain)
        else:
            self.store.get(entry.key, use, fail)

    def forget(self, entry: Remembered) -> None:
        self._change(lambda entries: [other for other in entries if other.key != entry.key])
        if not entry.plain:
            self._delete_secret(entry)

    def switch_on(self, role: Role, name: str) -> None:
        """That one, and no other of its role, opens with the window."""
        if any(entry.is_on != (entry.name == name) for entry in self.of(role)):
            self._change(lambda entries: [replace(e, is_on=e.name == name) if e.role == role else e for e in entries])

    def update(self, entry: Remembered) -> None:
        self._change(lambda entries: [entry if other.key == entry.key else other for other in entries])

    def _delete_secret(self, entry: Remembered) -> None:
        def fail(cause: str) -> None:
            self._messages.problem(f"The password of {entry.title} was not deleted, as {cause}.")

        self.store.delete(entry.key, fail)

    def _change(self, change: Callable[[list[Remembered]], list[Remembered]]) -> bool:
        try:
            change_addresses(change)
        except OSError as error:
            self._messages.problem(f"The remembered addresses were not changed. {describe(error)}")
            return False
        finally:
            self.changed.emit()
        return True

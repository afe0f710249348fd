"""The system's store of passwords. It may be slow, or wait to be unlocked, so it is used from a thread of its own."""

import queue
import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QTimer, Signal

from app.state.messages import Messages
from teachcam.errors import UserError

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

SLOW_MS = 2000
CLOSING_SECONDS = 1.0
_ACCOUNT = "teachcam"
_SECURE_PRIORITY = 1  # below it are keyring's stand-ins for no store, and back ends that write plain files
Failed = Callable[[str], object]  # is told the cause


class SecretStore(QObject):
    """Requests are served in order, and answered on the window's thread."""

    _answered = Signal(object)

    def __init__(self, messages: Messages) -> None:
        super().__init__()
        self.unanswered = 0
        self._messages = messages
        self._requests: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="secret store", daemon=True)
        self._is_closed = False
        self._slow = QTimer(self, singleShot=True)
        self._slow.timeout.connect(self._say_slow)
        self._answered.connect(self._answer)

    def put(self, name: str, secret: str, done: Callable[[], object], failed: Failed) -> None:
        self._ask(lambda store: store.set_password(_service(name), _ACCOUNT, secret), lambda _: done(), failed)

    def get(self, name: str, done: Callable[[str], object], failed: Failed) -> None:
        def read(store: "KeyringBackend") -> str:
            if secret := store.get_password(_service(name), _ACCOUNT):
                return secret
            raise UserError("the system's password store no longer has it")

        self._ask(read, done, failed)

    def delete(self, name: str, failed: Failed) -> None:
        def delete(store: "KeyringBackend") -> None:
            if store.get_password(_service(name), _ACCOUNT) is not None:
                store.delete_password(_service(name), _ACCOUNT)

        self._ask(delete, lambda _: None, failed)

    def close(self) -> None:
        self._is_closed = True
        self._slow.stop()
        if self._thread.is_alive():
            self._requests.put(None)
            self._thread.join(CLOSING_SECONDS)

    def _ask(self, work: Callable[["KeyringBackend"], Any], done: Callable[[Any], object], failed: Failed) -> None:
        def request() -> None:
            try:
                answer = partial(done, work(_system_store()))
            except UserError as error:
                answer = partial(failed, str(error))
            except Exception as error:  # each back end has its own, whose words may quote the secret
                answer = partial(failed, f"the system's password store is locked or refused ({type(error).__name__})")
            if not self._is_closed:
                self._answered.emit(answer)

        self.unanswered += 1
        self._slow.start(SLOW_MS)
        self._requests.put(request)
        if self._thread.ident is None:
            self._thread.start()

    def _serve(self) -> None:
        while request := self._requests.get():
            request()

    def _answer(self, answer: Callable[[], object]) -> None:
        self.unanswered -= 1
        if not self.unanswered:
            self._slow.stop()
        if not self._is_closed:
            answer()

    def _say_slow(self) -> None:
        self._messages.notice("Waiting for the system's password store. It may be asking you to unlock it.")


def _service(name: str) -> str:
    """One for each secret, as Windows keeps only one account for a service."""
    return f"teachcam {name}"


def _system_store() -> "KeyringBackend":
    import keyring  # only now, as looking for its back ends is slow

    chosen = keyring.get_keyring()
    stores: list[KeyringBackend] = getattr(chosen, "backends", [chosen])  # several come as a chain
    for store in stores:
        if store.priority >= _SECURE_PRIORITY:
            return store
    raise UserError("this system has no password store, and teachcam keeps passwords nowhere else")

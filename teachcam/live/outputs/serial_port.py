"""Lines to a board on a serial port. The port is held open, as an Arduino restarts each time that it is opened."""

import errno
import time
from contextlib import suppress

import serial
from serial.tools.list_ports import comports

from teachcam.errors import UserError
from teachcam.live.actions import SendLine
from teachcam.live.events import Event
from teachcam.live.outputs.action_output import ActionOutput

BOOT_SECONDS = 2.0  # an Uno's boot loader swallows what comes sooner
RETRY_SECONDS = 1.0
WRITE_SECONDS = 2.0
_ABSENT = "It is not plugged in."
_BUSY = "Another program has it open, such as Arduino's Serial Monitor."
_CAUSES = {
    errno.ENOENT: _ABSENT,
    errno.EBUSY: _BUSY,
    errno.EAGAIN: _BUSY,
    errno.EACCES: "You are not permitted to use it. On Linux, join the group dialout.",
}


def list_ports() -> dict[str, str]:
    """What each is, by its name. Those on USB come first."""
    ports = sorted(comports(), key=lambda port: (port.vid is None, port.device))
    return {port.device: "" if port.description == "n/a" else port.description for port in ports}


def _serial_numbers() -> dict[str, tuple[object, ...]]:
    return {port.device: (port.vid, port.pid, port.serial_number) for port in comports() if port.serial_number}


def _cause_of(error: Exception) -> str:
    """On Windows, pyserial gives the cause only inside its own words."""
    words = str(error)
    guess = _ABSENT if "FileNotFoundError" in words else _BUSY if "PermissionError" in words else words
    return _CAUSES.get(getattr(error, "errno", 0), guess)


class SerialPort(ActionOutput[SendLine]):
    """A line for a board that is away is not kept, as a late command may do harm."""

    def __init__(self, port: str, baud: int) -> None:
        super().__init__(f"serial port {port}")
        self._name, self._baud = port, baud
        self._port: serial.Serial | None = None
        self._board: tuple[object, ...] | None = None  # by which it is known if it comes back under another name
        self._ready = self._next_try = 0.0
        self._absence = ""

    @property
    def trouble(self) -> str:
        absence = self._absence and f"The {self.name} cannot be opened, and will be tried again. {self._absence}"
        return absence or super().trouble

    def idle(self) -> None:
        if self._port or time.perf_counter() >= self._next_try:
            with suppress(UserError):
                self._opened()

    def perform(self, action: SendLine, event: Event) -> None:
        port = self._opened()
        time.sleep(max(0.0, self._ready - time.perf_counter()))
        try:
            if action.baud != self._baud:
                port.baudrate = self._baud = action.baud
            port.write(f"{action.line}\n".encode())
        except serial.SerialTimeoutException:
            raise UserError("The board takes nothing in.") from None
        except Exception as error:  # pyserial lets each system's own errors through
            self._close()
            raise UserError(_cause_of(error)) from None

    def finish(self) -> None:
        deadline = time.perf_counter() + WRITE_SECONDS
        with suppress(OSError):
            while self._port and self._port.out_waiting and time.perf_counter() < deadline:
                time.sleep(0.02)
        self._close()
        super().finish()

    def _opened(self) -> serial.Serial:
        """Reading shows whether the board is still there, and a board whose prints nobody reads may halt."""
        try:
            if self._port:
                self._port.read(max(1, self._port.in_waiting))
        except OSError:
            self._close()
        self._port = self._port or self._open()
        return self._port

    def _open(self) -> serial.Serial:
        try:  # even the listing may fail, while a board comes or goes
            boards = _serial_numbers()
            is_moved = self._board and boards.get(self._name) != self._board
            name = next((name for name, board in boards.items() if is_moved and board == self._board), self._name)
            port = serial.Serial(name, self._baud, timeout=0, write_timeout=WRITE_SECONDS, exclusive=True)
        except Exception as error:
            self._absence, self._next_try = _cause_of(error), time.perf_counter() + RETRY_SECONDS
            raise UserError(self._absence) from None
        self._board, self._ready = boards.get(name), time.perf_counter() + BOOT_SECONDS
        self._absence = self.fault = ""
        return port

    def _close(self) -> None:
        port, self._port = self._port, None
        if port:
            with suppress(OSError):
                port.close()

"""Stand-ins for what rules watch and act on: a camera, a board on a pseudo-terminal, a speaker and a web server."""

import http.server
import json
import os
import select
import threading
import time
from contextlib import suppress

import pytest

from teachcam.live.frames import Frame
from teachcam.live.outputs import serial_port
from teachcam.live.sources.base import Source, SourceError
from tests.needs import require
from tests.passing_cube import passing_cube


class PluggedCamera(Source):
    name = "Desk camera"

    def __init__(self):
        super().__init__()
        self.is_plugged, self.picture = True, passing_cube()[0]
        self.position = None  # set it for a clock of the test's own, as a video has

    def read(self):
        self.stopping.wait(0.05)
        if not self.is_plugged:
            raise SourceError("It is unplugged.")
        if self.position is not None:
            self.position += 0.1
        return Frame(self.picture, time.perf_counter(), self.position)


class Board:
    """Its port is a link, so that it can be plugged in again under the same name."""

    def __init__(self, port):
        self.port, self._heard = port, b""
        self.plug_in()

    def plug_in(self):
        self._near, self._far = os.openpty()
        self.port.symlink_to(os.ttyname(self._far))

    def unplug(self):
        self.port.unlink()
        os.close(self._near)
        os.close(self._far)

    @property
    def lines(self):
        while self.port.is_symlink() and select.select([self._near], [], [], 0)[0]:
            self._heard += os.read(self._near, 4096)
        return self._heard.decode().splitlines()


@pytest.fixture
def board(tmp_path, monkeypatch):
    require("posix")
    monkeypatch.setattr(serial_port, "BOOT_SECONDS", 0)
    monkeypatch.setattr(serial_port, "RETRY_SECONDS", 0)
    monkeypatch.setattr(serial_port, "comports", list)  # never the machine's own
    yield (plugged := Board(tmp_path / "ttyACM0"))
    with suppress(FileNotFoundError):
        plugged.unplug()


@pytest.fixture
def sounds_played(monkeypatch):
    monkeypatch.setattr("teachcam.system.sounds.play", (played := []).append)
    return played


class _Receiver(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def posts():
    with http.server.HTTPServer(("127.0.0.1", 0), _Receiver) as server:
        server.bodies, server.url = [], f"http://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()

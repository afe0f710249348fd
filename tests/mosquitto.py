"""A real MQTT broker on loopback, and a client that keeps all that it hears, and the network between."""

import getpass
import json
import os
import shutil
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import suppress

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.needs import require

PROGRAM = shutil.which("mosquitto", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))
USER, PASSWORD = "maker", "s3cret/pa@ss"


class Mosquitto:
    def __init__(self, folder, *settings):
        require("mosquitto")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.process = None
        self._config, passwords = folder / "mosquitto.conf", folder / "passwords"
        subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, USER, PASSWORD], check=True, capture_output=True)
        lines = [f"listener {self.port} 127.0.0.1", f"password_file {passwords}", f"user {getpass.getuser()}"]
        self._config.write_text("\n".join([*lines, *settings, "log_dest none", "set_tcp_nodelay true", ""]))
        self.url = f"mqtt://{USER}@127.0.0.1:{self.port}"

    def start(self):
        self.process = subprocess.Popen([PROGRAM, "-c", self._config])
        while self.process.poll() is None:
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
                return self
            time.sleep(0.02)
        raise RuntimeError("mosquitto did not start")

    def stop(self, gently=False):
        """Gently, it saves its sessions if it is set to."""
        self.process.terminate() if gently else self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Listener:
    def __init__(self, broker, session=""):
        """With the name of a `session`, the broker keeps what comes while it is away."""
        self.messages, self.is_listening = [], False
        self._client = client = Client(CallbackAPIVersion.VERSION2, session, clean_session=not session)
        client.reconnect_delay_set(1, 2)
        client.username_pw_set(USER, PASSWORD)
        client.on_connect = lambda *_: client.subscribe("#", qos=1)
        client.on_subscribe = lambda *_: setattr(self, "is_listening", True)
        client.on_message = lambda _, __, message: self.messages.append((message.topic, message.payload.decode()))
        client.connect("127.0.0.1", broker.port)

    def on(self, topic):
        return [payload for where, payload in self.messages if where == topic]

    def latest(self, topic):
        return next(reversed(self.on(topic)), None)

    def json_on(self, topic):
        return [json.loads(payload) for payload in self.on(topic)]

    def __enter__(self):
        self._client.loop_start()
        while not self.is_listening:
            time.sleep(0.02)
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()


class Relay(socketserver.ThreadingTCPServer):
    """The broker is not told when a client's side is cut. With an `old_answer`, that is all that MQTT 5 gets."""

    daemon_threads = True

    def __init__(self, broker, old_answer=None):
        super().__init__(("127.0.0.1", 0), _Link)
        self.broker, self.old_answer = broker, old_answer
        self.url = broker.url.replace(f":{broker.port}", f":{self.server_address[1]}")
        self.links = []  # the client's side, and the broker's

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        for _, far in self.links:
            cut(far)
            far.close()


def cut(side):
    with suppress(OSError):
        side.shutdown(socket.SHUT_RDWR)


def _carry(source, target):
    with suppress(OSError):
        while content := source.recv(65536):
            target.sendall(content)


class _Link(socketserver.BaseRequestHandler):
    def handle(self):
        relay, near = self.server, self.request
        greeting = near.recv(65536)
        if relay.old_answer is not None and b"MQTT\x05" in greeting:
            near.sendall(relay.old_answer)
            return
        far = socket.create_connection(("127.0.0.1", relay.broker.port))
        relay.links.append((near, far))
        far.sendall(greeting)
        threading.Thread(target=_carry, args=(far, near), daemon=True).start()
        _carry(near, far)

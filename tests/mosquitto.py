"""A real MQTT broker on loopback, and a client that keeps all that it hears."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

PROGRAM = shutil.which("mosquitto", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))
USER, PASSWORD = "maker", "s3cret/pa@ss"


class Mosquitto:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.process = None
        self._config, passwords = folder / "mosquitto.conf", folder / "passwords"
        subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, USER, PASSWORD], check=True, capture_output=True)
        lines = [f"listener {self.port} 127.0.0.1", f"password_file {passwords}", f"user {getpass.getuser()}"]
        self._config.write_text("\n".join([*lines, "log_dest none", "set_tcp_nodelay true", ""]))
        self.url = f"mqtt://{USER}@127.0.0.1:{self.port}"

    def start(self):
        self.process = subprocess.Popen([PROGRAM, "-c", self._config])
        while self.process.poll() is None:
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
                return self
            time.sleep(0.02)
        raise RuntimeError("mosquitto did not start")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Listener:
    def __init__(self, broker):
        self.messages, self.is_listening = [], False
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        client.username_pw_set(USER, PASSWORD)
        client.on_connect = lambda *_: client.subscribe("#", qos=1)
        client.on_subscribe = lambda *_: setattr(self, "is_listening", True)
        client.on_message = lambda _, __, message: self.messages.append((message.topic, message.payload.decode()))
        client.connect("127.0.0.1", broker.port)

    def on(self, topic):
        return [payload for where, payload in self.messages if where == topic]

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

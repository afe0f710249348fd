"""A connection to an MQTT broker that is made again whenever it ends. It works only while it is polled."""

import secrets
import time
from contextlib import suppress

from paho.mqtt.client import Client, ConnectFlags, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from teachcam.live.outputs.broker import Broker
from teachcam.system.failures import describe
from teachcam.system.tls import tls_context

KEEPALIVE_SECONDS = 10  # which is also how long a broker has to accept the connection
CONNECT_SECONDS = 4.0
RETRY_SECONDS = 1.0, 2.0, 4.0
_LOGIN_REFUSALS = ("Bad user name or password", "Not authorized", "Banned")


class MqttConnection:
    """It asks for MQTT 5, in which a broker says what it denies, and else at once for 3.1.1."""

    def __init__(self, broker: Broker) -> None:
        self.fault = ""  # completes "The broker …"
        self.is_connected = False
        self.connections = 0
        self.answer: ReasonCode | None = None  # to the last message
        self.is_called_offline = False  # by the will of an earlier run, or by another teachcam with this topic
        self._broker = broker
        # With the same id the broker drops a dead connection at once, and not later with its will. Two teachcams with
        # one id would push each other out.
        self._id = f"teachcam{secrets.token_hex(6)}"
        self._client: Client | None = None
        self._protocol = MQTTProtocolVersion.MQTTv5
        self._refusal: ReasonCode | None = None
        self._failures = 0
        self._next_try = 0.0
        self._message_id = 0
        self._may_listen, self._awaits_subscription = True, False

    def poll(self, seconds: float) -> None:
        """Waits at most that long for news, unless it has to connect."""
        if client := self._client:
            try:
                has_ended = client.loop(seconds) or not client.socket()
            except Exception:  # paho raises all kinds for a packet that it cannot read
                has_ended = True
            if has_ended:
                self._on_end()
        elif time.perf_counter() < self._next_try:
            time.sleep(seconds)
        else:
            self._connect()

    def publish(self, topic: str, payload: str, retain: bool) -> None:
        """`answer` tells what came of it."""
        self.answer = None
        if self._client:
            self._message_id = self._client.publish(topic, payload, qos=1, retain=retain).mid

    def close(self) -> None:
        client, self._client = self._client, None
        if client and self.is_connected:
            with suppress(OSError):
                client.disconnect()
        self.is_connected = False

    def _connect(self) -> None:
        broker = self._broker
        client = Client(CallbackAPIVersion.VERSION2, self._id, protocol=self._protocol)
        client.on_connect, client.on_publish = self._on_connect, self._on_publish
        client.on_subscribe, client.on_message = self._on_subscribe, self._on_status
        client.connect_timeout = CONNECT_SECONDS
        client.will_set(f"{broker.topic}/status", "offline", qos=1, retain=True)
        if broker.user:
            client.username_pw_set(broker.user, broker.password or None)
        if broker.scheme == "mqtts":
            client.tls_set_context(tls_context())
        try:
            client.connect(broker.host, broker.port, KEEPALIVE_SECONDS)
        except OSError as error:
            self._retry_later(f"cannot be reached ({describe(error)})")
        else:
            self._client, self._refusal = client, None

    def _on_end(self) -> None:
        was_connected, self.is_connected, self._client = self.is_connected, False, None
        if self._awaits_subscription:  # some brokers hang up on a user who may only publish
            self._may_listen = False
        # Older brokers refuse version 5 with any code, or just hang up.
        refusal = str(self._refusal or "")
        if self._protocol is MQTTProtocolVersion.MQTTv5 and not (was_connected or refusal in _LOGIN_REFUSALS):
            self._protocol = MQTTProtocolVersion.MQTTv311
        else:
            self._retry_later(f"refused the connection ({refusal})" if refusal else "dropped the connection")

    def _retry_later(self, fault: str) -> None:
        self.fault, self._protocol = fault, MQTTProtocolVersion.MQTTv5
        self._next_try = time.perf_counter() + RETRY_SECONDS[min(self._failures, len(RETRY_SECONDS) - 1)]
        self._failures += 1

    def _on_connect(self, client: Client, _: None, flags: ConnectFlags, reason: ReasonCode, properties: object) -> None:
        if reason.is_failure:
            self._refusal = reason
            return
        self.is_connected, self.fault, self._failures = True, "", 0
        self.connections += 1
        if self._may_listen:
            self._awaits_subscription = True
            client.subscribe(f"{self._broker.topic}/status")

    def _on_subscribe(self, *_: object) -> None:
        self._awaits_subscription = False

    def _on_publish(self, _: Client, __: None, message_id: int, reason: ReasonCode, properties: object) -> None:
        if message_id == self._message_id:
            self.answer = reason

    def _on_status(self, _: Client, __: None, message: MQTTMessage) -> None:
        self.is_called_offline |= message.payload == b"offline" and not message.retain  # a retained one is old

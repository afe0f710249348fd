"""Events and counts to an MQTT broker. paho connects, and connects again, on a thread of its own."""

import json
import ssl
import sys
import threading
import time
from collections.abc import Callable

import truststore
from paho.mqtt.client import Client, ConnectFlags
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from teachcam.errors import UserError, describe
from teachcam.live.events import Count, Event
from teachcam.live.outputs import home_assistant
from teachcam.live.outputs.broker import Broker
from teachcam.live.outputs.event_output import ALL_KINDS, EventOutput

KEEPALIVE_SECONDS = 10
SLOW_SECONDS = 4.0
MAX_RETRY_SECONDS = 4


class Mqtt(EventOutput):
    """One message is under way at a time, so all that waits is in the output's own bounded queue."""

    def __init__(self, broker: Broker, kinds: frozenset[str] = ALL_KINDS) -> None:
        super().__init__(f"output to the MQTT broker at {broker.place}", kinds)
        self._broker = broker
        self._connections = 0
        self._connection_fault = ""
        self._greeted = 0  # the connection on which the status and the entities were last sent
        self._announced: set[str] = set()
        self._counts_sent: tuple[Count, ...] | None = None
        self._acknowledged = 0  # the number of the last message that the broker took
        self._changed = threading.Event()
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_connect_fail, client.on_publish = self._on_connect_fail, self._on_publish
        client.connect_timeout = SLOW_SECONDS
        client.reconnect_delay_set(1, MAX_RETRY_SECONDS)
        client.will_set(f"{broker.topic}/status", "offline", qos=1, retain=True)
        if broker.user:
            client.username_pw_set(broker.user, broker.password or None)
        if broker.scheme == "mqtts":
            client.tls_set_context(truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT))

    @property
    def is_connected(self) -> bool:
        return self._client.is_connected()

    @property
    def is_stalled(self) -> bool:
        return False  # `fault` says more

    def start(self) -> None:
        self._client.connect_async(self._broker.host, self._broker.port, KEEPALIVE_SECONDS)
        self._client.loop_start()
        super().start()

    def send(self, event: Event) -> None:
        if self._send_state() and self._publish(f"{self._broker.topic}/events", json.dumps(event.record())):
            self.sent += 1

    def idle(self) -> None:
        self._send_state()

    def finish(self) -> None:
        self.stop()
        try:
            if self._send_state():
                self._publish(f"{self._broker.topic}/status", "offline", retain=True)
        finally:
            self._client.disconnect()
            self._client.loop_stop()
        if self.unsent or not self._connections:
            lost = f"{self.unsent} events were not delivered." if self.unsent else "It never connected."
            raise UserError(f"{lost} {self.fault}".strip())

    def _send_state(self) -> bool:
        """All of it again after each connection, as a broker that has restarted may have forgotten it."""
        if not self._wait_until(lambda: self.is_connected and self._connections > 0):
            return False
        topic, counts, messages = self._broker.topic, self.counts, {}
        is_new_connection, self._greeted = self._greeted != self._connections, self._connections
        if is_new_connection:
            self._announced.clear()
        if is_new_connection or counts != self._counts_sent:
            entities = home_assistant.discovery(topic, counts)
            messages = {where: json.dumps(entities[where]) for where in entities if where not in self._announced}
            messages[f"{topic}/counts"] = json.dumps({home_assistant.count_id(each): each._asdict() for each in counts})
            self._announced.update(entities)
            self._counts_sent = counts
        if is_new_connection:
            messages[f"{topic}/status"] = "online"
        return all(self._publish(where, payload, retain=True) for where, payload in messages.items())

    def _publish(self, topic: str, payload: str, retain: bool = False) -> bool:
        """If the connection drops meanwhile, paho sends it again on the next."""
        if not self._wait_until(lambda: self.is_connected):
            return False
        message = self._client.publish(topic, payload, qos=1, retain=retain)
        return self._wait_until(lambda: message.mid == self._acknowledged)

    def _wait_until(self, condition: Callable[[], bool]) -> bool:
        started = time.perf_counter()
        while not condition():
            is_slow = time.perf_counter() - started > SLOW_SECONDS
            if cause := self._connection_fault or ("does not answer" if is_slow else ""):
                self.fault = f"The MQTT broker at {self._broker.place} {cause}."
            if self.is_overdue or (self._is_ending and self.fault):
                return False
            self._changed.wait(0.1)
            self._changed.clear()
        self.fault = ""
        return True

    def _on_connect(self, _: Client, __: None, flags: ConnectFlags, reason: ReasonCode, properties: object) -> None:
        self._connection_fault = f"refused the connection ({reason})" if reason.is_failure else ""
        if not reason.is_failure:
            self._connections += 1
        self._changed.set()

    def _on_publish(self, _: Client, __: None, mid: int, reason: ReasonCode, properties: object) -> None:
        self._acknowledged = mid
        self._changed.set()

    def _on_connect_fail(self, *_: object) -> None:
        error = sys.exception()  # paho passes none, but calls this while it handles one
        self._connection_fault = f"cannot be reached ({describe(error)})" if error else "cannot be reached"

    def _on_disconnect(self, *_: object) -> None:
        self._connection_fault = self._connection_fault or "dropped the connection"

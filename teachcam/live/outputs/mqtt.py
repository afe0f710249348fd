"""Events, counts and the camera's state to an MQTT broker."""

import json
import math
import time
from collections.abc import Callable

from teachcam.errors import UserError
from teachcam.live.actions import Publish
from teachcam.live.events import Count, Event
from teachcam.live.frames import BLIND_SECONDS, Result
from teachcam.live.outputs import home_assistant
from teachcam.live.outputs.broker import Broker
from teachcam.live.outputs.event_output import ALL_KINDS, EventOutput, event_record
from teachcam.live.outputs.mqtt_connection import MqttConnection

SLOW_SECONDS = 4.0
POLL_SECONDS = 0.05


class Mqtt(EventOutput):
    """One message is under way at a time, so all that waits is in the output's own bounded queue."""

    def __init__(self, broker: Broker, kinds: frozenset[str] = ALL_KINDS) -> None:
        super().__init__(f"output to the MQTT broker at {broker.place}", kinds)
        self.destination = Publish.key
        self._broker, self._topic = broker, broker.topic
        self._connection = MqttConnection(broker)
        self._counts: tuple[Count, ...] | None = None  # the latest
        self._blind_from = math.inf
        self._greeted = 0  # the connection that has been sent what follows
        self._retained: dict[str, str] = {}
        self._counts_sent: tuple[Count, ...] | None = None
        self._denied: dict[str, str] = {}  # the reason for each topic
        self._is_heard = False  # whether the broker has taken anything under our topic

    @property
    def is_stalled(self) -> bool:
        return False  # `fault` says more

    @property
    def trouble(self) -> str:
        """A denial holds nothing up, so it is no `fault`."""
        denied = self._denied.copy()
        if self.fault or not denied:
            return self.fault
        topic = min(denied, key=lambda topic: (topic != f"{self._topic}/events", len(topic), topic))
        return f"The MQTT broker at {self._broker.place} denies the topic {topic} ({denied[topic]})."

    def start(self) -> None:
        self._blind_from = time.perf_counter() + BLIND_SECONDS
        super().start()

    def offer(self, result: Result) -> None:
        is_file = result.frame.position is not None  # which may be paused for as long as the user likes
        self._blind_from = math.inf if is_file else time.perf_counter() + BLIND_SECONDS
        self._counts = result.counts
        super().offer(result)

    def send(self, event: Event) -> None:
        match event.actions:
            case [Publish(topic, message)]:
                pass
            case _:
                topic, message = f"{self._topic}/events", json.dumps(event_record(event))
        if self._send_state() and self._publish(topic, message):
            self.sent += topic not in self._denied

    def idle(self) -> None:
        self._connection.poll(0)
        self._send_state()

    def finish(self) -> None:
        self.stop()
        try:
            if self._send_state():
                self._publish(f"{self._topic}/status", "offline", retain=True)
        finally:
            self._connection.close()
        if self.unsent:
            raise UserError(f"{self.unsent} events were not delivered. {self.trouble}".strip())
        if not self._is_heard:
            raise UserError(f"Nothing was delivered. {self.trouble}".strip())

    def _send_state(self) -> bool:
        """All of it again after each connection, as a broker that has restarted may have forgotten it."""
        connection = self._connection
        if not self._wait_until(lambda: connection.is_connected):
            return False
        if self._greeted != connection.connections:
            self._greeted, self._counts_sent = connection.connections, None
            self._retained.clear()
        if connection.is_called_offline:
            connection.is_called_offline = False
            self._retained.pop(f"{self._topic}/status", None)
        for topic, payload in self._state().items():
            if self._retained.get(topic) != payload:
                self._retained[topic] = payload
                if not self._publish(topic, payload, retain=True):
                    return False
        return True

    def _state(self) -> dict[str, str]:
        """No counts go out before the first frame, as Home Assistant would take them for a reset to zero."""
        topic, counts, state = self._topic, self._counts, {}
        is_blind = time.perf_counter() > self._blind_from
        if not self._retained or counts != self._counts_sent:
            entities = home_assistant.discovery(topic, counts or ())
            state = {where: json.dumps(entity) for where, entity in entities.items()}
            if counts is not None:
                rows = {home_assistant.count_id(count): count._asdict() for count in counts}
                state[f"{topic}/counts"] = json.dumps(rows)
            self._counts_sent = counts
        if is_blind or counts is not None:
            state[f"{topic}/camera"] = "offline" if is_blind else "online"
        return state | {f"{topic}/status": "online"}

    def _publish(self, topic: str, payload: str, retain: bool = False) -> bool:
        """Returns whether the broker answered. If the connection drops first, it is sent again on the next."""
        connection = self._connection
        while self._wait_until(lambda: connection.is_connected):
            connection.publish(topic, payload, retain)
            if not self._wait_until(lambda: connection.answer is not None or not connection.is_connected):
                break
            if (answer := connection.answer) is None:
                continue
            if answer.is_failure:
                self._denied[topic] = str(answer)
            else:
                self._denied.pop(topic, None)
                self._is_heard |= topic.startswith(f"{self._topic}/")
            return True
        return False

    def _wait_until(self, condition: Callable[[], bool]) -> bool:
        started = time.perf_counter()
        while not condition():
            is_slow = time.perf_counter() - started > SLOW_SECONDS
            if cause := self._connection.fault or ("does not answer" if is_slow else ""):
                self.fault = f"The MQTT broker at {self._broker.place} {cause}."
            if self.is_overdue or (self._is_ending and self.fault):
                return False
            self._connection.poll(POLL_SECONDS)
        self.fault = ""
        return True

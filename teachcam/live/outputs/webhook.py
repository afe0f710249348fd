"""Each event as an HTTP POST. The address is often the secret itself, so only its host is ever shown."""

import json
import time
from http import HTTPStatus

from teachcam.errors import UserError
from teachcam.live.actions import webhook_address
from teachcam.live.events import Event
from teachcam.live.outputs.event_output import ALL_KINDS, EventOutput, event_record
from teachcam.live.outputs.web_request import Post

REQUEST_SECONDS = 15.0  # from looking up the host to the end of the answer's headers
RETRY_SECONDS = 2.0  # while the server is away or busy
FEW_RETRIES = (0.5, 1.0, 2.0)  # the pauses, in seconds, where the event itself may be what the server cannot take
_BUSY_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS, *range(502, 505))


class Webhook(EventOutput):
    def __init__(self, url: str, kinds: frozenset[str] = ALL_KINDS) -> None:
        self._address = webhook_address(url)
        super().__init__(f"webhook at {self._address}", kinds)
        self._last_fault = ""
        self._was_refused = False  # the last event
        self._has_given_up = False

    @property
    def is_stalled(self) -> bool:
        return False  # every request has a deadline, whose fault says more

    def send(self, event: Event) -> None:
        """It tries until the server is back, so that events keep their order."""
        body = json.dumps(event_record(event)).encode()
        pauses = list(FEW_RETRIES[:1] if self._was_refused else FEW_RETRIES)  # or a broken server would hold all up
        while not (self._has_given_up or self.is_overdue):
            is_last_try = self._is_ending
            status, fault = self._post(body)
            self.fault, self._last_fault = fault, fault or self._last_fault
            if status is None or status in _BUSY_STATUSES:
                self._has_given_up = is_last_try
                self._stopping.wait(RETRY_SECONDS)
            elif pauses and (not status or status >= HTTPStatus.INTERNAL_SERVER_ERROR):
                time.sleep(pauses.pop(0))
            else:
                self._was_refused = bool(fault)
                self.sent += not fault
                return

    def finish(self) -> None:
        if self.unsent:
            raise UserError(f"{self.unsent} events were not delivered. {self._last_fault}".strip())

    def _post(self, body: bytes) -> tuple[int | None, str]:
        """The status, and what is wrong. It is None if the server is away, and 0 if it is there and takes too long."""
        post, deadline = Post(self._address, body), time.perf_counter() + REQUEST_SECONDS
        while not post.finished.wait(0.05):
            if self.is_overdue or time.perf_counter() > deadline:
                post.abandon()
                return 0 if post.has_connected else None, f"The {self.name} does not answer in time."
        if not post.status:
            return None, f"The {self.name} does not answer ({post.cause})."
        is_taken = HTTPStatus.OK <= post.status < HTTPStatus.MULTIPLE_CHOICES
        return post.status, "" if is_taken else f"The {self.name} refused an event, with HTTP status {post.status}."

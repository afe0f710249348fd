"""Feeding the outputs. Frames come from the capture thread and results from the inference thread, each at its rate."""

import threading
from collections import deque
from dataclasses import replace

from teachcam.live.events import MAX_WAITING_EVENTS, Event
from teachcam.live.frames import NO_FRAME, Result
from teachcam.live.outputs.base import Output, Tap

PATIENCE_SECONDS = 0.1  # a frame waits this long for its own boxes, before it goes on with the latest


class Taps:
    def __init__(self) -> None:
        self._outputs: list[Output] = []
        self._waiting: deque[Result] = deque()  # frames that have no boxes yet
        self._latest: Result | None = None
        self._events: deque[Event] = deque(maxlen=MAX_WAITING_EVENTS)  # to go with the next frame, and that one only
        self._lock = threading.Lock()

    @property
    def need_model(self) -> bool:
        with self._lock:
            return any(output.tap is not Tap.FRAMES and not output.is_passive for output in self._outputs)

    @property
    def need_frames(self) -> bool:
        return any(not output.is_passive for output in self._outputs)

    def add(self, output: Output) -> None:
        with self._lock:
            self._outputs.append(output)

    def remove(self, output: Output) -> None:
        with self._lock:
            self._release(len(self._waiting))
            self._outputs = [other for other in self._outputs if other is not output]

    def forget_boxes(self) -> None:
        """For when the latest boxes say nothing about the frames to come."""
        with self._lock:
            self._release(len(self._waiting))
            self._latest = None

    def put_frame(self, unboxed: Result) -> None:
        with self._lock:
            self._offer(Tap.FRAMES, unboxed)
            too_old = unboxed.frame.captured - PATIENCE_SECONDS
            self._release(sum(waiting.frame.captured < too_old for waiting in self._waiting))
            self._waiting.append(unboxed)

    def put_result(self, result: Result) -> None:
        with self._lock:
            self._offer(Tap.RESULTS, result)
            frames = [waiting.frame for waiting in self._waiting]
            is_waiting = result.frame in frames
            if is_waiting:
                self._release(frames.index(result.frame))
            self._latest = result
            self._events.extend(result.events)
            if is_waiting:
                self._release(1)

    def put_event(self, event: Event, only_to: Output | None = None) -> None:
        """For one that comes with no frame."""
        with self._lock:
            result = replace(self._latest or Result.unboxed(NO_FRAME, False), events=(event,))
            for output in [only_to] if only_to else self._outputs:
                output.offer_events(result)

    def _release(self, count: int) -> None:
        for _ in range(count):
            unboxed, latest = self._waiting.popleft(), self._latest
            boxed = latest if latest and latest.frame.size == unboxed.frame.size else unboxed
            if boxed.frame is not unboxed.frame:  # nobody has looked at this one
                boxed = replace(boxed, is_still=False, is_reused=False)
            events = tuple(self._events)
            self._events.clear()
            self._offer(
                Tap.FRAMES_WITH_BOXES, replace(boxed, frame=unboxed.frame, mirror=unboxed.mirror, events=events)
            )

    def _offer(self, tap: Tap, result: Result) -> None:
        for output in self._outputs:
            if output.tap is tap:
                output.offer(result)

"""Feeding the outputs. Frames come from the capture thread and results from the inference thread, each at its rate."""

import threading
from collections import deque
from dataclasses import replace

from teachcam.live.frames import Result
from teachcam.live.outputs.base import Output, Tap

PATIENCE_SECONDS = 0.1  # a frame waits this long for its own boxes, before it goes on with the latest


class Taps:
    def __init__(self) -> None:
        self._outputs: list[Output] = []
        self._waiting: deque[Result] = deque()  # frames that have no boxes yet
        self._latest: Result | None = None
        self._lock = threading.Lock()

    @property
    def need_model(self) -> bool:
        with self._lock:
            return any(output.tap is not Tap.FRAMES for output in self._outputs)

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
            if result.frame in frames:
                self._release(frames.index(result.frame))
                self._latest = result
                self._release(1)
            else:
                self._latest = result

    def _release(self, count: int) -> None:
        for _ in range(count):
            unboxed, latest = self._waiting.popleft(), self._latest
            if latest and latest.frame.picture.shape == unboxed.frame.picture.shape:
                self._offer(Tap.FRAMES_WITH_BOXES, replace(latest, frame=unboxed.frame, mirror=unboxed.mirror))
            else:
                self._offer(Tap.FRAMES_WITH_BOXES, unboxed)

    def _offer(self, tap: Tap, result: Result) -> None:
        for output in self._outputs:
            if output.tap is tap:
                output.offer(result)

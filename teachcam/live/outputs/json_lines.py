"""Frames and events as lines of JSON, in a file or on standard output."""

import errno
import json
import sys
import threading
from collections.abc import Iterable
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Any, TextIO

from teachcam.boxes import Boxes
from teachcam.errors import UserError
from teachcam.live.events import Event
from teachcam.live.frames import Result
from teachcam.live.outputs.base import Output, ReaderLeft, Tap
from teachcam.live.outputs.event_output import EventOutput
from teachcam.system.streams import disconnect

LINE_MARK = b'{"source": '
EVENT_MARK = b'{"event": '
STANDARD_OUTPUT = "-"


def frame_line(source: str, index: int, size: tuple[int, int], ms: float, boxes: Boxes, **more: Any) -> str:
    record = {"source": source, "frame": index, "width": size[0], "height": size[1], "ms": round(ms, 2)}
    return json.dumps(record | more | {"detections": boxes.records()}) + "\n"


def result_line(source: str, index: int, size: tuple[int, int], result: Result, boxes: Boxes, **more: Any) -> str:
    if result.is_reused:
        return frame_line(source, index, size, 0.0, boxes, **more, reused=True)
    return frame_line(source, index, size, sum(result.timing), boxes, **more)


def event_line(event: Event, **more: Any) -> str:
    return json.dumps(event.record() | more) + "\n"


class Lines:
    """Each line is flushed, and stays whole also if two threads write."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._lock = stream, threading.Lock()

    def write(self, line: str) -> None:
        try:
            with self._lock:
                self._stream.write(line)
                self._stream.flush()
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # the second is Windows' word for it
                raise
            disconnect(self._stream)  # or Python would flush it again on exit, and complain
            raise ReaderLeft from None


def open_lines(targets: Iterable[str | None], open_files: ExitStack) -> dict[str, Lines]:
    """While standard output is a target, whatever else is printed goes to standard error."""
    lines = {}
    for target in set(filter(None, targets)):
        if target == STANDARD_OUTPUT:
            lines[target] = Lines(sys.stdout)
            open_files.enter_context(redirect_stdout(sys.stderr))
        else:
            lines[target] = Lines(open_files.enter_context(Path(target).open("w", encoding="utf-8")))  # noqa: SIM115
    return lines


class FrameLines(Output):
    def __init__(self, lines: Lines, source: str) -> None:
        super().__init__("--jsonl output", Tap.RESULTS)
        self._lines, self._source, self._index = lines, source, 0

    @property
    def stall_message(self) -> str:
        return f"The {self.name} has stalled, and is losing frames. Its reader or its disk is too slow."

    def handle(self, result: Result) -> None:
        frame = result.frame
        self._lines.write(result_line(self._source, self._index, frame.size, result, result.boxes, time=frame.time))
        self._index += 1


class EventLines(EventOutput):
    def __init__(self, lines: Lines, kinds: frozenset[str]) -> None:
        super().__init__("--events output", kinds)
        self._lines = lines

    def send(self, event: Event) -> None:
        self._lines.write(event_line(event))
        self.sent += 1

    def finish(self) -> None:
        if self.dropped:
            raise UserError(f"{self.dropped} events were dropped, as its reader or its disk was too slow.")

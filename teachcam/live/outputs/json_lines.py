"""Frames and events as lines of JSON, in a file or on standard output."""

import json
import sys
import threading
import time
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Any, TextIO

from teachcam.boxes import Boxes
from teachcam.errors import UserError
from teachcam.live.events import MAX_WAITING_EVENTS, Event
from teachcam.live.frames import Result
from teachcam.live.outputs.base import IDLE_SECONDS, Output, ReaderLeft, Tap
from teachcam.live.outputs.event_output import EventOutput, event_record
from teachcam.live.outputs.file_lock import sole_writer
from teachcam.live.outputs.line_file import LineFile, check_line_file
from teachcam.system.failures import describe
from teachcam.system.processes import write_if_read

LINE_MARK = b'{"source": '
EVENT_MARK = b'{"event": '
STANDARD_OUTPUT = "-"

Record = dict[str, Any]


def frame_record(source: str, index: int, size: tuple[int, int], ms: float, boxes: Boxes, **more: Any) -> Record:
    record = {"source": source, "frame": index, "width": size[0], "height": size[1], "ms": round(ms, 2)}
    return record | more | {"detections": boxes.records()}


def frame_line(source: str, index: int, size: tuple[int, int], ms: float, boxes: Boxes, **more: Any) -> str:
    return json.dumps(frame_record(source, index, size, ms, boxes, **more)) + "\n"


def result_record(source: str, index: int, size: tuple[int, int], result: Result, boxes: Boxes, **more: Any) -> Record:
    if result.is_reused:
        return frame_record(source, index, size, 0.0, boxes, **more, reused=True)
    return frame_record(source, index, size, sum(result.timing), boxes, **more)


def event_line(event: Event, **more: Any) -> str:
    return json.dumps(event_record(event, **more)) + "\n"


class LineStream:
    """Each line is flushed, and stays whole also if two threads write."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._lock = stream, threading.Lock()
        self.has_reader = True

    def write(self, line: str) -> None:
        with self._lock:
            self.has_reader = self.has_reader and write_if_read(self._stream, line)
        if not self.has_reader:
            raise ReaderLeft


Lines = LineStream | LineFile


def open_lines(
    jsonl: str | None, events: str | None, open_files: ExitStack, *, carry_on: bool = False
) -> tuple[Lines | None, Lines | None]:
    """No file is changed until both have been checked. While standard output is used, prints go to standard error."""
    targets = ((jsonl, LINE_MARK), (events, EVENT_MARK))
    marks = [(target, mark) for target, mark in targets if target and target != STANDARD_OUTPUT]
    if len({Path(target).resolve() for target, _ in marks}) < len(marks):
        raise UserError(f"{events}: --jsonl and --events need a file each")
    for target, mark in marks:
        check_line_file(Path(target), mark)
        if not _is_pipe_or_device(Path(target)):
            open_files.enter_context(sole_writer(Path(target)))
    lines: dict[str | None, Lines] = {}
    for target, mark in marks:
        if _is_pipe_or_device(path := Path(target)):
            lines[target] = LineStream(open_files.enter_context(path.open("w", encoding="utf-8")))
        else:
            lines[target] = file = LineFile(path, mark, carries_on=carry_on)
            open_files.callback(file.close)
    if STANDARD_OUTPUT in (jsonl, events):
        lines[STANDARD_OUTPUT] = LineStream(sys.stdout)
        open_files.enter_context(redirect_stdout(sys.stderr))
    return lines.get(jsonl), lines.get(events)


def _is_pipe_or_device(path: Path) -> bool:
    return path.exists() and not path.is_file()


def _try_writing(lines: Lines, line: str) -> str:
    """Returns why the line was not written, if that may pass."""
    try:
        lines.write(line)
    except OSError as error:
        if not (isinstance(lines, LineFile) and lines.carries_on):
            raise
        return describe(error)
    return ""


class FrameLines(Output):
    def __init__(self, lines: Lines, source: str) -> None:
        super().__init__("--jsonl output", Tap.RESULTS)
        self._lines, self._source, self._index = lines, source, 0
        self._unwritten, self._cause = 0, ""

    @property
    def stall_message(self) -> str:
        return f"The {self.name} has stalled, and is losing frames. Its reader or its disk is too slow."

    @property
    def loss_message(self) -> str:
        unwritten = f"The {self.name} lacks {self._unwritten} frames that could not be written."
        return f"{super().loss_message} {unwritten if self._unwritten else ''}".strip()

    def handle(self, result: Result) -> None:
        frame = result.frame
        record = result_record(self._source, self._index, frame.size, result, result.boxes, time=frame.time)
        self._cause = cause = _try_writing(self._lines, json.dumps(record) + "\n")
        self.fault = cause and f"The {self.name} cannot write, and loses frames until it can. {cause}."
        self._unwritten += bool(cause)
        self._index += 1

    def finish(self) -> None:
        if self._cause:
            raise UserError(self._cause)


class EventLines(EventOutput):
    def __init__(self, lines: Lines, kinds: frozenset[str]) -> None:
        super().__init__("--events output", kinds)
        self._lines = lines
        self._cause = "Its reader or its disk was too slow"
        self._unwritten = 0

    def send(self, event: Event) -> None:
        while cause := _try_writing(self._lines, event_line(event)):
            self._cause = cause
            self.fault = f"The {self.name} cannot write. The first {MAX_WAITING_EVENTS} events will wait. {cause}."
            if self._is_ending:
                self._unwritten += 1
                return
            time.sleep(IDLE_SECONDS)
        self.fault = ""
        self.sent += 1

    def idle(self) -> None:
        if isinstance(self._lines, LineStream) and not self._lines.has_reader:  # as --jsonl found
            raise ReaderLeft

    def finish(self) -> None:
        if lost := self.dropped + self._unwritten:
            raise UserError(f"{lost} events were not written. {self._cause}.")

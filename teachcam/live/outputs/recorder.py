"""Recording frames to one MP4, timed by the capture clock."""

import json
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TextIO

from teachcam.drawing import annotated
from teachcam.live.frames import Result
from teachcam.live.outputs.base import Output, Tap
from teachcam.live.outputs.json_lines import result_record
from teachcam.live.outputs.mp4 import Encoder, Mp4File
from teachcam.system.files import claim_free_path


class Recorder(Output):
    """With no `start`, `handle` and `finish` write on the caller's thread."""

    def __init__(self, path: Path, *, annotate: bool = True, log: bool = False, comment: str = "") -> None:
        super().__init__("recording", Tap.FRAMES_WITH_BOXES if annotate or log else Tap.FRAMES)
        self._wanted_path = path
        self.frames = 0
        self.seconds = 0.0
        self._annotate, self._keeps_log, self._comment = annotate, log, comment
        self._open_files = ExitStack()
        self._last: Result | None = None
        self._log: TextIO | None = None
        self._unlogged: list[dict[str, Any]] = []  # until the video has its name

    @property
    def path(self) -> Path:
        return self._file.path if self._last else self._wanted_path

    def handle(self, result: Result) -> None:
        if self._last is None:
            self._open(result)
        self._last = result
        self._write(result, result.frame.captured)

    def idle(self) -> None:
        """Repeating the last picture keeps true time across a gap, and pushes what came before it to the disk."""
        if self._last:
            self._write(self._last, time.perf_counter(), repeat=True)

    def finish(self) -> None:
        self._open_files.close()

    def _open(self, first: Result) -> None:
        self._encoder = Encoder(first.frame.picture)
        self._open_files.callback(self._encoder.close)
        self._open_files.callback(self._close_log)
        self._file = Mp4File(self.path, self._encoder, self._open_log, self._comment)
        self._open_files.callback(self._file.close)

    def _write(self, result: Result, moment: float, **marks: bool) -> None:
        picture, boxes = self._encoder.fit(*result.as_shown())
        self._file.write(self._encoder.encode(annotated(picture, boxes) if self._annotate else picture, moment))
        self.seconds = self._file.seconds
        if self._keeps_log:
            size, seconds = self._encoder.size, round(self.seconds, 4)
            self._unlogged.append(result_record("", self.frames, size, result, boxes, time=seconds, **marks))
            self._write_log()
        self.frames += 1

    def _open_log(self, video: Path) -> None:
        if self._keeps_log:
            self._log = claim_free_path(video.with_suffix(".jsonl")).open("w", 1, "utf-8")
            self._write_log()

    def _write_log(self) -> None:
        while self._log and self._unlogged:
            self._log.write(json.dumps(self._unlogged.pop(0) | {"source": self.path.name}) + "\n")

    def _close_log(self) -> None:
        if self._log:
            self._log.close()

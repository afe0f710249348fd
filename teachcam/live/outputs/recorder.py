"""Recording frames to one MP4, timed by the capture clock."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

from teachcam.drawing import annotated
from teachcam.live.frames import Result
from teachcam.live.outputs.base import Output, Tap
from teachcam.live.outputs.json_lines import result_line
from teachcam.live.outputs.mp4 import Encoder, Mp4File
from teachcam.system.files import claim_free_path


class Recorder(Output):
    """With no `start`, `handle` and `finish` write on the caller's thread."""

    def __init__(self, path: Path, *, annotate: bool = True, log: bool = False) -> None:
        super().__init__("recording", Tap.FRAMES_WITH_BOXES if annotate or log else Tap.FRAMES)
        self._wanted_path = path
        self.frames = 0
        self.seconds = 0.0
        self._annotate, self._keeps_log = annotate, log
        self._open_files = ExitStack()
        self._last: Result | None = None
        self._log: TextIO | None = None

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
        try:
            self._open_files.close()
        finally:
            if self.path.is_file() and not self.path.stat().st_size:
                self.path.unlink()

    def _open(self, first: Result) -> None:
        self._encoder = Encoder(first.frame.picture)
        self._open_files.callback(self._encoder.close)
        self._file = Mp4File(self.path, self._encoder)
        self._open_files.callback(self._file.close)
        if self._keeps_log:
            log_path = claim_free_path(self.path.with_suffix(".jsonl"))
            self._log = self._open_files.enter_context(log_path.open("w", 1, "utf-8"))

    def _write(self, result: Result, moment: float, **marks: bool) -> None:
        picture, boxes = self._encoder.fit(*result.as_shown())
        self._file.write(self._encoder.encode(annotated(picture, boxes) if self._annotate else picture, moment))
        self.seconds = self._file.seconds
        if self._log:
            size, seconds = self._encoder.size, round(self.seconds, 4)
            self._log.write(result_line(self.path.name, self.frames, size, result, boxes, time=seconds, **marks))
        self.frames += 1

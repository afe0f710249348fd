"""A CSV file that holds the latest counts."""

import time
from pathlib import Path

from teachcam.live.events import Count, counts_as_csv
from teachcam.live.frames import Result
from teachcam.live.outputs.base import Output, Tap
from teachcam.system.files import write_atomically

COUNTS_MARK = ",".join(Count._fields).encode()
PAUSE_SECONDS = 2.0  # between two savings


class CountsFile(Output):
    def __init__(self, path: Path) -> None:
        super().__init__("--counts output", Tap.RESULTS)
        self._path, self._due = path, 0.0
        self._counts: tuple[Count, ...] = ()
        self._saved: tuple[Count, ...] | None = None

    def offer(self, result: Result) -> None:
        """Nothing is queued, as only the latest counts matter."""
        self._counts = result.counts

    def handle(self, result: Result) -> None:
        self.offer(result)

    def idle(self) -> None:
        if time.perf_counter() < self._due:
            return
        try:
            self.finish()
            self.fault = ""
        except PermissionError:  # a spreadsheet on Windows locks what it shows
            self.fault = f"{self._path} cannot be updated. It may be open in another program."
        self._due = time.perf_counter() + PAUSE_SECONDS

    def finish(self) -> None:
        if (counts := self._counts) != self._saved:
            write_atomically(self._path, counts_as_csv(counts))
            self._saved = counts

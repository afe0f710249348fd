"""Showing a run's events: to a person, or as JSON lines to the app."""

import sys
import time
from typing import Self

from tqdm import tqdm

from teachcam.runs.events import Event, Message, Progress, Validated, to_line
from teachcam.system.processes import disconnect


class Console:
    def __init__(self, as_json: bool = False, has_bar: bool = True) -> None:
        self._as_json, self._has_bar = as_json, has_bar
        self._bar: tqdm | None = None
        self._last_progress = 0.0
        self._pause = 0.5 if as_json or sys.stderr.isatty() else 10  # a log file wants few lines

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._close_bar()

    def __call__(self, event: Event) -> None:
        if isinstance(event, Progress):
            if time.monotonic() - self._last_progress < self._pause and event.fraction < 1:
                return
            self._last_progress = time.monotonic()
        try:
            if self._as_json:
                print(to_line(event))
            else:
                self._show(event)
            sys.stdout.flush()
        except OSError:  # the window, the terminal or a `tee` has gone, and the model must still be saved
            disconnect(sys.stdout)
            disconnect(sys.stderr)

    def _show(self, event: Event) -> None:
        match event:
            case Progress() if self._has_bar:
                if self._bar is None:
                    self._bar = tqdm(total=1, bar_format="Training {percentage:3.0f}% |{bar:24}| {desc}")
                self._bar.n = event.fraction
                left = tqdm.format_interval(event.seconds_left)
                self._bar.set_description_str(f"epoch {event.epoch:.1f}, loss {event.loss:.2f}, {left} left")
            case Validated():
                tqdm.write(f"Epoch {event.epoch:5.1f}  mAP50 {event.map50:.3f}  mAP50-95 {event.map50_95:.3f}")
            case Message():
                self._close_bar()
                print(event.text)

    def _close_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

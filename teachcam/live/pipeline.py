"""Capture thread → one-frame slot → inference thread → one-result slot."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from teachcam.live.analyser import Analyser, Tuning
from teachcam.live.capture import Capture
from teachcam.live.frames import Frame, Result, Slot
from teachcam.live.sources.base import Recorded, Source
from teachcam.live.sources.camera import Camera
from teachcam.live.sources.stills import Stills

JOIN_SECONDS = 6  # longer than any source's time-out

Sink = Callable[[Result], None]  # called on the inference thread, so it must not block


class Pipeline:
    def __init__(self, tuning: Tuning, on_result: Callable[[], None] = lambda: None) -> None:
        """`on_result` is called when `results` fills, and not again until it has been emptied."""
        self.tuning = tuning
        self.results: Slot[Result] = Slot()
        self.notices: deque[str] = deque(maxlen=10)
        self.sinks: tuple[Sink, ...] = ()
        self.frames_captured = 0
        self.is_watched = True  # with no one watching and no sink, the cores are left to training
        self._on_result = on_result
        self._frames: Slot[Frame] = Slot()
        self._captures: list[Capture] = []  # the last is the current one
        self._frozen = False
        self._model_fault = ""
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._infer, name="inference", daemon=True)
        self._thread.start()

    @property
    def source(self) -> Source | None:
        return self._captures[-1].source if self._captures else None

    @property
    def fault(self) -> str:
        return (self._captures[-1].fault if self._captures else "") or self._model_fault

    @property
    def frames_skipped(self) -> int:
        return self._frames.skipped + self.results.skipped

    @property
    def paused(self) -> bool:
        source = self.source
        return (source.paused or source.ended) if isinstance(source, Recorded) else self._frozen

    @paused.setter
    def paused(self, paused: bool) -> None:
        """A camera cannot wait, so only the view stops: a recording carries on."""
        source = self.source
        if isinstance(source, Recorded):
            if source.ended and not paused:
                source.seek(0)
            source.paused = paused
        else:
            self._frozen = paused

    def switch_to(self, source: Source) -> None:
        """Returns at once, even if the last source hangs."""
        for capture in self._captures:
            capture.stop()
        ending = [capture for capture in self._captures if capture.is_running]
        cameras = [c for c in ending if isinstance(c.source, Camera) and isinstance(source, Camera)]
        self._frozen = False
        self._captures = [
            *ending,
            Capture(source, self._deliver, self.notices.append, cameras[-1] if cameras else None),
        ]

    def tune(self, **changes: Any) -> None:
        self.tuning = replace(self.tuning, **changes)

    def add_sink(self, sink: Sink) -> None:
        self.sinks = (*self.sinks, sink)

    def remove_sink(self, sink: Sink) -> None:
        self.sinks = tuple(other for other in self.sinks if other != sink)

    def close(self) -> None:
        self._closing.set()
        for capture in self._captures:
            capture.stop()
        for capture in self._captures:
            capture.join(JOIN_SECONDS)
        self._thread.join()

    def _deliver(self, frame: Frame) -> None:
        self.frames_captured += 1
        self._frames.put(frame)

    def _infer(self) -> None:
        analyse = Analyser()
        shown: Frame | None = None
        shown_with = self.tuning
        while not self._closing.is_set():
            frame, tuning, result = self._frames.take(timeout=0.05), self.tuning, None
            try:
                if frame and (self.sinks or (self.is_watched and not self._frozen) or isinstance(self.source, Stills)):
                    result = analyse(frame, tuning, alone=isinstance(self.source, Stills))
                    for sink in self.sinks:
                        sink(result)
                if self._frozen or result is None:  # a picture that stands still must answer the sliders too
                    is_stale = tuning is not shown_with and (self.paused or isinstance(self.source, Stills))
                    result = analyse(shown, tuning, alone=True, is_repeat=True) if shown and is_stale else None
            except Exception as error:  # a model can fail on a size that it was not tried on
                self._model_fault = f"The model failed on this picture: {str(error).splitlines()[0][:200]}"
                continue
            if result:
                shown, shown_with, self._model_fault = result.frame, tuning, ""
                if self.results.put(result):
                    self._on_result()

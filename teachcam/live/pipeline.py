"""Capture thread → one-frame slot → inference thread → one-result slot. Each thread also feeds the outputs."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from teachcam.live.analyser import Analyser, Tuning
from teachcam.live.capture import Capture
from teachcam.live.events import Event
from teachcam.live.frames import Frame, Result, Slot
from teachcam.live.looker import Looker
from teachcam.live.outputs.base import Output
from teachcam.live.rules.engine import RuleEngine
from teachcam.live.rules.rule import Rule
from teachcam.live.sources.base import Need, Recorded, Source
from teachcam.live.sources.camera import Camera
from teachcam.live.sources.stills import Stills
from teachcam.live.taps import Taps
from teachcam.system.failures import describe

JOIN_SECONDS = 6  # longer than any source's time-out


class Pipeline:
    def __init__(self, tuning: Tuning, on_result: Callable[[], None] = lambda: None) -> None:
        """`on_result` is called when `results` fills, and not again until it has been emptied."""
        self.tuning = tuning
        self.rules: Sequence[Rule] = ()  # replaced whole, like the tuning
        self.results: Slot[Result] = Slot(Result.in_place_of)
        self.notices: deque[str] = deque(maxlen=10)
        self.frames_captured = 0
        self.shows_boxes = True  # if not, `results` gets plain frames, and the model runs only for an output
        self.is_on_screen = False  # whether the pictures of `results` are being painted
        self._on_result = on_result
        self._frames: Slot[Frame] = Slot()
        self._captures: list[Capture] = []  # the last is the current one
        self._taps = Taps()
        self._looker = Looker()
        self._shown: Frame | None = None
        self._shown_with: Tuning | None = None  # None if it has no boxes, or has not had all of its looks
        self._shown_lock = threading.RLock()  # three threads change those two
        self._is_view_frozen = False
        self._model_fault = ""
        self._switched = self._last_delivered = time.perf_counter()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._infer, name="inference", daemon=True)
        self._thread.start()

    @property
    def source(self) -> Source | None:
        return self._captures[-1].source if self._captures else None

    @property
    def source_fault(self) -> str:
        """Why no frames are coming. It is empty again with the next frame."""
        return self._captures[-1].fault if self._captures else ""

    @property
    def fault(self) -> str:
        return self.source_fault or self._model_fault

    @property
    def frames_skipped(self) -> int:
        return self._frames.skipped + self.results.skipped

    @property
    def paused(self) -> bool:
        """Whether the picture stands, and so the button says Play."""
        return self._is_playback_paused or self._has_playback_ended or self._is_view_frozen

    @paused.setter
    def paused(self, paused: bool) -> None:
        """A camera cannot wait, so only the view stops: a recording carries on."""
        source = self.source
        if source and source.ended and not paused:
            source.play_again()
        if isinstance(source, Recorded):
            source.paused = paused
        else:
            self._is_view_frozen = paused

    def switch_to(self, source: Source, rules: Sequence[Rule] = ()) -> None:
        """Returns at once, even if the last source hangs."""
        for capture in self._captures:
            capture.stop()
        self._switched = self._last_delivered = time.perf_counter()
        self.rules = rules
        ending = [capture for capture in self._captures if capture.is_running]
        cameras = [c for c in ending if isinstance(c.source, Camera) and isinstance(source, Camera)]
        with self._shown_lock:
            self._is_view_frozen, self._shown = False, None
        self._taps.forget_boxes()
        self._captures = [
            *ending,
            Capture(source, self._deliver, self.notices.append, cameras[-1] if cameras else None, self._need),
        ]

    def tune(self, **changes: Any) -> None:
        self.tuning = replace(self.tuning, **changes)

    def start_output(self, output: Output) -> None:
        output.start()
        self._taps.add(output)

    def stop_output(self, output: Output) -> None:
        """Returns at once, and the output finishes on its own thread."""
        self._taps.remove(output)
        output.stop()

    def try_out(self, event: Event, output: Output) -> None:
        """Only that output hears of the event."""
        self._taps.put_event(event, output)

    def close(self) -> None:
        self._closing.set()
        for capture in self._captures:
            capture.stop()
        for capture in self._captures:
            capture.join(JOIN_SECONDS)
        self._thread.join()
        self._looker.close()

    @property
    def _is_playback_paused(self) -> bool:
        return isinstance(source := self.source, Recorded) and source.paused

    @property
    def _has_playback_ended(self) -> bool:
        return bool((source := self.source) and source.ended)

    @property
    def _needs_model(self) -> bool:
        is_watching = self._taps.need_model or bool(self.tuning.regions or self.rules)
        return is_watching or (self.shows_boxes and not self._is_view_frozen)

    def _need(self) -> Need:
        if self.is_on_screen and not self._is_view_frozen:
            return Need.PICTURES
        return Need.THUMBNAILS if self._needs_model or self._taps.need_frames else Need.NOTHING

    def _deliver(self, frame: Frame) -> None:
        self.frames_captured += 1
        self._last_delivered = time.perf_counter()
        unboxed = Result.unboxed(frame, self.tuning.mirror)
        self._taps.put_frame(unboxed)
        if not (self.shows_boxes or self._is_view_frozen):
            self._show(unboxed, None)
        if self._needs_model:
            self._frames.put(frame)
        else:
            self._model_fault = ""
            self._taps.forget_boxes()

    def _show(self, result: Result, found_with: Tuning | None) -> None:
        with self._shown_lock:
            self._shown, self._shown_with = result.frame, found_with
            if self.results.put(result):
                self._on_result()

    def _infer(self) -> None:
        analyser, engine = Analyser(may_reuse=True, looker=self._looker), RuleEngine()
        unshown: tuple[Event, ...] = ()  # the outputs have had them, and `results` gets them with the next frame
        while not self._closing.is_set():
            frame, tuning, is_slide = self._frames.take(timeout=0.05), self.tuning, isinstance(self.source, Stills)
            if frame and (result := self._analyse(analyser, frame, tuning, alone=is_slide)):
                rules = self.rules
                result = engine(result, tuning, rules if frame.captured >= self._switched else ())
                self._taps.put_result(result)
                result, unshown = replace(result, events=unshown + result.events), ()
                with self._shown_lock:
                    is_overtaken = not self.shows_boxes and self._shown and self._shown.captured >= frame.captured
                    if not (self._is_view_frozen or is_overtaken):
                        self._show(result, None if result.timing.looks and not is_slide else tuning)
            elif frame is None and (source := self.source) and not source.is_finite:
                for event in engine.without_frame(self._last_delivered, bool(self.source_fault), self.rules):
                    self._taps.put_event(event)
                    unshown += (event,)
            stands_still = self._is_view_frozen or (frame is None and (self.paused or is_slide))
            if stands_still and self.shows_boxes:
                self._show_again(analyser, tuning)

    def _show_again(self, analyser: Analyser, tuning: Tuning) -> None:
        """A picture that stands still must answer the sliders too, and gets all of its second looks."""
        with self._shown_lock:
            shown = self._shown
            if shown is None or tuning is self._shown_with:
                return
            self._shown_with = tuning
        result = self._analyse(analyser, shown, tuning, alone=True, is_repeat=True)
        with self._shown_lock:
            if result and self._shown is shown:  # another source may have been chosen meanwhile
                self._show(result, tuning)

    def _analyse(self, analyser: Analyser, frame: Frame, tuning: Tuning, **how: Any) -> Result | None:
        try:
            result = analyser(frame, tuning, **how)
        except Exception as error:  # a model can fail on a size that it was not tried on
            self._model_fault = _failed("The model failed on this picture", error)
            self._taps.forget_boxes()
            return None
        failure = self._looker.failure if tuning.has_looks else None
        self._model_fault = _failed("The second look failed, so objects may be missed", failure) if failure else ""
        return result


def _failed(what: str, error: Exception) -> str:
    cause = describe(error).partition("\n")[0]
    return f"{what}: {cause[:200]}"

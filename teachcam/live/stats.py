"""Counts and timings of a session, in memory that does not grow with it."""

import time
from collections import Counter, deque
from typing import Any

from teachcam.live.frames import Result


class Stats:
    def __init__(self) -> None:
        self.frames_shown = 0
        self.frames_with_detections = 0
        self.frames_reused = 0
        self.latency_ms = 0.0
        self._tenths_of_ms: dict[str, Counter[int]] = {"detect_ms": Counter(), "latency_ms": Counter()}
        self._recent: deque[float] = deque(maxlen=30)

    def painted(self, result: Result) -> None:
        now = time.perf_counter()
        self.frames_shown += 1
        self.frames_with_detections += len(result.boxes) > 0
        self.latency_ms = 1000 * (now - result.frame.captured)
        self._recent.append(now)
        if result.is_reused:
            self.frames_reused += 1
            return
        if not result.is_unboxed:
            self._note("detect_ms", sum(result.timing))
        self._note("latency_ms", self.latency_ms)

    def _note(self, name: str, ms: float) -> None:
        """To three digits, or on a starved machine nearly every frame would add a key."""
        self._tenths_of_ms[name][round(float(f"{10 * ms:.3g}"))] += 1

    @property
    def fps(self) -> float:
        recent = [moment for moment in self._recent if time.perf_counter() - moment < 2.5]
        return (len(recent) - 1) / max(recent[-1] - recent[0], 1e-3) if len(recent) > 1 else 0.0

    def to_json(self, frames_captured: int) -> dict[str, Any]:
        return {
            "frames_captured": frames_captured,
            "frames_shown": self.frames_shown,
            "frames_with_detections": self.frames_with_detections,
            "frames_reused": self.frames_reused,
        } | {
            name: {"p50": _percentile(counts, 0.5), "p95": _percentile(counts, 0.95)}
            for name, counts in self._tenths_of_ms.items()
        }


def _percentile(counts: Counter[int], share: float) -> float | None:
    remaining = share * counts.total()
    for tenths in sorted(counts):
        remaining -= counts[tenths]
        if remaining <= 0:
            return tenths / 10
    return None

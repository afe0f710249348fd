"""One clock for recordings that were joined end to end, each with timestamps of its own."""

import av
from av.format import Flags

MAX_GAP_SECONDS = 10  # as in the ffmpeg command
_REORDERING_SECONDS = 1


def is_joinable(container: av.container.InputContainer) -> bool:
    """Whether its kind of file allows the timestamps to jump, as MPEG-TS does."""
    return bool(container.format.flags & Flags.ts_discont.value)  # type: ignore[operator]


class Timeline:
    """Moves one stream's packets, given in the file's order, so that each recording follows the one before."""

    def __init__(self, stream: av.stream.Stream, fps: float, joinable: bool, shift: int = 0) -> None:
        second = 1 / (stream.time_base or 1)
        self._frame = max(1, round(second / fps))
        # In other files a gap is meant, and the decoding times may be FFmpeg's guesses.
        self._reordering = round(_REORDERING_SECONDS * second)
        self._least_step = 0 if joinable else -self._reordering
        self._greatest_step = self._frame + MAX_GAP_SECONDS * second if joinable else float("inf")
        self._last: int | None = None
        self.shift = shift  # in the stream's ticks, like `end`
        self.end = 0  # of the frames so far

    def place(self, packet: av.Packet) -> None:
        decoded, shown = packet.dts, packet.pts
        if shown is None:
            return
        if decoded is None:  # FFmpeg may give none for a while after a jump back
            last = self._last
            decoded = last if last is not None and shown >= last + self._least_step else shown - self._reordering
        if self._last is not None and not self._least_step <= decoded - self._last <= self._greatest_step:
            self.shift = self.end - shown
        end = shown + self.shift + (packet.duration or self._frame)
        self.end, self._last = end if self._last is None else max(self.end, end), decoded
        packet.dts, packet.pts = None if packet.dts is None else decoded + self.shift, shown + self.shift

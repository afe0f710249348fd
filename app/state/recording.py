"""Recording the live view, and saving clips of it."""

from pathlib import Path
from typing import TYPE_CHECKING

from app.state.messages import Messages
from app.state.running_outputs import RunningOutputs
from app.state.settings import Settings
from teachcam.errors import UserError
from teachcam.live.outputs.snapshots import clips_folder, new_video_path, videos_folder
from teachcam.system.failures import describe
from teachcam.system.files import require_writable

if TYPE_CHECKING:  # imported when first used, as PyAV would slow every start
    from teachcam.live.outputs.clips import ClipRecorder
    from teachcam.live.outputs.recorder import Recorder


class Recording:
    def __init__(self, outputs: RunningOutputs, settings: Settings, messages: Messages) -> None:
        self._outputs, self._settings, self._messages = outputs, settings, messages
        self.recorder: Recorder | None = None
        self.clips: ClipRecorder | None = None
        self.clips_saved = 0
        self.failure = ""

    def start(self, path: Path | None = None) -> None:
        from teachcam.live.outputs.recorder import Recorder

        try:
            path = path or new_video_path(videos_folder(), "recording")
            require_writable(path.parent)
            if path.is_file() and not path.stat().st_size:  # as mktemp leaves it
                path.unlink()
        except (UserError, OSError) as error:
            self._fail(f"Cannot record: {describe(error)}")
            return
        self.recorder = recorder = Recorder(path, annotate=self._settings.annotate, log=self._settings.log)
        self._outputs.start(recorder, lambda: self._recorder_finished(recorder))
        self._messages.notice(f"Recording to {path}", path)

    def toggle(self) -> None:
        if self.recorder:
            self._outputs.stop(self.recorder)
            self.recorder = None
        else:
            self.start()

    def watch_for(
        self, classes: frozenset[str] | None, kinds: frozenset[str] = frozenset(), limit_gb: float = 0.0
    ) -> None:
        """An empty set is any class, and None stops watching. The rest is as for a Trigger and a ClipRecorder."""
        if self.clips:
            self._outputs.stop(self.clips)
            self.clips = None
        if classes is None:
            return
        from teachcam.live.outputs.clips import ClipRecorder, Trigger

        try:
            require_writable(clips_folder())
        except (UserError, OSError) as error:
            self._messages.problem(f"Cannot save clips: {describe(error)}")
            return
        trigger, annotate = Trigger(classes, kinds=kinds), self._settings.annotate
        self.clips = clips = ClipRecorder(
            clips_folder(), trigger, self._count_clip, annotate=annotate, limit_gb=limit_gb
        )
        self._outputs.start(clips, lambda: self._clips_finished(clips))
        self._messages.notice(f"Clips go to {clips_folder()}", clips_folder())

    def _count_clip(self, path: Path) -> None:
        self.clips_saved += 1

    def _fail(self, message: str) -> None:
        self.failure = message
        self._messages.problem(message)

    def _recorder_finished(self, recorder: "Recorder") -> None:
        if self.recorder is recorder:
            self.recorder = None
        if recorder.error:
            kept = f" The first {recorder.seconds:.0f} s are saved." if recorder.seconds >= 1 else ""
            self._fail(recorder.failure_message + kept)
        elif not recorder.frames:
            self._fail(f"{recorder.path}: nothing was recorded, as no picture came.")
        else:
            dropped = f" ({recorder.dropped} frames dropped: the disk was too slow)" if recorder.dropped else ""
            self._messages.notice(f"Saved {recorder.path}{dropped}", recorder.path)

    def _clips_finished(self, clips: "ClipRecorder") -> None:
        if self.clips is clips:
            self.clips = None
        if clips.error:
            self._messages.problem(clips.failure_message)

"""Starting and stopping the workers that write the live view to disk, without ever waiting for the disk."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from app.shell.settings import Settings
from teachcam.errors import UserError, describe
from teachcam.live.outputs.snapshots import clips_folder, new_file, videos_folder
from teachcam.live.outputs.worker import Worker
from teachcam.live.pipeline import Pipeline
from teachcam.system.files import require_writable

if TYPE_CHECKING:  # imported when first used, as PyAV would slow every start
    from teachcam.live.outputs.clips import ClipRecorder
    from teachcam.live.outputs.recorder import Recorder


class Sinks:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._on_finished: dict[Worker, Callable[[], object]] = {}

    def start(self, worker: Worker, on_finished: Callable[[], object]) -> None:
        """`on_finished` is called on the window's thread, whether the worker was stopped or failed."""
        self._on_finished[worker] = on_finished
        worker.start()
        self._pipeline.add_sink(worker.offer)

    def stop(self, worker: Worker) -> None:
        self._pipeline.remove_sink(worker.offer)
        worker.stop()

    def poll(self) -> None:
        for worker in [worker for worker in self._on_finished if worker.is_finished]:
            self.stop(worker)
            self._on_finished.pop(worker)()

    def close(self) -> None:
        for worker in self._on_finished:
            self.stop(worker)
        for worker in self._on_finished:
            worker.join()
        self.poll()


class Recording:
    def __init__(
        self, sinks: Sinks, settings: Settings, notify: Callable[[str, Path], object], warn: Callable[[str], object]
    ) -> None:
        self._sinks, self._settings, self._notify, self._warn = sinks, settings, notify, warn
        self.recorder: Recorder | None = None
        self.clips: ClipRecorder | None = None
        self.clips_saved = 0
        self.failure = ""

    def start(self, path: Path | None = None) -> None:
        from teachcam.live.outputs.recorder import Recorder

        try:
            path = path or new_file(videos_folder(), "recording", ".mp4")
            recorder = Recorder(path, annotate=self._settings.annotate, log=self._settings.log)
        except OSError as error:
            self._fail(f"Cannot record: {describe(error)}")
            return
        self.recorder = recorder
        self._sinks.start(recorder, lambda: self._recorder_finished(recorder))
        self._notify(f"Recording to {path}", path)

    def toggle(self) -> None:
        if self.recorder:
            self._sinks.stop(self.recorder)
            self.recorder = None
        else:
            self.start()

    def watch_for(self, classes: frozenset[str] | None) -> None:
        """An empty set is any class, and None stops watching."""
        if self.clips:
            self._sinks.stop(self.clips)
            self.clips = None
        if classes is None:
            return
        from teachcam.live.outputs.clips import ClipRecorder, Trigger

        try:
            require_writable(clips_folder())
        except (UserError, OSError) as error:
            self._warn(f"Cannot save clips: {describe(error)}")
            return
        self.clips = clips = ClipRecorder(
            clips_folder(), Trigger(classes), self._count_clip, annotate=self._settings.annotate
        )
        self._sinks.start(clips, lambda: self._clips_finished(clips))
        self._notify(f"Clips go to {clips_folder()}", clips_folder())

    def _count_clip(self, path: Path) -> None:
        self.clips_saved += 1

    def _fail(self, message: str) -> None:
        self.failure = message
        self._warn(message)

    def _recorder_finished(self, recorder: "Recorder") -> None:
        if self.recorder is recorder:
            self.recorder = None
        if recorder.error:
            kept = f" The first {recorder.seconds:.0f} s are saved." if recorder.seconds >= 1 else ""
            self._fail(f"Recording stopped. {recorder.error}.{kept}")
        elif not recorder.frames:
            self._fail(f"{recorder.path}: nothing was recorded, as no picture came.")
        else:
            dropped = f" ({recorder.dropped} frames dropped: the disk was too slow)" if recorder.dropped else ""
            self._notify(f"Saved {recorder.path}{dropped}", recorder.path)

    def _clips_finished(self, clips: "ClipRecorder") -> None:
        if self.clips is clips:
            self.clips = None
        if clips.error:
            self._warn(f"Saving clips stopped. {clips.error}.")

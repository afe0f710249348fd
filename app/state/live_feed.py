"""The live pipeline as the pages see it: Qt signals, and the choice of source and model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QWidget

from app.state.companions import Companions
from app.state.live_regions import LiveRegions
from app.state.messages import Messages
from app.state.recording import Recording
from app.state.running_outputs import RunningOutputs
from app.state.sender import Sender
from app.state.settings import Settings
from app.state.tasks import Tasks
from teachcam import Detector
from teachcam.errors import UserError
from teachcam.live.analyser import Tuning
from teachcam.live.frames import Result
from teachcam.live.pipeline import Pipeline
from teachcam.live.regions import Line, Zone
from teachcam.live.rules.rule import Rule
from teachcam.live.sources import make_source
from teachcam.live.sources.base import Recorded, Source
from teachcam.live.sources.camera import Camera, Mode
from teachcam.live.sources.camera_list import CameraId
from teachcam.live.stats import Stats
from teachcam.system.allocator import release_freed_memory
from teachcam.teaching.collection import Collection, model_or_own

TICK_MS = 100
HIDDEN_TICK_MS = 500


def _is_exposed(widget: QWidget) -> bool:
    """To Qt, a window is still visible while it is minimised, covered or on another desktop."""
    window = widget.window()
    return not window.isMinimized() and window.windowHandle().isExposed()


class LiveFeed(QObject):
    result_changed = Signal()  # only while a viewer is on screen
    source_changed = Signal()
    model_changed = Signal()
    tuning_changed = Signal()
    first_painted = Signal()
    ticked = Signal()  # for what the threads change: faults, counters and clocks
    _result_ready = Signal()

    def __init__(
        self, settings: Settings, messages: Messages, tasks: Tasks, tuning: Tuning, models: Sequence[Path | None]
    ) -> None:
        """`models` has the path of each of the tuning's detectors. None is the user's objects."""
        super().__init__()
        self.settings, self._messages, self._tasks = settings, messages, tasks
        self.model = models[0]
        self.result: Result | None = None
        self.viewers: list[QWidget] = []  # all that show the picture. With none on screen, it is not even decoded.
        self.stats = Stats()
        self.pipeline = Pipeline(replace(tuning, count=True), self._result_ready.emit)
        self.outputs = RunningOutputs(self.pipeline, messages)
        self.recording = Recording(self.outputs, settings, messages)
        self.mqtt, self.webhook = Sender(self.outputs, messages), Sender(self.outputs, messages)
        self.regions = LiveRegions(self.pipeline, messages)
        self.rules_for: Callable[[Source], Sequence[Rule]] = lambda _: ()
        self.companions = Companions(self.pipeline, settings, messages, tasks, models[1:])
        self.companions.changed.connect(self.model_changed)
        self._counted: Result | None = None
        self._wanted_model = self.model
        self._result_ready.connect(self._take_result, Qt.ConnectionType.QueuedConnection)
        self._timer = QTimer(self, interval=TICK_MS)
        self._timer.timeout.connect(self._tick)
        self._timer.start()

    @property
    def model_file(self) -> Path:
        return self.model or Collection().path

    @property
    def mode(self) -> Mode:
        return Mode(self.settings.width, self.settings.height, self.settings.fps)

    def show_source(self, source: Source, regions: tuple[Zone | Line, ...] = ()) -> None:
        """With the zones and lines that are remembered for it, unless `regions` are given."""
        self.regions.recall(source, regions)
        self.pipeline.switch_to(source, self.rules_for(source))
        self.result = None
        self.result_changed.emit()
        self.source_changed.emit()

    def open(self, text: str) -> None:
        """A file that cannot be played leaves the current source running."""
        try:
            source = make_source(text, self.mode)
            if isinstance(source, Recorded):
                source.open()
        except (UserError, OSError) as error:
            self._messages.problem(error)
        else:
            self.show_source(source)

    def open_camera(self, identity: CameraId) -> None:
        self.settings.camera = identity.name
        self.show_source(Camera(identity, self.mode))

    def set_mode(self, mode: Mode) -> None:
        self.settings.width, self.settings.height, self.settings.fps = mode
        if isinstance(camera := self.pipeline.source, Camera):
            self.open_camera(camera.identity)

    def load_model(self, path: Path | None) -> None:
        """The current model runs on until the new one has opened."""

        def use(detector: Detector) -> None:
            if path == self._wanted_model:
                self.use_model(path, detector)

        self._wanted_model = path
        self._messages.notice("Opening the model…")
        self._tasks.start(lambda _: Detector(model_or_own(path)), use, otherwise=self.model_changed.emit)

    def use_model(self, path: Path | None, detector: Detector) -> None:
        self.model = self._wanted_model = path
        self.settings.model = str(path.absolute()) if path else ""
        self.settings.note_model(path)
        self.companions.remove(path)
        self.settings.conf, self.settings.hidden_classes = Settings.conf, []
        self.pipeline.tune(detector=detector, conf=detector.conf, hidden=frozenset())
        self._announce_model()
        self._messages.notice(f"Now looking for: {', '.join(detector.info.names[:8])}")

    def renew(self, detector: Detector) -> None:
        """The same model has learned more, so what the user has set for it stays."""
        tuning = self.pipeline.tuning
        self.pipeline.tune(
            detector=detector, conf=detector.conf if tuning.conf == tuning.detector.conf else tuning.conf
        )
        self._announce_model()

    def _announce_model(self) -> None:
        self.model_changed.emit()
        QTimer.singleShot(500, release_freed_memory)  # once the pipeline has let go of the last one

    def drop_missing_models(self) -> None:
        for model in [model for model in self.companions.running if model and not model.exists()]:
            self.companions.remove(model)
        if self.model and not self.model.exists():
            self.load_model(None)

    def tune(self, **changes: Any) -> None:
        """Only what the user changes here is remembered, and not what the command line set."""
        self.pipeline.tune(**changes)
        is_remembered_model = self.settings.model == (str(self.model.absolute()) if self.model else "")
        for name, value in changes.items():
            if name == "hidden" and is_remembered_model:
                self.settings.hidden_classes = sorted(value)
            elif name in ("iou", "mirror", "track") or (name == "conf" and is_remembered_model):
                setattr(self.settings, name, value)
        self.tuning_changed.emit()

    def toggle_pause(self) -> None:
        self.pipeline.paused = not self.pipeline.paused
        self.ticked.emit()

    def painted(self) -> None:
        if self.result and self.result is not self._counted and not self.result.is_repeat:
            self._counted = self.result
            self.stats.painted(self.result)
            if self.stats.frames_shown == 1:
                self.first_painted.emit()

    def close(self) -> None:
        self._timer.stop()
        self.viewers.clear()
        self.outputs.close()
        self.pipeline.close()

    def _take_result(self) -> None:
        if result := self.pipeline.results.take():
            self.result = result
            if self._look_for_viewer():
                self.result_changed.emit()

    def _look_for_viewer(self) -> bool:
        self.pipeline.is_on_screen = any(viewer.isVisible() and _is_exposed(viewer) for viewer in self.viewers)
        return self.pipeline.is_on_screen

    def _tick(self) -> None:
        if not self.pipeline.is_on_screen and self._look_for_viewer():
            self.result_changed.emit()
        is_minimised = any(viewer.window().isMinimized() for viewer in self.viewers)
        self._timer.setInterval(HIDDEN_TICK_MS if is_minimised else TICK_MS)
        while self.pipeline.notices:
            self._messages.notice(self.pipeline.notices.popleft())
        self.outputs.poll()
        self.ticked.emit()

"""The models that run beside the first."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from app.state.messages import Messages
from app.state.settings import Settings
from app.state.tasks import Tasks
from teachcam import Detector
from teachcam.live.analyser import MAX_MODELS, Companion
from teachcam.live.pipeline import Pipeline
from teachcam.system.allocator import release_freed_memory
from teachcam.teaching.collection import model_or_own


class Companions(QObject):
    changed = Signal()

    def __init__(
        self, pipeline: Pipeline, settings: Settings, messages: Messages, tasks: Tasks, models: Sequence[Path | None]
    ) -> None:
        """`models` are the paths of those that the pipeline starts with. None is the user's objects."""
        super().__init__()
        self._pipeline, self._settings, self._messages, self._tasks = pipeline, settings, messages, tasks
        self.running = dict(zip(models, pipeline.tuning.companions, strict=True))

    def add(self, model: Path | None) -> None:
        def use(detector: Detector) -> None:
            self.running[model] = Companion(detector, detector.conf)
            self._settings.note_model(model)
            self._apply()
            self.changed.emit()
            self._messages.notice(f"Also looking for: {', '.join(detector.info.names[:8])}")

        if len(self.running) + 1 >= MAX_MODELS:
            self._messages.problem(f"At most {MAX_MODELS} models can run at once.")
        elif model not in self.running:
            self._messages.notice("Opening the model…")
            self._tasks.start(lambda _: Detector(model_or_own(model)), use)

    def remove(self, model: Path | None) -> None:
        if self.running.pop(model, None):
            self._apply()
            self.changed.emit()
            QTimer.singleShot(500, release_freed_memory)  # once the pipeline has let go of it

    def set_conf(self, model: Path | None, conf: float) -> None:
        self.running[model] = self.running[model]._replace(conf=conf)
        self._apply()

    def _apply(self) -> None:
        self._pipeline.tune(companions=tuple(self.running.values()))
        self._settings.companions = {
            str(model.absolute()) if model else "": companion.conf for model, companion in self.running.items()
        }

"""What the window remembers. No stream's URL is among it: it may hold a password, and must not open unasked."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock

from teachcam.inference.detector import DEFAULT_IOU
from teachcam.system.files import write_atomically

FORMAT_VERSION = 1
LOCK_SECONDS = 5
MAX_RECENT = 10
_OF_THE_MODEL = {"model", "conf", "hidden_classes"}  # saved together, as they mean nothing apart


def settings_file() -> Path:
    return platformdirs.user_config_path("teachcam", appauthor=False) / "settings.json"


@dataclass
class Settings:
    camera: str = ""
    width: int = 1280
    height: int = 720
    fps: int = 30
    model: str = ""  # empty for the bundled one
    conf: float = -1.0  # below 0 for the model's own
    iou: float = DEFAULT_IOU
    hidden_classes: list[str] = field(default_factory=list)
    mirror: bool = False
    track: bool = True
    annotate: bool = True
    log: bool = False
    theme: str = "system"
    geometry: str = ""
    dataset: str = ""
    minutes: int = 5
    companions: dict[str, float] = field(default_factory=dict)  # the models beside `model`, with their thresholds
    recent_models: list[str] = field(default_factory=list)
    recent_datasets: list[str] = field(default_factory=list)
    broker: str = ""  # with no password

    def __post_init__(self) -> None:
        self._as_loaded = asdict(self)

    @classmethod
    def load(cls) -> "Settings":
        """A value that is missing or damaged gets its default."""
        settings, saved = cls(), _saved()
        for name in (item.name for item in fields(cls)):
            value, default = saved.get(name), getattr(settings, name)
            if type(value) is type(default) or (type(value) is int and type(default) is float):
                setattr(settings, name, value)
        for name in ("hidden_classes", "recent_models", "recent_datasets"):
            setattr(settings, name, [str(item) for item in getattr(settings, name)])
        thresholds = settings.companions.items()
        settings.companions = {path: conf for path, conf in thresholds if type(conf) is float and 0 <= conf <= 1}
        settings._as_loaded = asdict(settings)
        return settings

    def note_model(self, path: Path | None) -> None:
        if path:
            self.recent_models = _with_latest(self.recent_models, str(path.absolute()))

    def note_dataset(self, folder: Path) -> None:
        self.recent_datasets = _with_latest(_with_latest(self.recent_datasets, self.dataset), str(folder))
        self.dataset = str(folder)

    def save(self) -> None:
        """Only what has changed here, so that another window's changes and a newer release's keys are kept."""
        ours = asdict(self)
        changed = {name for name in ours if ours[name] != self._as_loaded[name]}
        if changed & _OF_THE_MODEL:
            changed |= _OF_THE_MODEL
        settings_file().parent.mkdir(parents=True, exist_ok=True)
        with FileLock(settings_file().with_suffix(".lock"), LOCK_SECONDS):
            content = {"format_version": FORMAT_VERSION} | ours | _saved() | {name: ours[name] for name in changed}
            write_atomically(settings_file(), json.dumps(content, indent=2))
        self._as_loaded = ours


def _with_latest(recent: list[str], latest: str) -> list[str]:
    return [name for name in dict.fromkeys([latest, *recent]) if name][:MAX_RECENT]


def _saved() -> dict[str, Any]:
    try:
        return dict(json.loads(settings_file().read_bytes()))
    except (OSError, ValueError, TypeError, RecursionError):
        return {}

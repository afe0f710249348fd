"""What the window remembers by itself. No password is among it, and no address that would open unasked."""

import hashlib
import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock

from teachcam.inference.detector import DEFAULT_IOU
from teachcam.system.files import move_to_free_path, write_atomically

FORMAT_VERSION = 2
LOCK_SECONDS = 5
MAX_RECENT = 10
MAX_CLIP_LIMIT_GB = 100_000
_OF_THE_MODEL = {"model", "conf", "hidden_classes"}  # saved together, as they mean nothing apart
_TOGETHER = {"width", "height"}, {"saves_clips", "clip_class", "clip_event"}
# Version 1 put what followed an @ in a password after the user name. A real name has one only before a mail domain.
_LEAKED_PASSWORD = re.compile(r"%40(?![a-z0-9.-]+\.(?:com|org|net|edu|gov|info|[a-z]{2})@)[^@]*(?=@)")


def settings_file() -> Path:
    return platformdirs.user_config_path("teachcam", appauthor=False) / "settings.json"


def file_of_source(key: str, folder: str, suffix: str) -> Path:
    digest = hashlib.sha256(key.encode(errors="backslashreplace")).hexdigest()
    return settings_file().with_name(folder) / f"{digest[:16]}{suffix}"


def locked(path: Path) -> FileLock:
    """Keeps other windows off a file between reading and writing it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(settings_file().with_suffix(".lock"), LOCK_SECONDS)


def set_aside(path: Path) -> None:
    """A file that cannot be read is not overwritten: it may be a newer release's."""
    move_to_free_path(path, path.with_suffix(".unreadable"))


@dataclass
class Settings:
    camera: str = ""
    width: int = 1280
    height: int = 720
    fps: int = 30
    model: str = ""  # empty for the user's objects
    conf: float = -1.0  # below 0 for the model's own
    iou: float = DEFAULT_IOU
    hidden_classes: list[str] = field(default_factory=list)
    mirror: bool = False
    track: bool = True
    annotate: bool = True
    log: bool = False
    saves_clips: bool = False
    clip_class: str = ""  # empty for any
    clip_event: str = ""  # empty for being in view
    clip_limit_gb: float = 0.0  # 0 for none
    keeps_history: bool = True
    theme: str = "system"
    geometry: str = ""
    dataset: str = ""
    minutes: int = 5
    device: str = ""  # to train on; empty for the fastest
    companions: dict[str, float] = field(default_factory=dict)  # the models beside `model`, with their thresholds
    recent_models: list[str] = field(default_factory=list)
    recent_datasets: list[str] = field(default_factory=list)
    broker: str = ""  # with no password

    def __post_init__(self) -> None:
        self._as_loaded = asdict(self)

    @classmethod
    def load(cls) -> "Settings":
        """A value that is missing or damaged gets its default."""
        found = _saved()
        settings, saved = cls(), _upgraded(found)
        for name in (item.name for item in fields(cls)):
            value, default = saved.get(name), getattr(settings, name)
            if type(value) is type(default) or (type(value) is int and type(default) is float):
                setattr(settings, name, value)
        for name in ("hidden_classes", "recent_models", "recent_datasets"):
            setattr(settings, name, [str(item) for item in getattr(settings, name)])
        thresholds = settings.companions.items()
        settings.companions = {path: conf for path, conf in thresholds if type(conf) is float and 0 <= conf <= 1}
        if not 0 <= settings.clip_limit_gb <= MAX_CLIP_LIMIT_GB:
            settings.clip_limit_gb = 0.0
        settings._as_loaded = asdict(settings)
        if found.get("broker", settings.broker) != settings.broker:  # a leaked password leaves the disk at once
            with suppress(OSError):  # it is tried again on closing
                settings.save()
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
        with locked(settings_file()):
            saved = _upgraded(_saved())
            content = {"format_version": FORMAT_VERSION} | ours | saved | self._changes_to(saved)
            write_atomically(settings_file(), json.dumps(content, indent=2))
        self._as_loaded = ours

    def _changes_to(self, saved: dict[str, Any]) -> dict[str, Any]:
        ours, before = asdict(self), self._as_loaded
        changed = {name for name in ours if ours[name] != before[name]}
        if "model" in changed:
            changed |= _OF_THE_MODEL
        elif saved.get("model", self.model) != self.model:  # another window has chosen another
            changed -= _OF_THE_MODEL
        for group in _TOGETHER:
            if changed & group:
                changed |= group
        changes = {name: ours[name] for name in changed}
        for name in changed & {"recent_models", "recent_datasets"}:
            if isinstance(saved.get(name), list):
                added = [item for item in ours[name] if item not in before[name]]
                changes[name] = _with_latest([*ours[name][:1], *added, *map(str, saved[name]), *ours[name]], "")
        if "companions" in changed and isinstance(saved.get("companions"), dict):
            was, now = before["companions"], self.companions
            kept = {path: conf for path, conf in saved["companions"].items() if path in now or path not in was}
            changes["companions"] = kept | {path: conf for path, conf in now.items() if was.get(path) != conf}
        return changes


def _upgraded(saved: dict[str, Any]) -> dict[str, Any]:
    if saved.get("format_version") != 1:
        return saved
    return saved | {"format_version": FORMAT_VERSION, "broker": _LEAKED_PASSWORD.sub("", str(saved.get("broker", "")))}


def _with_latest(recent: list[str], latest: str) -> list[str]:
    return [name for name in dict.fromkeys([latest, *recent]) if name][:MAX_RECENT]


def _saved() -> dict[str, Any]:
    try:
        return dict(json.loads(settings_file().read_bytes()))
    except (OSError, ValueError, TypeError, RecursionError):
        return {}

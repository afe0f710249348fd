"""A training run's folder, which the trainer writes and the app reads."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from teachcam.errors import UserError
from teachcam.system.files import write_atomically

FORMAT_VERSION = 1
OPTIONS_FILE = "run.json"
STATE_FILE = "resume.pt"
FEATURE_FILES = "resume-{part}-{start}.pt"
DEFAULT_ARCH = "nano"
ARCHS = (DEFAULT_ARCH, "two-head", "ssd", "faster-rcnn", "yolov3-tiny")


@dataclass(frozen=True)
class TwoHeadOptions:
    box_loss: str = "mse"
    box_weight: float = 1.0
    class_weight: float = 1.0
    unfreeze: bool = False


@dataclass(frozen=True)
class RunOptions:
    """What the run was asked to do. Paths are absolute."""

    datasets: list[str]
    val: str | None = None
    base: str = "bundled"
    minutes: float | None = None
    epochs: int | None = None
    skip_bad: bool = False
    arch: str = DEFAULT_ARCH
    two_head: TwoHeadOptions = TwoHeadOptions()


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def model(self) -> Path:
        return self.folder / "model.onnx"

    @property
    def checkpoint(self) -> Path:
        return self.folder / "model.pt"

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def metrics_file(self) -> Path:
        return self.folder / "metrics.json"

    @property
    def is_unfinished(self) -> bool:
        started = (self.folder / OPTIONS_FILE).exists()
        return started and ((self.folder / STATE_FILE).exists() or not self.metrics_file.exists())

    @property
    def can_be_a_base(self) -> bool:
        try:
            return self.options().arch in (DEFAULT_ARCH, "yolov3-tiny")
        except (UserError, OSError):
            return False

    def state_files(self) -> list[Path]:
        """What only `--resume` needs."""
        return [*self.folder.glob(STATE_FILE), *self.folder.glob(FEATURE_FILES.format(part="*", start="*"))]

    def save_options(self, options: RunOptions) -> None:
        content = {"format_version": FORMAT_VERSION, "options": asdict(options)}
        write_atomically(self.folder / OPTIONS_FILE, json.dumps(content, indent=2))

    def options(self) -> RunOptions:
        try:
            content = json.loads((self.folder / OPTIONS_FILE).read_bytes())
            if content["format_version"] > FORMAT_VERSION:
                raise ValueError
            saved = content["options"]
            return RunOptions(**saved | {"two_head": TwoHeadOptions(**saved.get("two_head", {}))})
        except (ValueError, KeyError, TypeError, AttributeError):
            raise UserError(f"{self.folder / OPTIONS_FILE}: damaged, or from a newer teachcam") from None

    def metrics(self) -> dict[str, Any]:
        return json.loads(self.metrics_file.read_bytes())


def runs_in(folder: Path) -> list[Run]:
    """Newest first."""
    markers = sorted(folder.glob(f"*/{OPTIONS_FILE}"), key=lambda path: path.stat().st_mtime, reverse=True)
    return [Run(marker.parent) for marker in markers]

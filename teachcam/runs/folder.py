"""A training run's folder, which the trainer writes and the app reads."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from teachcam import migrations
from teachcam.errors import UserError
from teachcam.pictures.finding import OPTIONS_FILE
from teachcam.runs.options import RunOptions
from teachcam.runs.results import RunResults
from teachcam.system.files import claim_free_path, write_atomically

FORMAT_VERSION = 3
RUNS_FOLDER = Path("runs")
STATE_FILE = "resume.pt"
FEATURE_FILES = "resume-{part}-{start}.pt"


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
    def split_folder(self) -> Path:
        return self.folder / "split"

    @property
    def is_unfinished(self) -> bool:
        started = (self.folder / OPTIONS_FILE).exists()
        return started and ((self.folder / STATE_FILE).exists() or not self.metrics_file.exists())

    @property
    def can_be_a_base(self) -> bool:
        try:
            return (options := self.options()).trains and options.family.is_yolo
        except (UserError, OSError):
            return False

    def state_files(self) -> list[Path]:
        """What only `--resume` needs."""
        return [*self.folder.glob(STATE_FILE), *self.folder.glob(FEATURE_FILES.format(part="*", start="*"))]

    def save_options(self, options: RunOptions) -> None:
        content = {"format_version": FORMAT_VERSION, "folder": str(self.folder.resolve()), "options": asdict(options)}
        write_atomically(self.folder / OPTIONS_FILE, json.dumps(content, indent=2))

    def options(self) -> RunOptions:
        options, moved = self._read_options()
        return replace(
            options,
            datasets=[moved(folder) for folder in options.datasets],
            val=options.val and moved(options.val),
            base=moved(options.base),
            backdrops=options.backdrops and moved(options.backdrops),
        )

    def results(self) -> RunResults:
        try:
            results = RunResults.from_json(migrations.run_metrics(json.loads(self.metrics_file.read_bytes())))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise UserError(f"{self.metrics_file}: damaged, or from a newer teachcam") from None
        moved = self._read_options()[1]
        return replace(results, mistakes=[replace(m, picture=Path(moved(str(m.picture)))) for m in results.mistakes])

    def _read_options(self) -> tuple[RunOptions, Callable[[str], str]]:
        """As they were saved, with a function that says where a saved path is now."""
        try:
            content = json.loads((self.folder / OPTIONS_FILE).read_bytes())
            if content["format_version"] > FORMAT_VERSION:
                raise ValueError
            content = migrations.run_options(content, self.folder.resolve())
            options = RunOptions(**content["options"])
            return options, partial(_moved, Path(content["folder"]), self.folder.resolve(), options.datasets)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise UserError(f"{self.folder / OPTIONS_FILE}: damaged, or from a newer teachcam") from None


def _moved(run_then: Path, run_now: Path, datasets: list[str], saved: str) -> str:
    """A dataset that has been renamed took the runs inside it along."""
    for root in map(Path, datasets):
        if run_then.is_relative_to(root) and Path(saved).is_relative_to(root) and not root.exists():
            inside = run_then.relative_to(root).parts
            if inside and run_now.parts[-len(inside) :] == inside:
                return str(run_now.parents[len(inside) - 1] / Path(saved).relative_to(root))
    return saved


def new_run(out: Path | None, options: RunOptions) -> Run:
    folder = out or claim_free_path(RUNS_FOLDER / Path(options.datasets[0]).name, folder=True)
    folder.mkdir(parents=True, exist_ok=True)
    return Run(folder)


def runs_in(folder: Path) -> list[Run]:
    """Newest first."""
    markers = sorted(folder.glob(f"*/{OPTIONS_FILE}"), key=lambda path: path.stat().st_mtime, reverse=True)
    return [Run(marker.parent) for marker in markers]

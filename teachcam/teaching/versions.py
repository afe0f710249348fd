"""The models that have been taught: each dataset's versions, which is current, their names, and handing them on."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from teachcam import migrations
from teachcam.dataset.editing.workspace import Workspace
from teachcam.errors import UserError
from teachcam.pictures.finding import OPTIONS_FILE
from teachcam.runs.folder import Run, runs_in
from teachcam.system.files import claim_free_path, replacing, write_atomically
from teachcam.system.quoting import shell_line

RUNS_FOLDER = "runs"  # in a dataset
NAME_FILE = "name.txt"
HELD_BACK_FILE = "held-back.txt"
MAX_NAME_LETTERS = 60


def new_version(workspace: Workspace) -> Run:
    """An empty folder for the dataset's next model."""
    return Run(claim_free_path(workspace.runs_folder / workspace.root.name, folder=True))


def newest_base(workspace: Workspace) -> Path | None:
    return next((run.checkpoint for run in _accepted(workspace.runs_folder) if run.can_be_a_base), None)


def replaced_by(run: Run) -> Run | None:
    """Only the runs in a dataset's own folder are versions of one model."""
    folder = run.folder.resolve().parent
    if folder not in (Path(dataset, RUNS_FOLDER).resolve() for dataset in run.options().datasets):
        return None
    return next((other for other in _accepted(folder) if other.folder != run.folder.resolve()), None)


def is_held_back(run: Run) -> bool:
    return (run.folder / HELD_BACK_FILE).exists()


def hold_back(run: Run, reason: str) -> None:
    """It stays, and can be run by name, but is neither made live nor built on unless the user chooses it."""
    write_atomically(run.folder / HELD_BACK_FILE, reason + "\n")


def release(run: Run) -> None:
    (run.folder / HELD_BACK_FILE).unlink(missing_ok=True)


def make_current(run: Run) -> None:
    """The user's choice, of a version that was held back or of an older one."""
    release(run)
    runs = _accepted(run.folder.parent)
    for newer in runs[: runs.index(run)] if run in runs else []:
        hold_back(newer, f"You went back to {model_name(run.model)}.")


def _accepted(folder: Path) -> list[Run]:
    return [run for run in finished_runs(folder) if not is_held_back(run)]


def finished_runs(folder: Path) -> list[Run]:
    """Newest first."""
    return [run for run in runs_in(folder) if run.model.exists() and run.metrics_file.exists()]


def run_of(model: Path) -> Run | None:
    run = Run(model.parent)
    return run if model in (run.model, run.checkpoint) and (run.folder / OPTIONS_FILE).exists() else None


def model_name(model: Path) -> str:
    if (run := run_of(model)) is None:
        return model.name
    try:
        given = (run.folder / NAME_FILE).read_text("utf-8-sig", "replace").strip()[:MAX_NAME_LETTERS]
    except OSError:
        given = ""
    return given or migrations.run_name(run.folder.absolute())


def file_stem(model: Path) -> str:
    """Its name, as far as every system takes that for a file's."""
    return re.sub(r"[^\w-]+", "-", model_name(model) if run_of(model) else model.stem).strip("-") or "model"


def rename(run: Run, name: str) -> None:
    """The folder keeps its name, so that scripts which run the model still find it."""
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME_LETTERS:
        raise UserError(f"A model's name needs 1 to {MAX_NAME_LETTERS} letters.")
    if any(other != run and model_name(other.model) == name for other in runs_in(run.folder.parent)):
        raise UserError(f'Another model of this dataset is called "{name}".')
    write_atomically(run.folder / NAME_FILE, name + "\n")


def delete(run: Run) -> None:
    if run.folder.is_symlink():
        run.folder.unlink()
    else:
        shutil.rmtree(run.folder)


def save_copy(run: Run, target: Path) -> None:
    """The ONNX file is the whole model: its classes, size and threshold are inside it."""
    with replacing(target) as scratch:
        shutil.copyfile(run.model, scratch)


def known_models(run_folders: Iterable[Path], files: Iterable[Path]) -> list[Path]:
    """Each once, and only those that are still there."""
    trained = [run.model for folder in run_folders for run in finished_runs(folder)]
    return list(dict.fromkeys(path.absolute() for path in (*trained, *files) if path.is_file()))


def usage(model: Path) -> dict[str, str]:
    """The lines that run it, by what they are for."""
    model = model.absolute()
    loop = f"for sight in teachcam.watch(0, model={str(model)!r}):"
    return {
        "In Python": f"import teachcam\n\n{loop}\n    print(sight.boxes.labels)",
        "Events from a camera": shell_line("teachcam", "watch", "--model", model, "--events", "-"),
        "On pictures and videos": shell_line("teachcam", "detect", "photo.jpg", "--model", model, "--out", "found"),
        "For a Raspberry Pi": shell_line("teachcam", "export", model, "--format", "ncnn", "--out", "for-pi"),
    }

"""Which datasets a model was taught from, so that its mistakes can go back to them."""

from contextlib import suppress
from pathlib import Path

from teachcam.dataset.reading.scan import dataset_folder
from teachcam.errors import UserError
from teachcam.teaching.versions import run_of


def datasets_of(model: Path) -> list[Path]:
    """Those that are still there. One that holds the model comes first. A model outside its run's folder has none."""
    if (run := run_of(model.resolve())) is None:
        return []
    found = []
    with suppress(UserError, OSError):
        for name in run.options().datasets:
            with suppress(UserError):
                found.append(dataset_folder(Path(name)).resolve())
    holder = run.folder.parent.parent
    inside = run.folder.relative_to(holder)
    # A copy of a dataset has copies of its runs, which still name the original.
    if holder not in found and (holder / "images").is_dir():
        found = [holder if (folder / inside).is_dir() else folder for folder in found]
    return sorted(found, key=lambda folder: folder not in run.folder.parents)

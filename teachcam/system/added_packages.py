"""The trainer's packages, where the Install button puts them: in a folder of the user's own."""

import hashlib
import site
import sys
import sysconfig
from importlib import invalidate_caches
from importlib.metadata import requires
from importlib.util import find_spec
from pathlib import Path

import platformdirs


def trainer_home() -> Path:
    """One for each installation, as it holds just what that one lacks."""
    return platformdirs.user_data_path("teachcam", appauthor=False) / "trainer" / _digest(Path(sys.prefix).resolve())


def packages_folder() -> Path:
    """It gets this name only once it is whole. Another Python, or a teachcam with other needs, looks for another."""
    return trainer_home() / _digest(sys.implementation.cache_tag, sysconfig.get_platform(), requires("teachcam"))


def use_added_packages() -> None:
    """They come before the installed ones, which may be too old for PyTorch. The app's own are never among them.

    A trainer that the user has installed, perhaps for a GPU, is left in charge. Each process calls this for itself, as
    an embedded Python ignores PYTHONPATH.
    """
    if trainer_home().is_dir() and not find_spec("ultralytics") and (folder := packages_folder()).is_dir():
        installed = {*site.getsitepackages(), site.getusersitepackages()}
        sys.path.insert(next((n for n, entry in enumerate(sys.path) if entry in installed), len(sys.path)), str(folder))
        invalidate_caches()


def _digest(*facts: object) -> str:
    """Short, as PyTorch's own paths nearly fill what Windows allows."""
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:8]

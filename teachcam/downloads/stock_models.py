"""Ultralytics' other checkpoints, by name. Its own downloader knows only certifi's authorities, not the system's."""

import zipfile
from pathlib import Path

from teachcam.downloads.transfer import download_unpinned
from teachcam.errors import UserError
from teachcam.system.cache import cache_folder
from teachcam.system.files import replacing
from teachcam.system.progress import ShowProgress

RELEASE = "https://github.com/ultralytics/assets/releases/download/v8.4.0"


def stock_checkpoint(name: str, progress: ShowProgress) -> Path:
    """Downloads it, unless the cache has it whole. A checkpoint is an archive, whose index a cut file lacks."""
    path = cache_folder() / name
    if not zipfile.is_zipfile(path):
        with replacing(path) as scratch:
            download_unpinned(f"{RELEASE}/{name}", scratch, progress, f"Downloading {name}, in MB")
            if not zipfile.is_zipfile(scratch):
                raise UserError(f"{RELEASE}/{name}: what arrived is not a checkpoint, so it was not kept")
    return path

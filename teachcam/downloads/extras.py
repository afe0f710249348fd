"""The one-time downloads that live in the user's cache folder."""

import contextlib
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import filelock
import platformdirs

from teachcam.downloads import backdrops
from teachcam.downloads.transfer import MEGABYTE, PinnedFile, download_pinned
from teachcam.system.files import move
from teachcam.system.progress import ShowProgress


@dataclass(frozen=True)
class Preparation:
    """For a download that is not kept as it arrives."""

    make: Callable[[Path, Path, Path, ShowProgress], None]  # archive, scratch folder and result
    is_present: Callable[[Path], bool]
    is_intact: Callable[[Path], bool]


@dataclass(frozen=True)
class Extra:
    name: str
    purpose: str
    files: tuple[PinnedFile, ...]
    preparation: Preparation | None = None

    @property
    def megabytes(self) -> int:
        return round(sum(file.size for file in self.files) / MEGABYTE)

    @property
    def source(self) -> str:
        return urlsplit(self.files[0].url).netloc

    @property
    def offer(self) -> str:
        return f"{self.purpose}: {self.megabytes} MB from {self.source}."

    @property
    def folder(self) -> Path:
        return platformdirs.user_cache_path("teachcam", appauthor=False) / self.name

    @property
    def is_present(self) -> bool:
        """Quick enough to ask at any time, so it sees a cut or empty file but not wrong bytes."""
        if self.preparation:
            return self.preparation.is_present(self.folder)
        return all(file.has_size_of(self.folder / file.name) for file in self.files)

    def is_intact(self) -> bool:
        """Reads every file."""
        if self.preparation:
            return self.is_present and self.preparation.is_intact(self.folder)
        return self.is_present and all(file.has_digest_of(self.folder / file.name) for file in self.files)

    @property
    def is_declined(self) -> bool:
        return self.folder.with_suffix(".declined").exists()

    def decline(self) -> None:
        with contextlib.suppress(OSError):  # being asked again is no reason to fail
            self.folder.parent.mkdir(parents=True, exist_ok=True)
            self.folder.with_suffix(".declined").touch()

    def fetch(self, progress: ShowProgress) -> None:
        """The folder appears whole or not at all. To stop, `progress` raises; what has arrived is kept."""
        if self.is_intact():
            return
        lock = filelock.FileLock(self.folder.with_suffix(".lock"))
        try:
            for _ in progress(_waiting_for(lock), 0, f"Waiting for another download of the {self.name}"):
                pass
            if not self.is_intact():
                self._install(progress)
        finally:
            lock.release()

    def _install(self, progress: ShowProgress) -> None:
        partial = self.folder.with_suffix(".partial")
        finished = arrived = partial / "arrived"
        arrived.mkdir(parents=True, exist_ok=True)
        for file in self.files:
            download_pinned(file, arrived / file.name, progress, f"Downloading the {self.name}, in MB")
        if self.preparation:
            work = partial / "work"
            shutil.rmtree(work, ignore_errors=True)
            (finished := work / "finished").mkdir(parents=True)
            self.preparation.make(arrived / self.files[0].name, work, finished, progress)
        shutil.rmtree(self.folder, ignore_errors=True)  # what a cache cleaner or a broken copy has left
        move(finished, self.folder)
        shutil.rmtree(partial, ignore_errors=True)
        self.folder.with_suffix(".declined").unlink(missing_ok=True)


def _waiting_for(lock: filelock.BaseFileLock) -> Iterator[None]:
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.2)
        except filelock.Timeout:
            yield


_VOC = "https://thor.robots.ox.ac.uk/pascal/VOC/voc2007/VOCtest_06-Nov-2007.tar"

BACKDROPS = Extra(
    "backdrops",
    "everyday photographs (Pascal VOC 2007), so that a model taught in one place works in others",
    (PinnedFile(_VOC, 451_020_800, "md5", "b6e924de25625d8de591ea690078ad9f"),),
    Preparation(backdrops.prepare_backdrops, backdrops.is_present, backdrops.is_intact),
)
YOLO11N = Extra(
    "yolo11n",
    "Ultralytics' model of 80 everyday classes, such as person, cup and dog (AGPL-3.0)",
    (
        PinnedFile(
            "https://github.com/ultralytics/assets/releases/download/v8.3.0/yolo11n.pt",
            5_613_764,
            "sha256",
            "0ebbc80d4a7680d14987a577cd21342b65ecfd94632bd9a8da63ae6417644ee1",
        ),
    ),
)

"""Download a public dataset into datasets/, or the backdrops or yolo11n into the cache folder."""

import argparse
import hashlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from teachcam.downloads.archive import unpack
from teachcam.downloads.extras import BACKDROPS, YOLO11N, Extra
from teachcam.downloads.transfer import download_unpinned
from teachcam.errors import UserError
from teachcam.system.failures import run_command
from teachcam.system.files import move, require_unused, require_writable, scratch_folder
from teachcam.system.progress import progress_bar
from teachcam.system.quoting import shell_line


@dataclass(frozen=True)
class Download:
    url: str
    folder: str  # inside the archive's one top folder
    digest: str  # of the files, as GitHub does not promise the same archive bytes twice
    credit: str


DOWNLOADS = {
    "rubiks": Download(
        "https://github.com/tahaemara/yolo-custom-object-detector/archive/"
        "afef9e2ab1fc91212a0206df3a06d23f4792e164.tar.gz",
        "java/Dataset",
        "af108e86c2889f7a9849c23b110100ac9f46906fca986980ea1c581f5d1f2002",
        "371 webcam frames, labelled by Taha Emara",
    )
}
EXTRAS = {extra.name: extra for extra in (BACKDROPS, YOLO11N)}
_SUFFIXES = {"images": ".jpg", "annotations": ".xml"}


def folder_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for name in sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()):
        digest.update(name.encode() + b"\0" + hashlib.sha256((folder / name).read_bytes()).digest())
    return digest.hexdigest()


def fetch(download: Download, out: Path) -> None:
    require_unused(out)
    require_writable(out.parent)
    with scratch_folder(out.parent) as scratch:
        archive, unpacked = scratch / download.url.rpartition("/")[2], scratch / "dataset"
        download_unpinned(download.url, archive, progress_bar, "Downloading, in MB")
        unpack(archive, download.folder, _SUFFIXES, unpacked)
        if folder_digest(unpacked) != download.digest:
            raise UserError(f"{download.url}: the files do not match their digest, so nothing was kept")
        if out.exists():
            out.rmdir()
        move(unpacked, out)


def _fetch_dataset(download: Download, out: Path) -> None:
    is_laid_out = {path.name for path in out.glob("*")} == set(_SUFFIXES)  # or it may be vast
    if not (is_laid_out and folder_digest(out) == download.digest):
        fetch(download, out)
    print(f"{out} holds {download.credit}. To train on it:\n    {shell_line('teachcam', 'finetune', out)}")


def _fetch_extra(extra: Extra) -> None:
    if not extra.is_intact():
        if extra.folder.exists():
            print(f"{extra.folder} is incomplete or damaged, and will be replaced.")
        print(f"Downloading {extra.megabytes} MB from {extra.source}.", flush=True)
        extra.fetch(progress_bar)
    print(f"{extra.folder} holds {extra.purpose}.")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="teachcam fetch", description=__doc__)
    parser.add_argument("name", choices=[*EXTRAS, *DOWNLOADS, "segmenter"])
    folders = "for a dataset: a new or empty folder (default: datasets/NAME)"
    parser.add_argument("--out", metavar="DIR", type=Path, help=folders)
    arguments = parser.parse_args(argv)
    if arguments.name == "segmenter":
        print("The segmenter comes with teachcam, so there is nothing to download.")
    elif arguments.name in DOWNLOADS:
        _fetch_dataset(DOWNLOADS[arguments.name], arguments.out or Path("datasets", arguments.name))
    elif arguments.out:
        parser.error(f"--out is for datasets; this goes to {EXTRAS[arguments.name].folder}, where it is looked for")
    else:
        _fetch_extra(EXTRAS[arguments.name])


if __name__ == "__main__":
    sys.exit(run_command(main))

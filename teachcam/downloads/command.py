"""Download a public dataset into datasets/."""

import argparse
import hashlib
import http.client
import shutil
import sys
import tarfile
import tempfile
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from tqdm import tqdm

from teachcam.errors import UserError, run_command
from teachcam.system.command_line import shell_line
from teachcam.system.files import require_unused

MAX_UNPACKED_BYTES = 2_000_000_000
MAX_MEMBERS = 100_000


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
_WANTED = {("images", ".jpg"), ("annotations", ".xml")}


def folder_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for name in sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()):
        digest.update(name.encode() + b"\0" + hashlib.sha256((folder / name).read_bytes()).digest())
    return digest.hexdigest()


def fetch(download: Download, out: Path) -> None:
    require_unused(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".fetching-", dir=out.parent) as scratch:
        unpacked = Path(scratch, "dataset")
        try:
            with (
                urllib.request.urlopen(download.url, timeout=30) as response,
                tqdm.wrapattr(response, "read", desc="Downloading", leave=False, delay=1) as stream,
            ):
                _unpack(stream, download, unpacked)
        except (OSError, EOFError, tarfile.TarError, http.client.HTTPException) as error:
            raise UserError(f"{download.url}: the download failed ({getattr(error, 'reason', error)})") from None
        if folder_digest(unpacked) != download.digest:
            raise UserError(f"{download.url}: the files do not match their digest, so nothing was kept")
        if out.exists():
            out.rmdir()
        unpacked.rename(out)


def _unpack(stream: Any, download: Download, out: Path) -> None:
    total = 0
    with tarfile.open(fileobj=stream, mode="r|gz") as archive:
        for count, member in enumerate(archive):
            total += member.size
            if total > MAX_UNPACKED_BYTES or count > MAX_MEMBERS:
                raise UserError(f"{download.url}: far larger than this dataset")
            path = PurePosixPath(member.name)
            is_wanted = "/".join(path.parts[1:-2]) == download.folder and (path.parent.name, path.suffix) in _WANTED
            if is_wanted and member.isfile() and path.stem.isalnum() and (content := archive.extractfile(member)):
                (out / path.parent.name).mkdir(parents=True, exist_ok=True)
                with (out / path.parent.name / path.name).open("wb") as file:
                    shutil.copyfileobj(content, file)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="teachcam fetch", description=__doc__)
    parser.add_argument("name", choices=DOWNLOADS)
    parser.add_argument("--out", metavar="DIR", type=Path, help="a new or empty folder (default: datasets/NAME)")
    arguments = parser.parse_args(argv)
    download, out = DOWNLOADS[arguments.name], arguments.out or Path("datasets", arguments.name)
    is_laid_out = {path.name for path in out.glob("*")} == {folder for folder, _ in _WANTED}  # or it may be vast
    if not (is_laid_out and folder_digest(out) == download.digest):
        fetch(download, out)
    print(f"{out} holds {download.credit}. To train on it:\n    {shell_line('teachcam', 'finetune', out)}")


if __name__ == "__main__":
    sys.exit(run_command(main))

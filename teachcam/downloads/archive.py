"""Taking the pictures and labels out of a downloaded archive."""

import shutil
import tarfile
import zlib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from teachcam.errors import UserError

MAX_UNPACKED_BYTES = 2_000_000_000
MAX_MEMBERS = 100_000


def unpack(archive: Path, folder: str, suffixes: Mapping[str, str], out: Path) -> None:
    """Copy from `folder`, inside the archive's one top folder, each subfolder's files that have its suffix."""
    for subfolder in suffixes:
        (out / subfolder).mkdir(parents=True)
    total = 0
    try:
        with tarfile.open(archive) as members:
            for count, member in enumerate(members):
                total += member.size
                if total > MAX_UNPACKED_BYTES or count > MAX_MEMBERS:
                    raise UserError(f"{archive.name}: far larger than this dataset")
                path = PurePosixPath(member.name)
                is_wanted = "/".join(path.parts[1:-2]) == folder and suffixes.get(path.parent.name) == path.suffix
                if is_wanted and member.isfile() and path.stem.isalnum() and (content := members.extractfile(member)):
                    with (out / path.parent.name / path.name).open("wb") as file:
                        shutil.copyfileobj(content, file)
    except (EOFError, tarfile.TarError, zlib.error):
        raise UserError(f"{archive.name}: the download failed (the archive is damaged or cut off)") from None

"""The one downloader, which takes up where an earlier attempt stopped."""

import hashlib
import http.client
import os
import urllib.request
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from teachcam.errors import UserError
from teachcam.system.progress import ShowProgress
from teachcam.system.tls import tls_context

MEGABYTE = 1_000_000
MAX_UNPINNED_BYTES = 2000 * MEGABYTE
PATIENCE = 30  # seconds of silence from the server


@dataclass(frozen=True)
class PinnedFile:
    url: str
    size: int
    algorithm: str
    digest: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def has_size_of(self, path: Path) -> bool:
        return path.is_file() and path.stat().st_size == self.size

    def has_digest_of(self, path: Path) -> bool:
        with path.open("rb") as content:
            digest = hashlib.file_digest(content, lambda: hashlib.new(self.algorithm, usedforsecurity=False))
        return digest.hexdigest() == self.digest


class _BrokenError(UserError):
    """The connection failed, so another may do better."""


def download_pinned(file: PinnedFile, target: Path, progress: ShowProgress, title: str) -> None:
    """Whatever `target` holds counts as the file's beginning. Wrong bytes are removed, so that a retry starts clean."""
    target.touch()
    done = target.stat().st_size // MEGABYTE
    for _ in progress(_resuming(file, target), file.size // MEGABYTE - done, title):
        pass
    if target.stat().st_size < file.size:
        raise UserError(f"{file.url}: the download was stopped")
    if not file.has_digest_of(target):
        target.unlink()
        raise UserError(f"{file.url}: the file does not match its digest, so it was not kept")
    with target.open("rb+") as content:
        os.fsync(content.fileno())  # or a power cut could leave it empty under its final name


def download_unpinned(url: str, target: Path, progress: ShowProgress, title: str) -> None:
    """For a file whose bytes differ from one request to the next, and so cannot be resumed."""
    target.write_bytes(b"")
    for _ in progress(_appending(url, target, MAX_UNPINNED_BYTES), 0, title):
        pass


def _resuming(file: PinnedFile, target: Path) -> Iterator[None]:
    """Connects again for as long as each connection gets further than the last."""
    while (before := target.stat().st_size) < file.size:
        cause = f"{file.url}: the download failed (the server sent too little)"
        try:
            yield from _appending(file.url, target, file.size)
        except _BrokenError as error:
            cause = str(error)
        if target.stat().st_size <= before:
            raise UserError(f"{cause}. Try again, and it will go on from where it stopped.")


def _appending(url: str, target: Path, limit: int) -> Iterator[None]:
    """Yields at each megabyte."""
    with closing(_pieces(url, target.stat().st_size)) as pieces:
        for position, piece in pieces:
            if position + len(piece) > limit:
                target.unlink()
                raise UserError(f"{url}: larger than the {limit:,} bytes expected, so it was not kept")
            with target.open("ab" if position else "wb") as file:
                file.write(piece)
            if (position + len(piece)) // MEGABYTE > position // MEGABYTE:
                yield


def _pieces(url: str, start: int) -> Generator[tuple[int, bytes], None, None]:
    """Each with its place in the file, as a server may ignore `start` and send it all."""
    request = urllib.request.Request(url, headers={"Range": f"bytes={start}-"} if start else {})
    try:
        with urllib.request.urlopen(request, timeout=PATIENCE, context=tls_context()) as response:
            position = start if response.status == HTTPStatus.PARTIAL_CONTENT else 0
            while piece := response.read(MEGABYTE // 4):
                yield position, piece
                position += len(piece)
            if response.length:  # reading in pieces raises nothing when the server hangs up early
                raise ConnectionError("the server sent too little")
    except (OSError, http.client.HTTPException) as error:
        raise _BrokenError(f"{url}: the download failed ({getattr(error, 'reason', error)})") from None

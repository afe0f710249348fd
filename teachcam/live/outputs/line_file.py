"""A file of JSON lines that holds only whole ones, through a kill, a power cut and a full disk."""

import io
import json
import os
from contextlib import suppress
from pathlib import Path

from teachcam.system.files import prepare_output

MAX_TAIL_BYTES = 1_000_000  # far longer than any line


def check_line_file(path: Path, mark: bytes) -> None:
    """As `prepare_output`, but a first line may have been cut inside its mark."""
    is_short = path.is_file() and path.stat().st_size < MAX_TAIL_BYTES
    if not (is_short and mark.startswith(path.read_bytes().rstrip(b"\0"))):
        prepare_output(path, mark)


class LineFile:
    def __init__(self, path: Path, mark: bytes, *, carries_on: bool) -> None:
        """Each line starts with `mark`. Unless it `carries_on`, the file is emptied."""
        self._path, self._mark, self.carries_on = path, mark, carries_on
        self._file: io.FileIO | None = None
        if not carries_on:
            path.write_bytes(b"")
        self._open()

    def write(self, line: str) -> None:
        """After an OSError none of the line is in the file, and it may be written again."""
        try:
            file = self._file if self._file and self._is_in_place(self._file) else self._open()
            whole, rest = file.seek(0, os.SEEK_END), (line.removesuffix("\n") + os.linesep).encode()
            try:
                while rest:
                    rest = rest[file.write(rest) :]
            except OSError:
                with suppress(OSError):  # or the next opening does it
                    file.truncate(whole)
                raise
        except OSError as error:
            self.close()  # so that deleting the file frees its space
            error.filename = str(self._path)
            raise

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def _is_in_place(self, file: io.FileIO) -> bool:
        """It may have been deleted to make room, or renamed by logrotate."""
        return self._path.exists() and os.path.samestat(self._path.stat(), os.fstat(file.fileno()))

    def _open(self) -> io.FileIO:
        self.close()
        self._file = file = io.FileIO(self._path, "a+")
        end = file.seek(0, os.SEEK_END)
        file.seek(max(0, end - 1))
        if file.read(1) not in (b"", b"\n"):
            file.seek(max(0, end - MAX_TAIL_BYTES))
            tail = file.readall().rpartition(b"\n")[2]
            if self._is_cut(tail):
                file.truncate(end - len(tail))
            else:
                file.write(os.linesep.encode())
        return file

    def _is_cut(self, tail: bytes) -> bool:
        """A power cut leaves zeros. An editor may leave a whole line with no end, which is kept."""
        with suppress(ValueError):
            json.loads(tail)
            return False
        return self._mark.startswith(tail.partition(b"\0")[0][: len(self._mark)])

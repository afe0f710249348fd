"""FLV recordings that were joined end to end. FFmpeg takes the second one's header for a tag, and loses its way."""

import io
from bisect import bisect_right
from pathlib import Path
from typing import BinaryIO

_SIGNATURE = b"FLV\x01"
_HEADER_BYTES = 13  # with the size of the tag before the first
_TAG_HEAD_BYTES, _TAG_TAIL_BYTES = 11, 4


def later_headers(path: Path) -> list[int]:
    """Where each recording after the first begins. Any other kind of file has none."""
    places = []
    with path.open("rb") as file:
        if file.read(len(_SIGNATURE)) != _SIGNATURE:
            return []
        place = file.seek(_HEADER_BYTES)
        while head := file.read(_TAG_HEAD_BYTES):
            if head.startswith(_SIGNATURE):
                places.append(place)
                place = file.seek(place + _HEADER_BYTES)
            elif any(head):
                place = file.seek(place + _TAG_HEAD_BYTES + int.from_bytes(head[1:4]) + _TAG_TAIL_BYTES)
            else:  # space that a recorder has reserved
                break
    return places


def recording_start(headers: list[int], byte: int) -> int:
    """Of the one that holds this byte. Both count as in `WithoutHeaders`."""
    return max((place for place in _joins(headers) if place <= byte), default=_HEADER_BYTES)


def _joins(headers: list[int]) -> list[int]:
    return [place - index * _HEADER_BYTES for index, place in enumerate(headers)]


class WithoutHeaders:
    """The file as one recording, for FFmpeg to read."""

    def __init__(self, file: BinaryIO, headers: list[int]) -> None:
        self._file, self._position = file, 0
        self._joins = _joins(headers)
        self._size = file.seek(0, io.SEEK_END) - len(headers) * _HEADER_BYTES

    def read(self, size: int) -> bytes:
        part = bisect_right(self._joins, self._position)
        end = self._joins[part] if part < len(self._joins) else self._size
        self._file.seek(self._position + part * _HEADER_BYTES)
        piece = self._file.read(max(0, min(size, end - self._position)))
        self._position += len(piece)
        return piece

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def tell(self) -> int:
        return self._position

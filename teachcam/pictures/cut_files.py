"""Telling a picture that is cut off from one that lacks only its last few bytes, as many in public datasets do."""

import io
import struct
from pathlib import Path

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

_CUT_OFF = "the file is cut off"
_START_OF_SCAN, _END = b"\xff\xda", b"\xff\xd9"
# With every restart marker, so that a decoder that waits for one goes on.
_FILLER = b"".join(b"\x55\xaa\x33" * 8 + bytes([0xFF, 0xD0 + number]) for number in range(8))
_LAST_BAND = 17  # rows: a row of blocks, and the one that its colour bleeds into
_MAX_LOST = 0.01  # of the height, besides


def check_heif(path: Path) -> None:
    """Raises OSError if it is cut off. libheif would leave the lost tiles blank."""
    size, end = path.stat().st_size, 0
    with path.open("rb") as file:
        while len(header := file.read(16)) == 16:  # the file is a row of boxes, and mdat holds the pixels
            length, kind, long_length = struct.unpack(">I4sQ", header)
            length = long_length if length == 1 else length
            end += length
            if kind == b"mdat" and end > size:
                raise OSError(_CUT_OFF)
            if length < 8 or end > size:  # a box that runs to the end, or a maker's own trailer
                return
            file.seek(end)


def completed_jpeg(content: bytes) -> JpegImageFile:
    """Raises OSError if more than the bottom edge is lost."""
    content = content.removesuffix(b"\xff")  # half a marker
    plain, filled = (JpegImageFile(io.BytesIO(content + ending)) for ending in (_END, _FILLER + _END))
    # The two endings give the same rows as far as the file's own data reach.
    changed = np.flatnonzero((np.asarray(plain) != np.asarray(filled)).reshape(plain.height, -1).any(axis=1))
    lost = plain.height - changed[0] if changed.size else 0
    if lost > _LAST_BAND + _MAX_LOST * plain.height or not _reaches_full_detail(content):
        raise OSError(_CUT_OFF)
    return plain


def _reaches_full_detail(content: bytes) -> bool:
    """A progressive JPEG begins with coarse scans. A scan's header ends with its last coefficient and lowest bit."""
    header = content.rpartition(_START_OF_SCAN)[2]
    length = int.from_bytes(header[:2])
    return header[length - 2 : length] in (b"\x3f\x00", b"\x3f\x10")

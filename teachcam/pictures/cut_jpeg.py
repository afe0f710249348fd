"""Telling a JPEG that lacks its last few bytes, as many in public datasets do, from one that is cut off."""

import io

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

_START_OF_SCAN, _END = b"\xff\xda", b"\xff\xd9"
# With every restart marker, so that a decoder that waits for one goes on.
_FILLER = b"".join(b"\x55\xaa\x33" * 8 + bytes([0xFF, 0xD0 + number]) for number in range(8))
_LAST_BAND = 17  # rows: a row of blocks, and the one that its colour bleeds into
_MAX_LOST = 0.01  # of the height, besides


def completed(content: bytes) -> JpegImageFile:
    """Raises OSError if more than the bottom edge is lost."""
    plain, filled = (JpegImageFile(io.BytesIO(content + ending)) for ending in (_END, _FILLER + _END))
    # The two endings give the same rows as far as the file's own data reach.
    changed = np.flatnonzero((np.asarray(plain) != np.asarray(filled)).reshape(plain.height, -1).any(axis=1))
    lost = plain.height - changed[0] if changed.size else 0
    if lost > _LAST_BAND + _MAX_LOST * plain.height or not _reaches_full_detail(content):
        raise OSError("the file is cut off")
    return plain


def _reaches_full_detail(content: bytes) -> bool:
    """A progressive JPEG begins with coarse scans. A scan's header ends with its last coefficient and lowest bit."""
    header = content.rpartition(_START_OF_SCAN)[2]
    length = int.from_bytes(header[:2])
    return header[length - 2 : length] in (b"\x3f\x00", b"\x3f\x10")

"""Cutting JPEGs out of an MJPEG stream by their own markers.

Cameras put the multipart boundary before a picture, after it or nowhere, misspell it, and state wrong lengths.
"""

import re
from collections.abc import Iterable, Iterator

JPEG_START = b"\xff\xd8"
MAX_PICTURE_BYTES = 64 * 2**20
# The start, the end, or a segment that states its length. Compressed data holds none of them.
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")
_START, _END = 0xD8, 0xD9


def jpegs_in(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Each as soon as its last byte has come. One that breaks off is given when the next starts."""
    buffer, searched, is_inside = bytearray(), 0, False
    for piece in pieces:
        buffer += piece
        while True:
            if not is_inside:
                start = buffer.find(JPEG_START)
                del buffer[:start]  # if there is none, all but a last byte that may begin one
                if start < 0:
                    break
                searched, is_inside = len(JPEG_START), True
            if not (marker := _MARKER.search(buffer, searched)):
                searched = max(searched, len(buffer) - 1)
                break
            kind, after = buffer[marker.start() + 1], marker.end()
            if kind in (_START, _END):
                size = after if kind == _END else marker.start()
                yield bytes(buffer[:size])
                del buffer[:size]
                is_inside = False
            elif len(buffer) < after + 2:
                break
            else:  # skipped whole, as Exif's thumbnail has markers of its own
                searched = after + int.from_bytes(buffer[after : after + 2])
        if len(buffer) > MAX_PICTURE_BYTES:
            raise OSError(0, f"a picture is larger than {MAX_PICTURE_BYTES // 2**20} MB")

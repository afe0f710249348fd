"""Finding, reading and encoding pictures. Everywhere else a picture is an upright BGR array."""

from teachcam.pictures.arrays import MAX_JPEG_SIDE, THUMBNAIL_SIDE, encode_jpeg, shrink, thumbnail_of
from teachcam.pictures.finding import (
    PICTURE_SUFFIXES,
    VIDEO_SUFFIXES,
    files_under,
    is_litter,
    natural_key,
    passed_over,
)
from teachcam.pictures.reading import (
    MAX_PIXELS,
    Photo,
    PictureFacts,
    digest_of,
    inspect_picture,
    is_still,
    read_picture,
    read_shrunk,
    upright_size,
)

__all__ = [
    "MAX_JPEG_SIDE",
    "MAX_PIXELS",
    "PICTURE_SUFFIXES",
    "THUMBNAIL_SIDE",
    "VIDEO_SUFFIXES",
    "Photo",
    "PictureFacts",
    "digest_of",
    "encode_jpeg",
    "files_under",
    "inspect_picture",
    "is_litter",
    "is_still",
    "natural_key",
    "passed_over",
    "read_picture",
    "read_shrunk",
    "shrink",
    "thumbnail_of",
    "upright_size",
]

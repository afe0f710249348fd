"""Reading and encoding pictures. Everywhere else a picture is an upright BGR array."""

import hashlib
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from teachcam.errors import UserError
from teachcam.runs.folder import OPTIONS_FILE

PICTURE_SUFFIXES = frozenset({".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".tif", ".tiff"})
MAX_PIXELS = 120_000_000
THUMBNAIL_SIDE = 16
_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF")
_open_image = Image.open  # Ultralytics later replaces it with one that tries to install a plug-in


@dataclass(frozen=True, eq=False)
class PictureFacts:
    """What a dataset needs to know of a picture. Width and height are the upright ones."""

    width: int
    height: int
    orientation: int  # EXIF; 1 is upright as stored
    digest: str
    thumbnail: np.ndarray


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_large = UserError(f"{path}: the picture has more than {MAX_PIXELS // 10**6} megapixels")
    try:
        with _open_image(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            yield image
    except Image.DecompressionBombError:
        raise too_large from None
    except Image.UnidentifiedImageError:
        raise UserError(f"{path}: not a readable picture") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise UserError(f"{path}: not a readable picture ({getattr(error, 'strerror', None) or error})") from None


warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is the limit here


def _upright_bgr(image: Image.Image) -> np.ndarray:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I;16"):  # Pillow would clip these to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)


def _orientation(image: Image.Image) -> int:
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return orientation if orientation in range(1, 9) else 1


def _upright_size(image: Image.Image) -> tuple[int, int]:
    is_sideways = _orientation(image) > 4 and image.format != "TIFF"  # Pillow reports a TIFF's size upright
    return (image.height, image.width) if is_sideways else image.size


def upright_size(path: Path) -> tuple[int, int]:
    with _opened(path) as image:
        return _upright_size(image)


def read_picture(path: Path) -> np.ndarray:
    with _opened(path) as image:
        return _upright_bgr(image)


def read_shrunk(path: Path, longest_side: int) -> np.ndarray:
    """Quicker than `read_picture` for large JPEGs, which can be decoded at a fraction of their size."""
    with _opened(path) as image:
        image.draft(None, (longest_side, longest_side))
        return shrink(_upright_bgr(image), longest_side)


def inspect_picture(path: Path) -> PictureFacts:
    """Decode the whole picture at low resolution, so that a cut-off file is found before it is needed."""
    with _opened(path) as image:
        orientation, (width, height) = _orientation(image), _upright_size(image)
        image.draft(None, (64, 64))
        thumbnail = thumbnail_of(_upright_bgr(image))
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return PictureFacts(width, height, orientation, digest, thumbnail)


def thumbnail_of(picture: np.ndarray) -> np.ndarray:
    return cv2.resize(picture, (THUMBNAIL_SIDE, THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA)


def shrink(picture: np.ndarray, longest_side: int) -> np.ndarray:
    height, width = picture.shape[:2]
    scale = longest_side / max(width, height)
    if scale >= 1:
        return picture
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def encode_jpeg(picture: np.ndarray, quality: int = 95) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def is_litter(name: str) -> bool:
    """Whether a file or folder was left by an operating system or a tool."""
    return name.startswith((".", "~$")) or name.casefold() in {"__macosx", "@eadir", "$recycle.bin"}


def natural_key(path: Path) -> list[str | int]:
    """Sorts frame2 before frame10."""
    parts = re.split(r"(\d+)", path.as_posix().casefold(), flags=re.ASCII)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def files_under(folder: Path, suffixes: frozenset[str] = PICTURE_SUFFIXES) -> list[Path]:
    """Without litter, or the copies of pictures that a training run holds."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        is_run = OPTIONS_FILE in names and Path(parent) != folder
        folders[:] = [name for name in folders if not (is_run or is_litter(name))]
        found += (Path(parent, name) for name in names if not is_litter(name))
    return sorted((path for path in found if path.suffix.lower() in suffixes and path.is_file()), key=natural_key)

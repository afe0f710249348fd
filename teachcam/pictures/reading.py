"""From a picture file to an upright BGR array."""

import hashlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps

from teachcam.errors import UserError
from teachcam.pictures import cut_files, tones
from teachcam.pictures.arrays import shrink, thumbnail_of
from teachcam.pictures.finding import PICTURE_SUFFIXES, SUFFIXES_BY_FORMAT

MAX_PIXELS = 120_000_000
_JPEG_FORMATS = "JPEG", "MPO"
_JPEG_REDUCTIONS = 1, 2, 4, 8
_PNG_DEPTH_AT = 24
_TIFF_STARTS = (b"II*\0", b"MM\0*")
_open_image = Image.open  # Ultralytics later replaces it with one that tries to install a plug-in

pillow_heif.register_heif_opener(depth_images=False, aux_images=False)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is the limit here


@dataclass(frozen=True, eq=False)
class PictureFacts:
    """What a dataset needs to know of a picture. Width and height are the upright ones."""

    width: int
    height: int
    orientation: int  # EXIF; 1 is upright as stored
    digest: str
    thumbnail: np.ndarray
    note: str = ""  # why another program may read the file differently, such as "its last bytes are missing"


class Photo:
    """A picture file that is decoded no larger than is asked for. A JPEG at a quarter takes a fraction of the time."""

    def __init__(self, path: Path) -> None:
        with _opened(path) as image:
            self.size = _upright_size(image)
            self._reductions = _JPEG_REDUCTIONS if image.format in _JPEG_FORMATS else (1,)
        self.note = ""  # as in PictureFacts, once it has been decoded
        self._path = path
        self._decoded: dict[int, np.ndarray] = {}

    def at_least(self, scale: float) -> np.ndarray:
        """The picture at that share of its width and height, or larger. What it gives depends on `scale` alone."""
        reduction = max((each for each in self._reductions if each * scale <= 1 and each <= min(self.size)), default=1)
        if reduction not in self._decoded:
            with _opened(self._path) as image:
                if reduction > 1:
                    image.draft(None, (image.width // reduction, image.height // reduction))
                self._decoded[reduction], self.note = _decode(image, self._path)
        return self._decoded[reduction]


def is_still(path: Path) -> bool:
    """Whether to read a file as a picture. An animated GIF is better read as a video."""
    if path.suffix.lower() != ".gif":
        return path.suffix.lower() in PICTURE_SUFFIXES
    try:
        with _opened(path) as image:
            return not getattr(image, "is_animated", False)
    except UserError:
        return True  # reading it will say what is wrong


def upright_size(path: Path) -> tuple[int, int]:
    with _opened(path) as image:
        return _upright_size(image)


def read_picture(path: Path) -> np.ndarray:
    with _opened(path) as image:
        return _decode(image, path)[0]


def read_shrunk(path: Path, longest_side: int) -> np.ndarray:
    """Quicker than `read_picture` for large JPEGs, which can be decoded at a fraction of their size."""
    with _opened(path) as image:
        image.draft(None, (longest_side, longest_side))
        return shrink(_decode(image, path)[0], longest_side)


def digest_of(path: Path) -> str:
    """What a model remembers of a picture that it trained on."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def inspect_picture(path: Path) -> PictureFacts:
    """Decode the whole picture at low resolution, so that a cut-off file is found before it is needed."""
    with _opened(path) as image:
        orientation, (width, height) = _orientation(image), _upright_size(image)
        image.draft(None, (64, 64))
        picture, note = _decode(image, path)
        digest = digest_of(path)
    return PictureFacts(width, height, orientation, digest, thumbnail_of(picture), note)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with _open(path) as image:
            _check_size(*image.size)
            yield image
    except Image.DecompressionBombError:
        raise UserError(f"{path}: the picture has more than {MAX_PIXELS // 10**6} megapixels") from None
    except Image.UnidentifiedImageError:
        raise UserError(f"{path}: not a readable picture") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:  # each decoder has its own
        reason = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise UserError(f"{path}: not a readable picture ({reason})") from None


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError


def _open(path: Path) -> Image.Image:
    try:
        return _open_image(path, formats=tuple(SUFFIXES_BY_FORMAT))
    except Image.UnidentifiedImageError:  # as is a TIFF of doubles, or of floats in colour
        with path.open("rb") as file:
            if file.read(4) not in _TIFF_STARTS:
                raise
            file.seek(0)
            tags = Image.Exif()
            tags.load_from_fp(file)
            _check_size(tags.get(ExifTags.Base.ImageWidth, 0), tags.get(ExifTags.Base.ImageLength, 0))
        return Image.fromarray(tones.to_eight_bits(_all_bits(path))[0])


def _all_bits(path: Path) -> np.ndarray:
    """Upright, in grey or RGB. Pillow keeps only eight bits of each colour."""
    samples = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if samples is None:
        raise Image.UnidentifiedImageError
    return samples[..., ::-1] if samples.ndim == 3 else samples


def _has_deep_colour(image: Image.Image, path: Path) -> bool:
    if image.mode != "RGB" or image.format not in ("PNG", "TIFF"):
        return False
    if image.format == "TIFF":
        return 16 in image.getexif().get(ExifTags.Base.BitsPerSample, ())
    with path.open("rb") as file:
        return file.read(_PNG_DEPTH_AT + 1)[-1] == 16


def _decode(image: Image.Image, path: Path) -> tuple[np.ndarray, str]:
    kind = "JPEG" if image.format in _JPEG_FORMATS else image.format or "TIFF"
    notes = [] if path.suffix.lower() in SUFFIXES_BY_FORMAT[kind] else [f"{kind} data under the suffix {path.suffix}"]
    if kind != "JPEG" and getattr(image, "is_animated", False):  # a phone's JPEG holds previews and gain maps
        notes.append("only one of its frames is read")
    has_deep_colour = _has_deep_colour(image, path)
    curve = (image.info.get("nclx_profile") or {}).get("transfer_characteristics")
    if kind == "HEIF":
        cut_files.check_heif(path)
    try:
        image.load()
    except OSError:
        if kind != "JPEG":
            raise
        image = cut_files.completed_jpeg(path.read_bytes())
        notes.append("its last bytes are missing")
    ImageOps.exif_transpose(image, in_place=True)
    if has_deep_colour or image.mode.startswith(("I", "F")):
        levels, is_stretched = tones.to_eight_bits(_all_bits(path) if has_deep_colour else np.asarray(image))
        image = Image.fromarray(levels)
        if is_stretched:
            notes.append("its values are stretched from black to white")
    elif flattened := tones.on_paper(image):
        image = flattened
        notes.append("its transparent parts are filled in")
    picture = cv2.cvtColor(np.asarray(image if image.mode == "RGB" else image.convert("RGB")), cv2.COLOR_RGB2BGR)
    return tones.tone_mapped(picture, curve) if curve in (tones.PQ, tones.HLG) else picture, "; ".join(notes)


def _orientation(image: Image.Image) -> int:
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return orientation if orientation in range(1, 9) else 1


def _upright_size(image: Image.Image) -> tuple[int, int]:
    is_sideways = _orientation(image) > 4 and image.format != "TIFF"  # Pillow reports a TIFF's size upright
    return (image.height, image.width) if is_sideways else image.size

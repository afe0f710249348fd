"""Drawing text in any script. OpenCV shapes it, with an installed font where its own lacks the letters."""

import functools
import os
import re
import threading
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ImageFont

FONT_FOLDERS = (
    Path(os.environ.get("WINDIR", "C:/Windows"), "Fonts"),
    Path("/System/Library/Fonts"),
    Path("/Library/Fonts"),
    Path("/usr/share/fonts"),
    Path("/usr/local/share/fonts"),
    *(Path.home() / folder for folder in ("Library/Fonts", ".local/share/fonts", ".fonts")),
)
_PLAIN_FAMILIES = re.compile(r"segoeui\.|msyh\.|malgun\.|nirmala\.|leelawui\.|arial unicode|notosans.*regular")
_PLACEHOLDERS = "lastresort"  # macOS's font that has a sign for every letter, and no letters
_IN_NO_FONT = "\U0010fffd"
_TRIAL_SIZE = 32
_BUILT_IN = cv2.FontFace("sans")
_LOCK = threading.Lock()  # a FontFace caches glyphs as it draws


class _Run(NamedTuple):
    text: str
    font: cv2.FontFace = _BUILT_IN
    scale: float = 1.0  # OpenCV's size is a font's ascent, which would make a tall font's letters small


def text_width(pieces: Iterable[str], size: int) -> int:
    with _LOCK:
        return sum(_width(run, size) for piece in pieces for run in _runs(piece))


def put_text(
    canvas: np.ndarray, pieces: Iterable[str], origin: tuple[int, int], colour: tuple[int, int, int], size: int
) -> None:
    """The pieces from left to right, whichever way each is written. `origin` is where the baseline starts."""
    left, baseline = origin
    with _LOCK:
        for run in (run for piece in pieces for run in _runs(piece)):
            cv2.putText(canvas, run.text, (left, baseline), colour, run.font, round(size * run.scale))
            left += _width(run, size)


@functools.lru_cache(maxsize=4096)
def _width(run: _Run, size: int) -> int:
    return cv2.getTextSize((0, 0), run.text, (0, 0), run.font, round(size * run.scale))[2]


@functools.lru_cache(maxsize=4096)
def _runs(text: str) -> tuple[_Run, ...]:
    """Stretches that each have one font. A letter that no font has is drawn as a question mark."""
    text = unicodedata.normalize("NFC", text.encode(errors="replace").decode())  # OpenCV cannot take a lone surrogate
    if all(map(_is_built_in, text)):
        return (_Run(text),) if text else ()
    length, path = 0, None
    for candidate in _font_files():
        if (covered := _covered_start(candidate, text)) > length:
            length, path = covered, candidate
        if length == len(text):
            break
    return _Run(text[:length], *_load(path)) if path else _Run(text[0]), *_runs(text[max(length, 1) :])


@functools.cache
def _is_built_in(letter: str) -> bool:
    if letter.isascii() or unicodedata.category(letter) in ("Zs", "Cf"):  # spaces and joiners need no glyph
        return True
    drawn, missing = np.zeros((2, 2 * _TRIAL_SIZE, 2 * _TRIAL_SIZE), np.uint8)
    for canvas, text in ((drawn, letter), (missing, _IN_NO_FONT)):
        cv2.putText(canvas, text, (_TRIAL_SIZE // 2, _TRIAL_SIZE), (255,), _BUILT_IN, _TRIAL_SIZE)
    return not np.array_equal(drawn, missing)


@functools.cache
def _font_files() -> list[Path]:
    """Each system's plain fonts first. Of the rest, a short name is most often the regular style."""
    files = (path for folder in FONT_FOLDERS for path in folder.rglob("*.[oOtT][tT][fFcC]"))
    usable = (path for path in files if path.stem.lower() != _PLACEHOLDERS)
    return sorted(usable, key=lambda path: (not _PLAIN_FAMILIES.match(path.name.lower()), len(path.name), path))


def _covered_start(path: Path, text: str) -> int:
    """How many of the text's first letters can be drawn with this font, behind which OpenCV puts its own."""
    try:
        font = ImageFont.FreeTypeFont(path, _TRIAL_SIZE, layout_engine=ImageFont.Layout.BASIC)
        missing = bytes(font.getmask(_IN_NO_FONT))
        has = [_is_built_in(letter) or bytes(font.getmask(letter)) not in (missing, b"") for letter in text]
    except OSError:  # a damaged font, or one of bitmaps
        return 0
    return [*has, False].index(False)


@functools.cache
def _load(path: Path) -> tuple[cv2.FontFace, float]:
    ascent, _ = ImageFont.FreeTypeFont(path, _TRIAL_SIZE).getmetrics()
    return cv2.FontFace(str(path)), max(1.0, ascent / _TRIAL_SIZE)

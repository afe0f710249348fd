"""Reading users' text files."""

import locale
import os
from pathlib import Path

import chardet

from teachcam.errors import UserError

MAX_TEXT_BYTES = 1_000_000_000
# A few accented letters cannot tell similar code pages apart, so few are offered. Excel saves in the system's own.
_CODE_PAGES = [locale.getencoding()] if os.name == "nt" else ["cp1252", "gb18030", "cp932", "cp949"]
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", *_CODE_PAGES]


def read_text(path: Path, encodings: list[str] | None = _ENCODINGS) -> str:
    """Text in whichever of `encodings` it was saved. None allows any, for a file that declares its own."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise UserError(f"{path}: larger than {MAX_TEXT_BYTES // 10**6} MB")
    content = path.read_bytes()
    guess = chardet.detect(content, max_bytes=MAX_TEXT_BYTES, include_encodings=encodings, no_match_encoding="utf-8")
    try:
        return content.decode(guess["encoding"] or "utf-8")
    except UnicodeError:
        raise UserError(f"{path}: not readable as text") from None

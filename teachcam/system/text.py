"""Reading users' text files."""

from pathlib import Path
from typing import NamedTuple

import chardet

from teachcam.errors import UserError

MAX_TEXT_BYTES = 1_000_000_000


class Decoded(NamedTuple):
    text: str
    code_page: str  # the encoding that was guessed; empty for Unicode, which needs no guess


def decode(path: Path) -> Decoded:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise UserError(f"{path}: larger than {MAX_TEXT_BYTES // 10**6} MB")
    content = path.read_bytes()
    encoding = chardet.detect(content, max_bytes=MAX_TEXT_BYTES)["encoding"] or "utf-8"
    try:
        text = content.decode(encoding)
    except UnicodeError:
        raise UserError(f"{path}: not readable as text") from None
    return Decoded(text, "" if encoding.lower().startswith(("ascii", "utf")) else encoding)


def read_text(path: Path) -> str:
    return decode(path).text

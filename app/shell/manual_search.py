"""Finding words in the manual."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

_HEADING_OR_CODE = re.compile(r"^```.*?^```|^#+ ([^\n]+)", re.MULTILINE | re.DOTALL)  # a # in code is a comment
_LINK_TARGET = re.compile(r"\]\([^)]*\)")


class Section(NamedTuple):
    page: Path
    page_title: str
    heading: str
    text: str

    @property
    def title(self) -> str:
        return self.heading if self.heading == self.page_title else f"{self.heading} ({self.page_title})"


def anchor_of(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def sections_of(page: Path) -> list[Section]:
    text = _LINK_TARGET.sub("]", page.read_text("utf-8"))
    headings = [match for match in _HEADING_OR_CODE.finditer(text) if match[1]]
    ends = [*(match.start() for match in headings[1:]), len(text)]
    return [
        Section(page, headings[0][1], match[1].replace("`", ""), text[match.start() : end].casefold())
        for match, end in zip(headings, ends, strict=True)
    ]


def search(sections: Iterable[Section], query: str) -> list[Section]:
    """Those with every word. First come those that have them in their heading, and then those that have them most."""
    words = query.casefold().split()

    def merit(section: Section) -> tuple[int, int]:
        return sum(word in section.heading.casefold() for word in words), sum(map(section.text.count, words))

    found = (section for section in sections if words and all(word in section.text for word in words))
    return sorted(found, key=merit, reverse=True)

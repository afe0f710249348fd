"""A label file as the readers see it: decoded and parsed once, however many of them look at it."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import defusedxml.ElementTree

from teachcam.dataset.formats.record import LabelError
from teachcam.system.text import decode

MAX_SIDECAR_BYTES = 10_000_000
MAX_EMBEDDING_BYTES = 200_000_000  # labelme stores the picture itself after its shapes
MAX_XML_DEPTH = 50


@dataclass(frozen=True)
class ClassList:
    names: dict[int, str]
    parts: dict[str, list[str]] = field(default_factory=dict)  # data.yaml's train, val and test
    task: str = ""  # pose, segment or obb, which tell what follows a class id


@dataclass(frozen=True, eq=False)
class Folder:
    """What lies around a label file, for a format that cannot be understood alone."""

    files: Sequence[Path] = ()
    classes: Callable[[], ClassList | None] = lambda: None


@dataclass
class LabelFile:
    path: Path
    folder: Folder = field(default_factory=Folder)
    code_page: str = ""  # known once the text is read

    @cached_property
    def text(self) -> str:
        text, self.code_page = decode(self.path)
        return text

    @cached_property
    def json(self) -> Any:
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError) as error:
            raise LabelError(f"the JSON is damaged, cut off or nested too deep ({error})") from None

    @cached_property
    def xml(self) -> ElementTree.Element:
        """Without namespaces, which would hide the tags."""
        try:
            root = defusedxml.ElementTree.fromstring(self.text.lstrip())
        except defusedxml.DefusedXmlException:
            raise LabelError("it declares XML entities, which are refused") from None
        except ElementTree.ParseError as error:
            raise LabelError(f"the XML is damaged or cut off ({error})") from None
        level = [root]
        for _ in range(MAX_XML_DEPTH):
            for element in level:
                element.tag = element.tag.rpartition("}")[2]
            level = [child for element in level for child in element]
        if level:
            raise LabelError(f"the XML is nested more than {MAX_XML_DEPTH} deep")
        return root

    def has_keys(self, *keys: str) -> bool:
        return isinstance(self.json, dict) and all(key in self.json for key in keys)

    def first_entry(self) -> dict[str, Any]:
        """Of JSON that is a list of objects, and otherwise empty."""
        first = self.json[0] if isinstance(self.json, list) and self.json else None
        return first if isinstance(first, dict) else {}

    def check_sidecar_size(self) -> None:
        size = self.path.stat().st_size
        if size > MAX_SIDECAR_BYTES:
            with self.path.open("rb") as file:
                embeds_picture = re.search(rb'"imageData"\s*:\s*"', file.read(MAX_SIDECAR_BYTES))
            limit = MAX_EMBEDDING_BYTES if embeds_picture else MAX_SIDECAR_BYTES
            if size > limit:
                raise LabelError(f"larger than {limit // 10**6} MB, too much for one picture's labels")

"""Which of a model's classes are which of a dataset's."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from teachcam.dataset.samples import Finding
from teachcam.errors import UserError


class ClassMatch(NamedTuple):
    aliases: dict[str, str]  # the dataset's name for each of the model's classes that it spells another way
    findings: list[Finding]


def class_key(name: str) -> str:
    """The same for spellings of one name that differ in case, accents' encoding, spaces, hyphens or underscores."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s_-]", "", folded) or folded


def match_classes(model: Path, known: Sequence[str], dataset: Path, labelled: Sequence[str]) -> ClassMatch:
    if len(known) == len(labelled) == 1:
        aliases = {} if known[0] == labelled[0] else {known[0]: labelled[0]}
    else:
        unmatched = {class_key(name): name for name in labelled if name not in known}
        missing = [name for name in known if name not in labelled]
        aliases = {name: unmatched[class_key(name)] for name in missing if class_key(name) in unmatched}
    unknown = tuple(name for name in labelled if name not in (*known, *aliases.values()))
    if unknown and len(unknown) == len(labelled):
        raise UserError(
            f"{model} knows {', '.join(known[:10])}, and {dataset} has {', '.join(unknown[:10])}: no class is in both"
        )
    findings = [
        Finding("Classes taken as the same", items=tuple(f"{ours} = {theirs}" for ours, theirs in aliases.items())),
        Finding("Classes that the model does not know", "Their boxes count as missed.", unknown),
    ]
    return ClassMatch(aliases, [finding for finding in findings if finding.items])

"""Pictures that an export lists with no box. Nothing in it says whether anyone has looked at them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from teachcam.labels.record import Record

FEWEST_IN_DOUBT = 3


class Listing(NamedTuple):
    source: Path
    bare: list[Path]  # its pictures that no file says anything about
    total: int

    @property
    def is_in_doubt(self) -> bool:
        """A few are negatives. So many are as likely to be work that was not finished."""
        return len(self.bare) >= max(FEWEST_IN_DOUBT, self.total / 2)

    @property
    def question(self) -> str:
        return (
            f"{len(self.bare)} of its {self.total} pictures have no box. If they show no object, say "
            "--unannotated empty, or mark them as empty in the editor; if they are not labelled yet, --unannotated skip"
        )


def listings(by_picture: Mapping[Path, list[Record]]) -> Iterator[Listing]:
    is_bare: dict[Path, dict[Path, bool]] = defaultdict(dict)
    for picture, records in by_picture.items():
        for source in {record.source for record in records if record.listed}:
            is_bare[source][picture] = all(record.listed and record.is_empty for record in records)
    for source, pictures in sorted(is_bare.items()):
        yield Listing(source, [picture for picture, bare in pictures.items() if bare], len(pictures))

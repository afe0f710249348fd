"""Deciding each picture's boxes from all that its label files say."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from teachcam.boxes import Box
from teachcam.dataset.formats import table
from teachcam.dataset.formats.record import LabelError, Record
from teachcam.dataset.formats.registry import FORMATS, formats_for
from teachcam.dataset.reading.agreement import combine, differs
from teachcam.dataset.reading.gather import Gathered
from teachcam.errors import UserError
from teachcam.pictures import PictureFacts, inspect_picture
from teachcam.system.processes import usable_cores
from teachcam.system.progress import ShowProgress, progress_bar

# What the pictures are that a file such as COCO's lists with no box: negatives, or not labelled yet.
Unannotated = Literal["empty", "skip"]

FEWEST_IN_DOUBT = 3


class Listing(NamedTuple):
    """An export that lists pictures with no box. Nothing in it says whether anyone has looked at them."""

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


@dataclass
class Reconciled:
    """The usable pictures, and what was learned on the way, each line naming its file."""

    boxes: dict[Path, list[Box]] = field(default_factory=dict)
    facts: dict[Path, PictureFacts] = field(default_factory=dict)
    formats: dict[Path, str] = field(default_factory=dict)
    unlabelled: list[Path] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    mended: list[str] = field(default_factory=list)
    disagreements: list[str] = field(default_factory=list)
    unneeded: list[str] = field(default_factory=list)  # broken files in a format that no picture depends on


def reconcile(
    gathered: Gathered,
    pictures: Sequence[Path],
    *,
    unannotated: Unannotated | None = None,
    progress: ShowProgress = progress_bar,
) -> Reconciled:
    """It raises nothing for a bad file, and opens only the `pictures` that have labels."""
    at = gathered.inventory
    reconciled = Reconciled(faults=[f"{at.name(link)}: a link that leads out of the folder" for link in at.links_out])
    labelled = set(gathered.by_picture)
    for listing in listings(gathered.by_picture):
        if unannotated is None and listing.is_in_doubt:
            reconciled.faults.append(f"{at.name(listing.source)}: {listing.question}")
        if unannotated == "skip" or (unannotated is None and listing.is_in_doubt):
            labelled.difference_update(listing.bare)
    reconciled.unlabelled = [picture for picture in pictures if picture not in labelled]

    inspected = _inspect_all([picture for picture in pictures if picture in labelled], progress)
    _refuse_sizes_as_corners(gathered, inspected)
    for picture, facts in inspected.items():
        _reconcile(picture, facts, gathered, reconciled)

    used = set(reconciled.formats.values())
    for record in gathered.faulty:
        is_in_use = record.format in used or any(form.title in used for form in formats_for(record.source))
        is_needed = reconciled.unlabelled or not used or record.sidecar or is_in_use
        (reconciled.faults if is_needed else reconciled.unneeded).append(f"{at.name(record.source)}: {record.fault}")
    reconciled.faults = list(dict.fromkeys(reconciled.faults))
    return reconciled


def _inspect_all(pictures: list[Path], progress: ShowProgress) -> dict[Path, PictureFacts | UserError]:
    def inspect(picture: Path) -> PictureFacts | UserError:
        try:
            return inspect_picture(picture)
        except UserError as error:
            return error

    pool = ThreadPoolExecutor(usable_cores())
    try:
        results = progress(pool.map(inspect, pictures), len(pictures), "Checking pictures")
        return dict(zip(pictures, results, strict=True))
    finally:
        pool.shutdown(cancel_futures=True)


def _refuse_sizes_as_corners(gathered: Gathered, inspected: dict[Path, PictureFacts | UserError]) -> None:
    """Swapped corners are mended only in a table whose rows would not all fit their pictures as sizes."""
    doubtful, cleared = [], set()
    for picture, facts in inspected.items():
        for record in gathered.by_picture[picture]:
            if record.may_hold_sizes and isinstance(facts, PictureFacts):
                doubtful.append(record)
                width, height = (1, 1) if record.fractions else (facts.width, facts.height)
                if any(x + w > 1.1 * width or y + h > 1.1 * height for x, y, w, h in (b.xyxy for b in record.boxes)):
                    cleared.add(record.source)
    for record in doubtful:
        if record.source not in cleared:
            record.fault = table.NEEDS_HEADER


def _reconcile(picture: Path, facts: PictureFacts | UserError, gathered: Gathered, reconciled: Reconciled) -> None:
    at, records = gathered.inventory, gathered.by_picture[picture]
    name = at.name(picture)
    chosen, *unused = filter(None, ([record for record in records if record.format == f.title] for f in FORMATS))
    faults = [f"{at.name(record.source)}: {record.fault}" for record in chosen if record.fault]
    if isinstance(facts, UserError):
        faults.append(str(facts).replace(str(picture), name))
    if faults or isinstance(facts, UserError):
        reconciled.faults += faults
        return
    sources = " and ".join(map(at.name, dict.fromkeys(record.source for record in chosen)))
    try:
        boxes, notes = combine(chosen, facts)
    except LabelError as error:
        reconciled.faults.append(f"{name} ({sources}): {error}")
        return

    for others in unused[:1] if chosen[0].supersedes else unused:  # an edit began from the first of them
        try:
            if differs(chosen, boxes, others, facts, at):
                reconciled.disagreements.append(f"{name}: {sources} is used, and {at.name(others[0].source)} differs")
        except LabelError as error:
            reconciled.faults.append(f"{name}: {error}")
            return

    if boxes or all(record.is_empty for record in chosen):
        reconciled.boxes[picture], reconciled.facts[picture], reconciled.formats[picture] = (
            boxes,
            facts,
            chosen[0].format,
        )
    else:
        notes.append("the picture is left out, as it has no other box")
    if notes:
        reconciled.mended.append(f"{name} ({sources}): {'; '.join(notes)}")

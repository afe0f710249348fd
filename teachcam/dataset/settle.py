"""Deciding each picture's boxes from all that its label files say."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from teachcam.boxes import Box
from teachcam.dataset.agreement import combine, differs
from teachcam.dataset.gather import Gathered
from teachcam.dataset.options import Unannotated
from teachcam.dataset.unannotated import listings
from teachcam.errors import UserError
from teachcam.labels import table
from teachcam.labels.formats import FORMATS, formats_for
from teachcam.labels.record import LabelError
from teachcam.pictures import PictureFacts, inspect_picture
from teachcam.system.processes import usable_cores
from teachcam.system.progress import ShowProgress, progress_bar


@dataclass
class Settled:
    """The usable pictures, and what was learned on the way, each line naming its file."""

    boxes: dict[Path, list[Box]] = field(default_factory=dict)
    facts: dict[Path, PictureFacts] = field(default_factory=dict)
    formats: dict[Path, str] = field(default_factory=dict)
    unlabelled: list[Path] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    mended: list[str] = field(default_factory=list)
    disagreements: list[str] = field(default_factory=list)
    unneeded: list[str] = field(default_factory=list)  # broken files in a format that no picture depends on


def settle(
    gathered: Gathered,
    pictures: Sequence[Path],
    *,
    unannotated: Unannotated | None = None,
    progress: ShowProgress = progress_bar,
) -> Settled:
    """It raises nothing for a bad file, and opens only the `pictures` that have labels."""
    at = gathered.inventory
    settled = Settled(faults=[f"{at.name(link)}: a link that leads out of the folder" for link in at.links_out])
    labelled = set(gathered.by_picture)
    for listing in listings(gathered.by_picture):
        if unannotated is None and listing.is_in_doubt:
            settled.faults.append(f"{at.name(listing.source)}: {listing.question}")
        if unannotated == "skip" or (unannotated is None and listing.is_in_doubt):
            labelled.difference_update(listing.bare)
    settled.unlabelled = [picture for picture in pictures if picture not in labelled]

    inspected = _inspect_all([picture for picture in pictures if picture in labelled], progress)
    _refuse_sizes_as_corners(gathered, inspected)
    for picture, facts in inspected.items():
        _settle(picture, facts, gathered, settled)

    used = set(settled.formats.values())
    for record in gathered.faulty:
        is_in_use = record.format in used or any(form.title in used for form in formats_for(record.source))
        is_needed = settled.unlabelled or not used or record.sidecar or is_in_use
        (settled.faults if is_needed else settled.unneeded).append(f"{at.name(record.source)}: {record.fault}")
    settled.faults = list(dict.fromkeys(settled.faults))
    return settled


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


def _settle(picture: Path, facts: PictureFacts | UserError, gathered: Gathered, settled: Settled) -> None:
    at, records = gathered.inventory, gathered.by_picture[picture]
    name = at.name(picture)
    chosen, *unused = filter(None, ([record for record in records if record.format == f.title] for f in FORMATS))
    faults = [f"{at.name(record.source)}: {record.fault}" for record in chosen if record.fault]
    if isinstance(facts, UserError):
        faults.append(str(facts).replace(str(picture), name))
    if faults or isinstance(facts, UserError):
        settled.faults += faults
        return
    sources = " and ".join(map(at.name, dict.fromkeys(record.source for record in chosen)))
    try:
        boxes, notes = combine(chosen, facts)
    except LabelError as error:
        settled.faults.append(f"{name} ({sources}): {error}")
        return

    for others in unused[:1] if chosen[0].supersedes else unused:  # an edit began from the first of them
        try:
            if differs(chosen, boxes, others, facts, at):
                settled.disagreements.append(f"{name}: {sources} is used, and {at.name(others[0].source)} differs")
        except LabelError as error:
            settled.faults.append(f"{name}: {error}")
            return

    if boxes or all(record.is_empty for record in chosen):
        settled.boxes[picture], settled.facts[picture], settled.formats[picture] = boxes, facts, chosen[0].format
    else:
        notes.append("the picture is left out, as it has no other box")
    if notes:
        settled.mended.append(f"{name} ({sources}): {'; '.join(notes)}")

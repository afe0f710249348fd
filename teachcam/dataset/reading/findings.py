"""What the reader tells the user about a folder."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from teachcam.dataset.formats.registry import FORMATS
from teachcam.dataset.reading.gather import Gathered
from teachcam.dataset.reading.reconcile import Reconciled
from teachcam.dataset.reading.scan import ARCHIVE_SUFFIXES, Inventory
from teachcam.dataset.samples import Finding
from teachcam.pictures.finding import RAW_SUFFIXES, VIDEO_SUFFIXES

_UNREAD_PICTURES = RAW_SUFFIXES | {".jxl", ".psd", ".exr", ".hdr", ".tga", ".svg", ".ico", ".dcm", ".pcx", ".xcf"}
_LABEL_OR_VERIFY = "Label them, or mark them as empty (Space in the editor) to use them as negatives."
_FINISH = "Open them in the editor, accept or reject each suggestion, and box every object that has none."


def findings_of(gathered: Gathered, reconciled: Reconciled, unfinished: Iterable[Path]) -> list[Finding]:
    at = gathered.inventory
    orphans = (at.name(r.source) + ("" if r.sidecar else f": {r.reference}") for r in gathered.orphans)
    paired = (
        f"{at.name(record.source)}: paired with {at.name(picture)}, which it names inside"
        for record, picture in gathered.paired_by_content
    )
    predicted = (
        at.name(record.source)
        for picture, form in reconciled.formats.items()
        for record in gathered.by_picture[picture]
        if record.predicted and record.format == form
    )
    noted = (f"{at.name(picture)}: {facts.note}" for picture, facts in reconciled.facts.items() if facts.note)
    ignored = (f"{at.name(path)}: {why}" for path, why in gathered.not_labels.items())
    findings = [
        Finding("Bad files left out", "Mend them to use them.", tuple(reconciled.faults), True),
        Finding("Mended while reading", "Your files are unchanged.", (*reconciled.mended, *paired), True),
        Finding("Pictures mended while reading", "Other programs may show them differently.", tuple(noted)),
        Finding("Formats that disagree", "Remove the one that is out of date.", tuple(reconciled.disagreements)),
        Finding("Partly labelled pictures, left out", _FINISH, tuple(map(at.name, unfinished))),
        Finding("Unlabelled pictures, left out", _LABEL_OR_VERIFY, tuple(map(at.name, reconciled.unlabelled))),
        Finding("Labels with no picture", "Restore the pictures, or delete the labels.", tuple(dict.fromkeys(orphans))),
        Finding(
            "Labels with a score or a track id after each box",
            "A detector seems to have written them. The boxes are used, so check them.",
            tuple(predicted),
        ),
        Finding(
            "Files not read as labels",
            "If they hold labels, export those in another format.",
            (*ignored, *reconciled.unneeded),
        ),
        *_passed_over(at),
    ]
    return [finding for finding in findings if finding.items]


def _passed_over(at: Inventory) -> list[Finding]:
    def named(suffixes: frozenset[str]) -> tuple[str, ...]:
        return tuple(at.name(path) for path in at.others if path.suffix.lower() in suffixes)

    return [
        Finding(
            "Folders of a detector's results, left out",
            "Their labels are guesses, and their pictures may have boxes drawn on.",
            tuple(map(at.name, at.detector_runs)),
        ),
        Finding("Archives, not opened", "Unpack those that hold pictures or labels.", named(ARCHIVE_SUFFIXES)),
        Finding("Videos, left out", "Import them in the window to label their frames.", named(VIDEO_SUFFIXES)),
        Finding("Pictures of a type that is not read", "Save them as JPEG or PNG.", named(_UNREAD_PICTURES)),
    ]


def origin_line(folder: Path, gathered: Gathered, formats: Iterable[str]) -> str:
    """`formats` has the format that was used for each picture."""
    counts = Counter(formats)
    present = {record.format for records in gathered.by_picture.values() for record in records}
    used = ", ".join(f"{count} pictures labelled in {title}" for title, count in counts.items())
    unused = " and ".join(form.title for form in FORMATS if form.title in present and form.title not in counts)
    return f"{folder}: {used}" + (f" (its {unused} labels are for the same pictures, and not used)" if unused else "")


def encoding_lines(gathered: Gathered) -> list[str]:
    files = defaultdict(list)
    for path, code_page in gathered.code_pages.items():
        files[code_page].append(gathered.inventory.name(path))
    return [
        f"Not Unicode, and read as {code_page}: {names[0]}{f' and {len(names) - 1} more' if names[1:] else ''}. "
        "If a name looks wrong, save as UTF-8."
        for code_page, names in files.items()
    ]

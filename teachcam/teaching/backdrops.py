"""Finding a run's backdrops, and offering the downloads that would help it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from teachcam.dataset.class_match import class_key
from teachcam.dataset.formats import table
from teachcam.dataset.formats.file import LabelFile
from teachcam.dataset.formats.record import LabelError
from teachcam.downloads.backdrops import LABELS
from teachcam.downloads.extras import BACKDROPS
from teachcam.errors import UserError
from teachcam.pictures import files_under
from teachcam.runs.events import Event, Message
from teachcam.runs.options import RunOptions
from teachcam.system.command_line import agrees_to
from teachcam.system.progress import progress_bar


def offer_downloads(options: RunOptions, may_ask: bool, report: Callable[[Event], None]) -> None:
    """A download that fails leaves a run that still works."""
    for extra in options.helpful_downloads():
        if may_ask and not extra.is_declined:
            try:
                if answer := agrees_to(f"Training does better with {extra.offer}\nDownload now?"):
                    extra.fetch(progress_bar)
                elif answer is False:
                    extra.decline()
            except (UserError, OSError) as error:
                report(Message(str(error)))
        if not extra.is_present:
            how = f'"teachcam fetch {extra.name}" downloads {extra.megabytes} MB, once.'
            report(Message(f"Training without the {extra.name}. {how}"))


def find_backdrops(options: RunOptions, names: Sequence[str], report: Callable[[Event], None]) -> list[Path]:
    """Without those that the folder's own table of labels, if it has one, says show one of the classes."""
    if not (options.backdrops or BACKDROPS.is_present):
        return []
    folder = Path(options.backdrops or BACKDROPS.folder)
    photos = files_under(folder)
    if not photos:
        raise UserError(f"--backdrops {folder}: {'no pictures in it' if folder.is_dir() else 'no such folder'}")
    try:
        records = table.read(LabelFile(folder / LABELS)) if (folder / LABELS).is_file() else []
    except LabelError as error:
        raise UserError(f"{folder / LABELS}: {error}") from None
    labels = {box.label for record in records for box in record.boxes}
    ours = {label for label in labels if class_key(label) in map(class_key, names)}
    showing = {Path(record.reference).stem for record in records if any(box.label in ours for box in record.boxes)}
    if showing:
        report(Message(f"{len(showing)} backdrops are left out, as they show: {', '.join(sorted(ours))}."))
    return [photo for photo in photos if photo.stem not in showing]

"""Bringing photos and videos from elsewhere into a dataset."""

from pathlib import Path

from teachcam.dataset.editing.bulk import mark_as_background
from teachcam.dataset.editing.workspace import Workspace
from teachcam.errors import UserError
from teachcam.labelling.collect import Take, add_photos
from teachcam.pictures import PICTURE_SUFFIXES, VIDEO_SUFFIXES, files_under, is_still, passed_over
from teachcam.system.progress import ShowProgress

_LABEL_SUFFIXES = frozenset({".xml", ".txt", ".csv", ".tsv", ".json", ".labels"})


def holds_labels(folder: Path) -> bool:
    """Importing copies only pictures, so such a folder is better opened."""
    return folder.is_dir() and bool(files_under(folder, _LABEL_SUFFIXES))


def import_files(
    workspace: Workspace, paths: list[Path], progress: ShowProgress, *, background: bool = False
) -> list[str]:
    """Photos are copied, and each video becomes a take. Returns a line for whatever was not read, or not whole."""
    from teachcam.live.sources.video import VideoFile, read_video  # PyAV would slow every start

    photos: list[Path] = []
    videos: list[Path] = []
    skipped = []
    for path in paths:
        files = files_under(path, PICTURE_SUFFIXES | VIDEO_SUFFIXES) if path.is_dir() else [path]
        if path.is_dir() and (others := passed_over(path, files)):
            skipped.append(others)
        for file in files:
            (photos if is_still(file) else videos).append(file)
    before = set(workspace.entries)
    skipped += add_photos(workspace, progress(photos, len(photos), "Copying photos"))
    added = [entry for entry in workspace.entries if entry not in before]
    for path in videos:
        take = Take(workspace, background=background)
        try:
            video = VideoFile(path)
            video.close()
            for frame in progress(read_video(path), round(video.seconds * video.fps), "Choosing frames"):
                take.add(frame.picture, frame.captured)
        except UserError as error:
            skipped.append(str(error))
        take.finish()
        added += take.entries
    if background:  # unlike a camera's next seconds, files are something that the user can vouch for
        skipped += mark_as_background(workspace, added, progress)
    return skipped

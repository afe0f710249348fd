"""Bringing photos and videos from elsewhere into a dataset."""

from pathlib import Path

from teachcam.errors import UserError
from teachcam.labelling.collect import Take, add_photos
from teachcam.labelling.workspace import Workspace
from teachcam.pictures import PICTURE_SUFFIXES, files_under
from teachcam.system.progress import ShowProgress

_LABEL_SUFFIXES = frozenset({".xml", ".txt", ".csv", ".json"})


def holds_labels(folder: Path) -> bool:
    """Importing copies only pictures, so such a folder is better opened."""
    return folder.is_dir() and bool(files_under(folder, _LABEL_SUFFIXES))


def import_files(workspace: Workspace, paths: list[Path], progress: ShowProgress) -> list[str]:
    """Photos are copied, and each video becomes a take. Returns a line for each file that could not be read."""
    from teachcam.live.sources.video import VIDEO_SUFFIXES, VideoFile, read_video  # PyAV would slow every start

    suffixes = PICTURE_SUFFIXES | VIDEO_SUFFIXES
    files = [file for path in paths for file in (files_under(path, suffixes) if path.is_dir() else [path])]
    photos = [path for path in files if path.suffix.lower() in PICTURE_SUFFIXES]
    skipped = add_photos(workspace, progress(photos, len(photos), "Copying photos"))
    for path in (path for path in files if path.suffix.lower() not in PICTURE_SUFFIXES):
        take = Take(workspace)
        try:
            video = VideoFile(path)
            video.close()
            for frame in progress(read_video(path), round(video.seconds * video.fps), "Choosing frames"):
                take.add(frame.picture, frame.captured)
        except UserError as error:
            skipped.append(str(error))
        take.finish()
    return skipped

"""Adding pictures to a dataset: single frames, photos, and the sharp and varied frames of a take."""

import re
import statistics
from collections import deque
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from teachcam.boxes import Box
from teachcam.dataset.editing.entry import Entry, State
from teachcam.dataset.editing.workspace import Workspace
from teachcam.dataset.likeness import TAKE_PREFIX
from teachcam.dataset.notes import UNTIL_CONFIRMED
from teachcam.dataset.reading.pairing import fold
from teachcam.errors import UserError
from teachcam.labelling.carrying.optical_flow import WORKING_SIDE
from teachcam.live.frames import Result
from teachcam.live.outputs.base import Output, Tap
from teachcam.pictures import encode_jpeg, inspect_picture, shrink
from teachcam.system.files import claim_number, write_atomically
from teachcam.system.names import safe_path

WINDOW_SECONDS = 0.3  # the sharpest frame of each such stretch is considered
TRAIL_SECONDS = 0.06
MIN_SHARPNESS = 0.5  # of the recent median
MIN_CHANGE = 22  # grey levels, over the fiftieth of the picture that changed most
MAX_COMPARED = 500
LEAD_IN_FRAMES = 100
LONGEST_GAP = 0.5  # seconds between frames that count as filmed
BACKGROUND_SUFFIX = "-background"  # of a take's name, which a restart and a copy both keep


class DuplicateFilter:
    """Tells a new view from a near-duplicate, even when only a small object has moved."""

    def __init__(self, compared: int = MAX_COMPARED) -> None:
        self._seen: deque[np.ndarray] = deque(maxlen=compared)

    def admit(self, picture: np.ndarray) -> bool:
        small = cv2.resize(picture, (48, 27), interpolation=cv2.INTER_AREA).reshape(-1, 3).astype(np.int16)
        if self._seen:
            changes = np.abs(np.array(self._seen) - small).max(axis=2)
            if np.percentile(changes, 98, axis=1).min() < MIN_CHANGE:
                return False
        self._seen.append(small)
        return True


def _next_number(workspace: Workspace, prefix: str) -> int:
    matches = map(re.compile(rf"{prefix}(\d+)").match, workspace.used_names(prefix))
    return 1 + max((int(match[1]) for match in matches if match), default=0)


def add_frame(workspace: Workspace, picture: np.ndarray, kind: str, suggestions: Iterable[Box] = ()) -> Entry:
    content = encode_jpeg(picture)
    with workspace.editing():
        entry = workspace.add_picture(f"{kind}-{_next_number(workspace, kind + '-'):04}.jpg", content)
        entry.suggest(workspace.of_its_classes(suggestions))
    return entry


def add_wrong_frame(workspace: Workspace, picture: np.ndarray, found: Iterable[Box]) -> Entry:
    """The model may have missed any number of objects in it, so only the user can say when it is complete."""
    with workspace.editing():
        entry = add_frame(workspace, picture, "wrong", found)
        entry.note = entry.note._replace(boxes_missing=UNTIL_CONFIRMED, sent_as_wrong=True)
    return entry


def add_photos(workspace: Workspace, photos: Iterable[Path]) -> list[str]:
    """Copies those that are new, as they are. Returns a line for each that could not be read."""
    by_size: dict[int, list[Path]] = {}
    for picture in filter(Path.exists, (entry.picture for entry in workspace.entries)):
        by_size.setdefault(picture.stat().st_size, []).append(picture)
    stems, skipped = workspace.used_names(), []
    for photo in photos:
        try:
            inspect_picture(photo)
        except UserError as error:
            skipped.append(str(error))
            continue
        content = photo.read_bytes()
        if all(twin.read_bytes() != content for twin in by_size.get(len(content), [])):
            stem = safe_path(workspace.root / "images" / photo.name).stem
            while fold(stem) in stems:  # LabelImg would give the two one XML
                stem += "-2"
            stems.add(fold(stem))
            by_size.setdefault(len(content), []).append(workspace.add_picture(stem + photo.suffix, content).picture)
    return skipped


def is_unchecked_background(entry: Entry) -> bool:
    """It was filmed as background, and nobody has yet said whether the object really was out of sight."""
    is_named = re.match(rf"{TAKE_PREFIX}\d+{BACKGROUND_SUFFIX}_", entry.picture.name)
    return bool(is_named) and entry.state is State.UNLABELLED and not entry.note.boxes_missing


class Take(Output):
    """Its pictures share a name, by which the split keeps them together.

    Small copies of the frames in between go to the trail, so that a box can be followed from one to the next.
    Those of a background take stay unlabelled, and so out of training, until a check accepts them.
    """

    def __init__(self, workspace: Workspace, *, background: bool = False) -> None:
        super().__init__("take", Tap.FRAMES)
        self.entries: list[Entry] = []
        self.seconds = 0.0  # filmed so far; a camera that stalls stops this clock
        self.background = background
        self.is_waiting = False
        self.lead_in_frames = LEAD_IN_FRAMES  # that the trail may still take while it waits
        self._moves = DuplicateFilter(compared=1)
        self._workspace = workspace
        # Claimed, as another window may start before this one has a picture.
        number = claim_number(workspace.take_numbers_folder, _next_number(workspace, TAKE_PREFIX))
        self._name = f"{TAKE_PREFIX}{number:03}{BACKGROUND_SUFFIX if background else ''}"
        self._duplicates = DuplicateFilter()
        self._sharpness: deque[float] = deque(maxlen=30)
        self._best: tuple[float, int, np.ndarray] | None = None
        self._count = 0
        self._last_taken = self._window_start = -np.inf

    @property
    def kept(self) -> int:
        return len(self.entries)

    def open_with(self, picture: np.ndarray) -> Entry:
        """Keeps this picture, and waits. Meanwhile the trail follows what moves, to lead its boxes into the take."""
        self.is_waiting = True
        self._duplicates.admit(picture)
        return self._keep(self._count, picture)

    def handle(self, result: Result) -> None:
        self.add(result.frame.picture, result.frame.captured)

    def add(self, picture: np.ndarray, seconds: float) -> None:
        if seconds - self._last_taken < TRAIL_SECONDS:
            return
        gap, self._last_taken = min(seconds - self._last_taken, LONGEST_GAP), seconds
        if self.is_waiting:
            if self.lead_in_frames > 0 and self._moves.admit(picture):
                self.lead_in_frames -= 1
                self._add_to_trail(picture)
            return
        self.seconds += gap
        small = self._add_to_trail(picture)
        sharpness = (
            float(cv2.meanStdDev(cv2.Laplacian(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY), cv2.CV_16S))[1][0, 0]) ** 2
        )
        self._sharpness.append(sharpness)
        if seconds - self._window_start >= WINDOW_SECONDS:
            self.finish()
            self._window_start = seconds
        if self._best is None or sharpness > self._best[0]:
            self._best = sharpness, self._count, picture

    def finish(self) -> None:
        """Keep the stretch's sharpest frame, if it is sharp enough and shows something new."""
        if self._best:
            (sharpness, number, picture), self._best = self._best, None
            if sharpness >= MIN_SHARPNESS * statistics.median(self._sharpness) and self._duplicates.admit(picture):
                self._keep(number, picture)

    def _add_to_trail(self, picture: np.ndarray) -> np.ndarray:
        self._count += 1
        small = shrink(picture, WORKING_SIDE)
        if not self.background:
            self._workspace.trail_folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self._workspace.trail_folder / self._file_name(self._count), encode_jpeg(small, 85))
        return small

    def _keep(self, number: int, picture: np.ndarray) -> Entry:
        entry = self._workspace.add_picture(self._file_name(number), encode_jpeg(picture))
        self.entries = [*self.entries, entry]
        return entry

    def _file_name(self, number: int) -> str:
        return f"{self._name}_{number:05}.jpg"


class UnsureFrames(Output):
    """Keeps frames in which the model is unsure, with its guesses as suggestions."""

    PAUSE_SECONDS = 1.5
    MOST = 200
    MARGIN = 0.1

    def __init__(self, workspace: Workspace, conf: float) -> None:
        super().__init__("collection of uncertain frames", Tap.RESULTS)
        self.kept = 0
        self._workspace, self._conf = workspace, conf
        self._duplicates = DuplicateFilter()
        self._last_kept = -np.inf

    def handle(self, result: Result) -> None:
        frame, is_unsure = result.frame, (result.candidates.scores < self._conf + self.MARGIN).any()
        if (
            is_unsure
            and not result.is_reused
            and frame.captured - self._last_kept > self.PAUSE_SECONDS
            and self._duplicates.admit(frame.picture)
        ):
            add_frame(self._workspace, frame.picture, "unsure", result.candidates)
            self._last_kept = frame.captured
            self.kept += 1
            if self.kept >= self.MOST:
                self.stop()

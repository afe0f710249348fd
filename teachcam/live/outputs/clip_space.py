"""How much of a disk clips may take."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

from teachcam.errors import UserError

GB = 10**9
RESERVE_BYTES = GB
RESERVE_SHARE = 0.05  # of a disk for which that is less
RESUMING_FACTOR = 1.1  # or clips would start and stop with every small file that comes and goes
LONG_SHARE = 0.1  # of the limit. A clip is split there, as one that never ends could never be deleted.
_CLIP_NAME = re.compile(r"clip-(\d{8}-\d{6})(-\d+)*\.mp4")


class ClipSpace:
    def __init__(self, folder: Path, limit_gb: float) -> None:
        """With a limit of zero, nothing is ever deleted."""
        self._folder, self._limit = folder, limit_gb * GB
        self._has_deleted = False

    def require_room(self, *, to_resume: bool) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        if not self._has_deleted:  # a new limit may be what makes room
            self.delete_beyond_limit()
        disk = shutil.disk_usage(self._folder)
        reserve = min(RESERVE_BYTES, RESERVE_SHARE * disk.total)
        if disk.free < reserve * (RESUMING_FACTOR if to_resume else 1):
            raise UserError(f"{self._folder}: the disk is nearly full, and clips leave {reserve / 10**6:.0f} MB free.")

    def is_long(self, clip_bytes: int) -> bool:
        return 0 < self._limit * LONG_SHARE < clip_bytes

    def delete_beyond_limit(self) -> None:
        """The oldest go first, and the newest stays. A clip that the user has renamed is theirs, and is not counted."""
        self._has_deleted = True
        clips = []
        for path in self._folder.glob("clip-*.mp4") if self._limit else ():
            if name := _CLIP_NAME.fullmatch(path.name):
                with suppress(FileNotFoundError):  # another teachcam was quicker
                    files = [path, *filter(Path.is_file, [path.with_suffix(".jpg")])]
                    clips.append((name[1], path.stat().st_mtime_ns, sum(file.stat().st_size for file in files), files))
        excess = sum(size for _, _, size, _ in clips) - self._limit
        for _, _, size, files in sorted(clips)[:-1]:
            if excess <= 0:
                break
            with suppress(PermissionError):  # on Windows, while it is being played
                for file in files:
                    file.unlink(missing_ok=True)
                excess -= size

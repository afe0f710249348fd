"""Photographs of the world, to paste on and to count false alarms in."""

import zlib
from collections.abc import Iterable, Set
from pathlib import Path

import cv2
import numpy as np

from teachcam.errors import UserError
from teachcam.pictures import digest_of, read_shrunk
from teachcam.pictures.letterbox import INPUT_SIZE
from teachcam.synthesis import drawn
from teachcam.synthesis.camera_faults import saturate
from teachcam.synthesis.views import CACHE_BYTES, log_uniform
from teachcam.system.failures import describe

HELD_OUT_ONE_IN = 8
DRAWN_VARIETY = 1500
RECENT = 64


def is_held_out(photo: Path) -> bool:
    """By name, so that every copy of a set keeps the same photographs from every run and from the bundled base."""
    return zlib.crc32(photo.stem.encode(errors="surrogateescape")) % HELD_OUT_ONE_IN == 0


class Backdrops:
    """With no photographs, they are drawn. Each is made or read when it is first needed."""

    def __init__(self, photos: Iterable[Path], rng: np.random.Generator, unwanted: Set[str] = frozenset()) -> None:
        """Photographs whose digests are `unwanted` are passed over."""
        self._photos, self._unwanted = list(photos), unwanted
        self._rng = rng
        self._order: list[int] = []
        self._decoded: dict[int, np.ndarray] = {}
        self._recent: list[np.ndarray] = []
        self._room = CACHE_BYTES
        self.digests: set[str] = set()  # of those used so far
        self.unreadable: dict[Path, str] = {}

    def __len__(self) -> int:
        return len(self._photos)

    def view(self, side: int) -> np.ndarray:
        """A new square picture: mostly a scene as the letterbox scales it, or else a close-up or a plain surface."""
        rng, kind = self._rng, self._rng.random()
        if kind < 0.08:
            return drawn.surface(side, rng)
        photo = self.next() if rng.random() < 0.7 else self.any_recent()  # reading one costs an eighth of learning it
        zoom = log_uniform(rng, 1.5, 4) if kind < 0.17 else log_uniform(rng, 0.6, 1.3)
        crop = max(1, min(round(side / zoom * max(photo.shape) / INPUT_SIZE), *photo.shape[:2]))
        top, left = (int(rng.integers(extent - crop + 1)) for extent in photo.shape[:2])
        picture = cv2.resize(photo[top : top + crop, left : left + crop], (side, side))
        if rng.random() < 0.2:  # a few thousand photographs must stand for clutter of every colour
            picture = saturate(np.rot90(picture, int(rng.integers(4)))[..., rng.permutation(3)], rng.uniform(1, 2))
        return cv2.flip(picture, 1) if rng.random() < 0.5 else picture

    def any_recent(self) -> np.ndarray:
        """A whole backdrop that need not be read."""
        return self._recent[self._rng.integers(len(self._recent))] if self._recent else self.next()

    def next(self) -> np.ndarray:
        self._order = self._order or self._rng.permutation(len(self._photos) or DRAWN_VARIETY).tolist()
        index = self._order.pop()
        if (picture := self._decoded.get(index)) is None:
            picture = self._read(self._photos[index]) if self._photos else drawn.clutter(INPUT_SIZE - 96, self._rng)
            if picture.nbytes <= self._room:
                self._room -= picture.nbytes
                self._decoded[index] = picture
        self._recent = [*self._recent[-RECENT:], picture]
        return picture

    def _read(self, photo: Path) -> np.ndarray:
        try:
            if (digest := digest_of(photo)) not in self._unwanted:
                picture = read_shrunk(photo, INPUT_SIZE)
                self.digests.add(digest)
                return picture
        except (UserError, OSError) as error:
            self.unreadable[photo] = describe(error)
        return drawn.surface(INPUT_SIZE, self._rng)

"""Objects' outlines: judging one, making a rough one with no model, and keeping them between runs.

An outline is an alpha mask, from 0 to 255, that covers the object's box exactly.
"""

import contextlib
import sqlite3
from typing import Any

import cv2
import numpy as np
import platformdirs

from teachcam.pictures import shrink

MIN_SIDE = 6  # pixels
MIN_SPAN = 0.75  # of the box's width and of its height; labels are seldom tight
MIN_FILL = 0.05  # open scissors fill about a fifth of their box
MIN_MAIN_PIECE = 0.7  # of the outline's area
SPECK = 0.03  # of the largest piece
HAIRLINE = 0.02  # of the longer side: a gap this thin, as at a hinge, does not part two pieces

ROUGH_SIDE = 88  # the box is shrunk to this for GrabCut
ROUGH_MARGIN = 0.15  # of the box's longer side, to learn the background from

_SCHEMA = """
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS outlines (digest, x0, y0, x1, y1, png, UNIQUE (digest, x0, y0, x1, y1));
"""


def crop_edges(picture: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    return np.round(xyxy).clip(0, np.tile(picture.shape[1::-1], 2)).astype(int)


def without_specks(mask: np.ndarray, speck: float = SPECK) -> tuple[np.ndarray, float]:
    """Also gives the share of what is left that lies in its largest piece."""
    solid = mask > 127
    if not solid.any():
        return np.zeros_like(mask), 0.0
    gap = 2 * round(HAIRLINE * max(mask.shape) / 2) + 3
    _, pieces = cv2.connectedComponents(cv2.dilate(solid.astype(np.uint8), np.ones((gap, gap), np.uint8)))
    areas = np.bincount(pieces[solid])
    is_kept = areas >= speck * areas.max()
    return mask * is_kept[pieces], float(areas.max() / areas[is_kept].sum())


def if_sound(mask: np.ndarray) -> np.ndarray | None:
    """The outline without its specks, or None if it is in fragments or does not span its box."""
    mask, main_piece = without_specks(mask)
    solid = (mask > 127).astype(np.uint8)
    spans = np.divide(cv2.boundingRect(solid)[2:], mask.shape[::-1])
    return mask if main_piece >= MIN_MAIN_PIECE and spans.min() >= MIN_SPAN and solid.mean() >= MIN_FILL else None


def rough_outline(picture: np.ndarray, xyxy: np.ndarray) -> np.ndarray | None:
    """By the colours that the box has and its surroundings lack. None if they do not make a sound outline."""
    edges = crop_edges(picture, xyxy)
    size = edges[2:] - edges[:2]
    if size.min() < MIN_SIDE:
        return None
    left, top, right, bottom = crop_edges(picture, edges + ROUGH_MARGIN * size.max() * np.array([-1, -1, 1, 1]))
    scale = min(1, ROUGH_SIDE / size.max())
    view = shrink(picture[top:bottom, left:right], round(scale * max(right - left, bottom - top)))
    x0, y0, x1, y1 = crop_edges(view, (edges - (left, top, left, top)) * scale)
    marks = np.full(view.shape[:2], cv2.GC_BGD, np.uint8)
    marks[y0:y1, x0:x1] = cv2.GC_PR_FGD
    if min(x1 - x0, y1 - y0) < 2 or (marks == cv2.GC_BGD).mean() < 0.02:  # no surroundings to compare it with
        return None
    cv2.setRNGSeed(0)
    cv2.grabCut(view, marks, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_MASK)
    coarse = cv2.GaussianBlur((marks[y0:y1, x0:x1] == cv2.GC_PR_FGD).astype(np.float32), (0, 0), 0.6)
    # Steepened after enlarging, which gives a smooth edge of about a pixel in place of steps.
    return if_sound(alpha_of((cv2.resize(coarse, tuple(size)) - 0.5) / scale))


def alpha_of(depth: np.ndarray) -> np.ndarray:
    """From how far inside the outline each pixel lies, in pixels."""
    return (255 * (depth + 0.5).clip(0, 1)).astype(np.uint8)


class OutlineCache:
    """Outlines by picture and box. An all-zero mask stands for one known to be bad.

    Threads and processes may share it. It never fails: what it cannot read or write is only computed again.
    """

    MAX_OUTLINES = 30_000  # of about 3 kB each; the oldest go first
    SIDE = 256
    TOLERANCE = 3  # pixels at any edge

    def __init__(self) -> None:
        self._path = platformdirs.user_cache_path("teachcam", appauthor=False) / "outlines.sqlite"

    def get(self, digest: str, xyxy: np.ndarray) -> np.ndarray | None:
        """A mask that spans the box, at any resolution."""
        nearest = self._execute(
            "SELECT png, max(abs(x0 - ?), abs(y0 - ?), abs(x1 - ?), abs(y1 - ?)) AS distance FROM outlines"
            " WHERE digest = ? AND distance <= ? ORDER BY distance LIMIT 1",
            (*map(float, xyxy), digest, self.TOLERANCE),
        )
        return cv2.imdecode(np.frombuffer(nearest[0], np.uint8), cv2.IMREAD_GRAYSCALE) if nearest else None

    def put(self, digest: str, xyxy: np.ndarray, mask: np.ndarray) -> None:
        png = cv2.imencode(".png", shrink(mask, self.SIDE))[1].tobytes()
        edges = (round(float(edge)) for edge in xyxy)
        self._execute("INSERT OR REPLACE INTO outlines VALUES (?, ?, ?, ?, ?, ?)", (digest, *edges, png))
        self._execute("DELETE FROM outlines WHERE rowid <= (SELECT max(rowid) FROM outlines) - ?", (self.MAX_OUTLINES,))

    def _execute(self, statement: str, values: tuple[object, ...]) -> Any:
        with contextlib.suppress(OSError, sqlite3.OperationalError):  # read-only, full or busy
            self._path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with contextlib.closing(sqlite3.connect(self._path, timeout=2, isolation_level=None)) as database:
                    database.executescript(_SCHEMA)
                    return database.execute(statement, values).fetchone()
            except sqlite3.OperationalError:
                raise
            except sqlite3.DatabaseError:  # damaged
                self._path.unlink()
        return None

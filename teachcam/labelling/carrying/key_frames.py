"""Following one object with the segmenter, which is too slow to see every frame.

It looks at key frames, through a window around where optical flow expects the object. Where flow arrives at the
segmenter's box, its path fills the frames between. Where it does not, the segmenter looks at more of them, as far as
its allowance goes.

An object with twins may change places with them: any look-alike will do that they have not taken.
"""

import functools
import itertools
import math
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from teachcam.boxes import areas, intersections
from teachcam.labelling.carrying.optical_flow import flow_through, is_unchanged, where_colours_match
from teachcam.labelling.carrying.search_windows import is_cut_off, search_windows, shared_if_large, window_around
from teachcam.labelling.footage import WHOLE, Place, Still, Taken, iou
from teachcam.labelling.segmenter import Answer, Bar, Segmenter, keep_outline

FREE_LOOKS, LOOKS_A_FRAME = 50, 1 / 7  # the allowance: 135 looks for 600 frames
PLANNED = 0.6  # of the allowance; the rest is for the difficult stretches
MAX_GAP = 10  # frames between key frames
AGREEMENT = 0.6  # the IoU from which flow has arrived at the segmenter's box
NEARBY = 0.4  # the IoU of two key frames' boxes from which the straight way between them is worth trying
TO_FOLLOW = Bar(quality=0.3, presence=0, likeness=0.65)
TO_LEARN = Bar(quality=0.6, presence=2, likeness=0.7)  # a mistake that is remembered is made again
TO_RETURN = Bar(quality=0.6, presence=2, likeness=0.76)  # a search turns up other things too
FIRMLY_ABSENT = -1  # presence
SHRINKING = 0.85  # of the window from one look to the next, lest it close in on what shows of a half-hidden object
WIDER = 1.5  # the window, where flow cannot say where the object is
SCRAP_AREA, SCRAP_LENGTH, SCRAP_INSIDE = 1 / 3, 0.6, 0.7  # see `_is_scrap_of`
USUAL_OVER, USUAL_RANK = 12, 0.75  # a twin's usual size is this quantile of so many sure views
_NAME = "carried"


def track(
    segmenter: Segmenter, stills: Sequence[Still], box: np.ndarray, taken: Taken | None
) -> Iterator[tuple[int, Place]]:
    """From `box` on the first still. A place may be given again, and then the later one holds."""
    return _Tracker(segmenter, stills, box, taken).places()


class _Tracker:
    def __init__(self, segmenter: Segmenter, stills: Sequence[Still], box: np.ndarray, taken: Taken | None) -> None:
        self._segmenter, self._stills, self._taken = segmenter, stills, taken
        self._sure_sizes = deque([box[2:] - box[:2]], maxlen=USUAL_OVER)
        self._keys = {0: Place(box)}
        self._last_box, self._last_still, self._size = box, stills[0], box[2:] - box[:2]
        self._searches = 0
        self._flow = functools.lru_cache(4)(self._flow_between)
        allowance = FREE_LOOKS + LOOKS_A_FRAME * len(stills)
        self._planned = _planned(stills, PLANNED * allowance)
        spare = max(0, allowance - len(self._planned))
        self._spare, self._income = spare / 3, 2 / 3 * spare / len(self._planned)

    def places(self) -> Iterator[tuple[int, Place]]:
        first, start = self._stills[0], 0
        self._segmenter.remember(
            _NAME, first, self._shared(window_around(self._last_box, first)), self._last_box, is_first=True
        )
        for planned in self._planned:
            self._spare += self._income + 1
            while start < planned:
                if self._keys[start].box is None:
                    end = planned
                    self._keys[end] = self._search(end)
                    yield from self._back_from(end)
                else:
                    end = self._advance(start, planned)
                yield from self._between(start, end)
                yield end, self._keys[end]
                start = end

    def _advance(self, start: int, planned: int) -> int:
        """Makes the next key frame, early if flow loses the object: it is best sought before it has gone far."""
        path = self._flow(start, planned)
        sees_all = self._shared(window_around(self._last_box, self._last_still)) is WHOLE  # however far it has gone
        end = min(start + len(path) + 1, planned) if self._spare >= 2 and not sees_all else planned
        widening = 1 if len(path) == end - start else WIDER
        self._keys[end] = self._look(end, [self._last_box, *path][-1], widening, TO_FOLLOW, is_newest=True)
        self._searches = 1
        if self._keys[end].box is None and self._spare >= 1:
            self._keys[end] = self._search(end)
        return end

    def _search(self, index: int) -> Place:
        """In turn where it was last seen, and in a part of the whole frame."""
        still = self._stills[index]
        turn, is_afar = divmod(self._searches, 2)
        self._searches += 1
        tiles = search_windows(self._last_box, still, self._size)
        window = tiles[turn % len(tiles)] if is_afar else window_around(self._last_box, still, WIDER * self._size)
        glimpse = self._find(index, window)
        if glimpse.box is None or glimpse.presence < 0:
            return Place(seems_absent=glimpse.presence < FIRMLY_ABSENT)
        return self._look(index, np.array(glimpse.box), 1, TO_RETURN, is_newest=True)

    def _look(self, index: int, expected: np.ndarray, widening: float, bar: Bar, *, is_newest: bool = False) -> Place:
        still = self._stills[index]
        window = window_around(expected, still, widening * np.maximum(self._size, expected[2:] - expected[:2]))
        answer = self._find(index, window, expected)
        if answer.box and answer.presence > 0 and is_cut_off(box := np.array(answer.box), self._shared(window)):
            answer = self._find(index, window_around(box, still, WIDER * np.maximum(self._size, box[2:] - box[:2])))
        if not answer.clears(bar):
            return Place(seems_absent=answer.presence < FIRMLY_ABSENT)
        box = np.array(answer.box)
        if any(_is_scrap_of(whole, box, still) for whole in (expected, self._last_box)):
            return Place()
        if (
            is_newest
            and not self._taken
            and iou(box, self._last_box) < 0.1
            and is_unchanged(box, self._last_still, still)
        ):
            return Place()  # a look-alike, which stood there while the object was elsewhere
        if not still.is_trail:
            keep_outline(still, answer)
        if is_newest:
            self._last_box, self._last_still = box, still
            if answer.clears(TO_LEARN):
                self._size = np.maximum(box[2:] - box[:2], SHRINKING * self._size)
                self._sure_sizes.append(box[2:] - box[:2])
                self._segmenter.learn(_NAME)
        return Place(box)

    def _find(self, index: int, window: np.ndarray, expected: np.ndarray | None = None) -> Answer:
        self._spare -= 1
        still, window = self._stills[index], self._shared(window)
        if self._taken:
            sizes = sorted(self._sure_sizes, key=lambda size: np.linalg.norm(size * still.size))
            usual = sizes[int(USUAL_RANK * len(sizes))]
            return self._segmenter.find_twin(_NAME, still, window, expected, usual, self._taken[index])
        return self._segmenter.find(_NAME, still, window, expected)

    def _shared(self, window: np.ndarray) -> np.ndarray:
        return shared_if_large(window) if self._taken else window

    def _flow_between(self, start: int, end: int) -> list[np.ndarray]:
        """The boxes after key frame `start`, in either direction, for as long as flow holds on."""
        if (box := self._keys[start].box) is None:
            return []
        step = 1 if end > start else -1
        return list(flow_through([self._stills[index] for index in range(start, end + step, step)], box))

    def _back_from(self, end: int) -> Iterator[tuple[int, Place]]:
        """A search may take a while to notice that the object has returned."""
        earlier = sorted((index for index in self._keys if index <= end), reverse=True)
        for later, index in itertools.pairwise(earlier):
            if (box := self._keys[later].box) is None:
                return
            was_seen = self._keys[index].box is not None
            if not was_seen and self._spare >= 1:
                self._keys[index] = self._look(index, [box, *self._flow(later, index)][-1], WIDER, TO_RETURN)
                yield index, self._keys[index]
            if later != end:
                yield from self._between(index, later)
            if was_seen:
                return

    def _between(self, start: int, end: int) -> Iterator[tuple[int, Place]]:
        inner = range(start + 1, end)
        if all(self._stills[index].is_trail for index in inner):
            return
        before, after = self._keys[start], self._keys[end]
        ends = [place.box for place in (before, after) if place.box is not None]
        if not ends:
            yield from ((index, Place(seems_absent=before.seems_absent and after.seems_absent)) for index in inner)
        elif len(ends) == 2 and (path := self._bridge(start, end)) is not None:
            yield from zip(inner, map(Place, path), strict=True)
        elif self._spare >= 1:
            middle = (start + end) // 2
            expected = np.mean(ends, axis=0)
            reach = np.ptp(np.reshape(ends, (-1, 2)), axis=0) / self._size
            self._keys[middle] = self._look(middle, expected, max(WIDER, reach.max() / WIDER), TO_FOLLOW)
            yield from self._between(start, middle)
            yield middle, self._keys[middle]
            yield from self._between(middle, end)
        elif len(ends) == 2 and iou(ends[0], ends[1]) >= NEARBY:
            line = np.linspace(ends[0], ends[1], end - start + 1)[:-1]
            yield from zip(inner, where_colours_match(self._stills[start:end], line), strict=True)
        else:
            yield from ((index, Place()) for index in inner)

    def _bridge(self, start: int, end: int) -> np.ndarray | None:
        """Flow's path from one key frame to the other, if it arrives, with its error spread along the way."""
        for source, target in ((start, end), (end, start)):
            path, goal = self._flow(source, target), self._keys[target].box
            if len(path) == end - start and goal is not None and iou(path[-1], goal) >= AGREEMENT:
                corrected = (path + np.linspace(0, goal - path[-1], len(path) + 1)[1:])[:-1].clip(0, 1)
                return corrected if source == start else corrected[::-1]
        return None


def _is_scrap_of(whole: np.ndarray, box: np.ndarray, still: Still) -> bool:
    """Whether the box holds only what still shows of an object that has suddenly gone behind something.

    As a label, it would teach that a part is the whole. A flat object that turns on edge keeps its length.
    """
    area, whole_area = areas(np.array([box, whole]))
    length, whole_length = (((edges[2:] - edges[:2]) * still.size).max() for edges in (box, whole))
    is_inside = intersections(box[None], whole[None]).item() >= SCRAP_INSIDE * area
    return is_inside and area < SCRAP_AREA * whole_area and length < SCRAP_LENGTH * whole_length


def _planned(stills: Sequence[Still], looks: float) -> list[int]:
    """Evenly spaced pictures, those with labels, and enough of the trail to leave no long gap."""
    pictures = [index for index, still in enumerate(stills) if not still.is_trail]
    chosen = {*pictures[:: math.ceil(len(pictures) / looks)], pictures[-1]}
    chosen |= {index for index in pictures if stills[index].labels is not None}
    keys: list[int] = []
    for start, end in itertools.pairwise(sorted(chosen)):
        keys += np.linspace(start, end, math.ceil((end - start) / MAX_GAP) + 1).round().astype(int)[1:].tolist()
    return keys

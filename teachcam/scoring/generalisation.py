"""Trying a model on what it has not learned: held-out pictures, unrelated photos, and its objects in new places."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from teachcam import Boxes, Detector
from teachcam.dataset import Sample
from teachcam.errors import UserError
from teachcam.inference.objects import Model
from teachcam.inference.opening import Opener
from teachcam.pictures import digest_of, read_shrunk
from teachcam.pictures.letterbox import INPUT_SIZE
from teachcam.runs.results import Generalisation
from teachcam.scoring.false_alarms import false_alarm_range
from teachcam.scoring.metrics import Evaluation, Pair
from teachcam.scoring.scores import Scored, score
from teachcam.synthesis.backdrops import Backdrops
from teachcam.synthesis.collage import Collage
from teachcam.synthesis.pasted_views import CutOuts
from teachcam.synthesis.views import Labelled, any_of
from teachcam.system.processes import usable_cores

MOST_PICTURES = 700  # photographs and composites together
FEWEST_PHOTOS = 60
TURNED_SIZES, SMALL_SIZES = (90, 220), (32, 56)
LOWEST_THRESHOLD = 0.05
RECHECKED_SHARE = 0.25  # of the photographs: two forms are compared at false alarms in a tenth of them, at most


def highest_scores(pairs: Sequence[Pair]) -> np.ndarray:
    return np.array([found.scores.max(initial=0) for _, found in pairs])


@dataclass(frozen=True)
class Trial:
    """A model's answers, down to LOWEST_THRESHOLD."""

    choosing: Sequence[Pair] = ()  # unrelated photographs that choose the threshold
    reserved: Sequence[Pair] = ()  # and those that only count false alarms
    turned: Sequence[Pair] = ()
    small: Sequence[Pair] = ()
    composites: Sequence[Labelled] = ()  # the turned ones and then the small, to try another model on
    counted: np.ndarray | None = (
        None  # in place of `reserved`: the highest scores in photographs known by their features
    )

    def at(self, threshold: float) -> Generalisation:
        reserved = highest_scores(self.reserved) if self.counted is None else self.counted
        low, high = false_alarm_range(reserved, threshold) if len(reserved) else (None, None)
        return Generalisation(
            photos=len(reserved),
            photos_with_a_box=float((reserved > threshold).mean()) if len(reserved) else None,
            composites=len(self.turned),
            composites_found_turned=Evaluation(self.turned).recall(threshold) if self.turned else None,
            composites_found_small=Evaluation(self.small).recall(threshold) if self.small else None,
            false_alarms_low=low,
            false_alarms_high=high,
        )


class Tried(NamedTuple):
    validation: Scored
    elsewhere: Trial

    @property
    def pairs(self) -> list[Pair]:
        trial = self.elsewhere
        return [*self.validation.evaluation.pairs, *trial.choosing, *trial.reserved, *trial.turned, *trial.small]


class _Photo(NamedTuple):
    digest: str
    picture: np.ndarray


class _Elsewhere(NamedTuple):
    choosing: list[_Photo]
    reserved: list[_Photo]
    turned: list[Labelled]
    small: list[Labelled]


@dataclass
class HeldOut:
    """What the model has not trained on. Its pictures of other places are made once, for every model and form."""

    samples: Sequence[Sample]
    photos: Sequence[Path]  # every second one is reserved
    cut_outs: CutOuts
    pictures: int  # about how many photographs and composites there is time for
    input_size: int = INPUT_SIZE
    _elsewhere: _Elsewhere | None = field(default=None, init=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False)

    def prepare(self) -> _Elsewhere:
        """Reads and composes them. Any thread may call it ahead of `examine`."""
        with self._lock:
            self._elsewhere = self._elsewhere or self._make()
            return self._elsewhere

    def examine(self, opened: Opener, other_form: Tried | None = None, *, with_photos: bool = True) -> Tried:
        """`opened` gives the model on so many threads.

        Where `other_form` of the same model was far from a false alarm, its answer is taken over. That is enough
        for comparing the two.
        """
        validation = score("Validation", Detector(opened(None)), self.samples)
        made, detector = self.prepare(), Detector(opened(1), LOWEST_THRESHOLD, threads=1)
        with ThreadPoolExecutor(usable_cores()) as pool:
            turned, small = (
                list(pool.map(lambda v: (v[1], detector(v[0])), each)) for each in (made.turned, made.small)
            )
        trial = Trial((), (), turned, small, made.turned + made.small)
        if with_photos:
            known = other_form.elsewhere if other_form else Trial()
            choosing = _unrelated(detector, made.choosing, known.choosing)
            trial = replace(trial, choosing=choosing, reserved=_unrelated(detector, made.reserved, known.reserved))
        return Tried(validation, trial)

    def on_choosing_photos(self, model: Model) -> list[Pair]:
        return _unrelated(Detector(model, LOWEST_THRESHOLD, threads=1), self.prepare().choosing)

    def on_reserved_photos(self, model: Model) -> list[Pair]:
        return _unrelated(Detector(model, LOWEST_THRESHOLD, threads=1), self.prepare().reserved)

    def _make(self) -> _Elsewhere:
        rng = np.random.default_rng(0)
        each = int(np.clip(self.pictures // 12, 4, 40)) if self.cut_outs.by_class else 0
        most = max(self.pictures - 2 * each, FEWEST_PHOTOS) // 2
        halves = [
            [half[i] for i in rng.permutation(len(half))[:most]] for half in (self.photos[::2], self.photos[1::2])
        ]
        with ThreadPoolExecutor(usable_cores()) as pool:
            reading = [pool.map(partial(_read, side=min(self.input_size, 2 * INPUT_SIZE)), half) for half in halves]
            backdrops = Backdrops(halves[0], rng)  # the composites also choose the threshold
            turned, small = (
                [_composite(self.cut_outs, backdrops, sizes, rng) for _ in range(each)]
                for sizes in (TURNED_SIZES, SMALL_SIZES)
            )
            choosing, reserved = ([photo for photo in half if photo] for half in reading)
        return _Elsewhere(choosing, reserved, turned, small)


def _unrelated(detector: Detector, photos: list[_Photo], earlier: Sequence[Pair] = ()) -> list[Pair]:
    pictures = [photo.picture for photo in photos if photo.digest not in detector.info.trained_on]
    if len(pictures) < 0.4 * FEWEST_PHOTOS:
        return []
    pairs, asked = dict(enumerate(earlier)), list(range(len(pictures)))
    if earlier:
        asked = np.argsort(-highest_scores(earlier))[: round(RECHECKED_SHARE * len(earlier))].tolist()
    with ThreadPoolExecutor(usable_cores()) as pool:
        for index, found in zip(asked, pool.map(detector, (pictures[i] for i in asked)), strict=True):
            pairs[index] = found[:0], found
    return list(pairs.values())


def _read(photo: Path, side: int) -> _Photo | None:
    try:
        return _Photo(digest_of(photo), read_shrunk(photo, side))
    except (UserError, OSError):  # it only makes the count, which is reported, one smaller
        return None


def _composite(cut_outs: CutOuts, backdrops: Backdrops, sizes: tuple[int, int], rng: np.random.Generator) -> Labelled:
    collage = Collage((backdrops.view(INPUT_SIZE), Boxes.of([], cut_outs.names)), rng)
    for _ in range(INPUT_SIZE // sizes[1] + 2):  # as many as may fit, for steadier figures
        label = any_of(list(cut_outs.by_class), rng)
        degrees = rng.uniform(-15, 15) if label in cut_outs.upright else rng.uniform(0, 360)
        collage.add(any_of(cut_outs.by_class[label], rng), sizes, degrees, label)
    return collage.as_it_is()

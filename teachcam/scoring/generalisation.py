"""Trying a model on what it has not learned: held-out pictures, unrelated photos, and its objects in new places."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from teachcam import Boxes, Detector
from teachcam.dataset import Sample
from teachcam.errors import UserError
from teachcam.inference.detector import Network
from teachcam.pictures import digest_of, read_shrunk
from teachcam.pictures.letterbox import INPUT_SIZE
from teachcam.runs.results import Generalisation
from teachcam.scoring.metrics import Evaluation, Pair
from teachcam.scoring.scores import Scored, score
from teachcam.synthesis.backdrops import Backdrops
from teachcam.synthesis.collage import Collage
from teachcam.synthesis.pasted_views import CutOuts
from teachcam.synthesis.views import Labelled, any_of
from teachcam.system.processes import usable_cores

MOST_PICTURES = 700  # photographs and composites together
FEWEST_PHOTOS = 60
CHOOSING_SHARE = 0.6  # of the photographs. The rest give the reported figure.
TURNED_SIZES, SMALL_SIZES = (90, 220), (32, 56)
LOWEST_THRESHOLD = 0.05


class PhotoScores(NamedTuple):
    """The highest in each unrelated photograph."""

    choosing: np.ndarray  # these choose the threshold
    reported: np.ndarray


@dataclass(frozen=True)
class Trial:
    """A model's answers, down to LOWEST_THRESHOLD."""

    photos: list[Pair]  # unrelated ones
    turned: list[Pair]
    small: list[Pair]

    def highest_scores(self) -> PhotoScores:
        scores = np.array([found.scores.max(initial=0) for _, found in self.photos])
        return PhotoScores(*np.split(scores, [round(CHOOSING_SHARE * len(scores))]))

    def at(self, threshold: float) -> Generalisation:
        reporting = self.highest_scores().reported
        return Generalisation(
            photos=len(reporting),
            photos_with_a_box=float((reporting > threshold).mean()) if len(reporting) else None,
            composites=len(self.turned),
            composites_found_turned=Evaluation(self.turned).recall(threshold) if self.turned else None,
            composites_found_small=Evaluation(self.small).recall(threshold) if self.small else None,
        )


class Tried(NamedTuple):
    validation: Scored
    elsewhere: Trial

    @property
    def pairs(self) -> list[Pair]:
        trial = self.elsewhere
        return [*self.validation.evaluation.pairs, *trial.photos, *trial.turned, *trial.small]


class HeldOut(NamedTuple):
    """What the model has not trained on."""

    samples: Sequence[Sample]
    photos: Sequence[Path]
    cut_outs: CutOuts
    pictures: int  # how many photographs and composites there is time for

    def examine(self, opened: Callable[[int | None], Network]) -> Tried:
        """`opened` gives the model on so many threads."""
        validation = score("Validation", Detector(opened(None)), self.samples)
        return Tried(validation, try_elsewhere(opened(1), self.photos, self.cut_outs, self.pictures))


def try_elsewhere(network: Network, photos: Sequence[Path], cut_outs: CutOuts, pictures: int) -> Trial:
    """On about `pictures` pictures. The model must have trained on none of `cut_outs`, and should use one thread."""
    detector, rng = Detector(network, LOWEST_THRESHOLD), np.random.default_rng(0)
    each = int(np.clip(pictures // 12, 4, 40)) if cut_outs.by_class else 0
    photos = [photos[index] for index in rng.permutation(len(photos))[: max(pictures - 2 * each, FEWEST_PHOTOS)]]

    def found_in(photo: Path) -> Boxes | None:
        try:
            if digest_of(photo) not in detector.info.trained_on:
                return detector(read_shrunk(photo, 2 * INPUT_SIZE))
        except (UserError, OSError):  # it only makes the count, which is reported, one smaller
            pass
        return None

    with ThreadPoolExecutor(usable_cores()) as pool:
        answers = pool.map(found_in, photos)
        backdrops = Backdrops(photos, rng, detector.info.trained_on)
        views = [
            _composite(cut_outs, backdrops, sizes, rng) for sizes in (TURNED_SIZES, SMALL_SIZES) for _ in range(each)
        ]
        pairs = list(pool.map(lambda view: (view[1], detector(view[0])), views))
        unrelated = [(found[:0], found) for found in answers if found is not None]
    return Trial(unrelated if len(unrelated) >= FEWEST_PHOTOS * 0.8 else [], pairs[:each], pairs[each:])


def _composite(cut_outs: CutOuts, backdrops: Backdrops, sizes: tuple[int, int], rng: np.random.Generator) -> Labelled:
    collage = Collage((backdrops.view(INPUT_SIZE), Boxes.of([], cut_outs.names)), rng)
    for _ in range(INPUT_SIZE // sizes[1] + 2):  # as many as may fit, for steadier figures
        label = any_of(list(cut_outs.by_class), rng)
        degrees = rng.uniform(-15, 15) if label in cut_outs.upright else rng.uniform(0, 360)
        collage.add(any_of(cut_outs.by_class[label], rng), sizes, degrees, label)
    return collage.as_it_is()

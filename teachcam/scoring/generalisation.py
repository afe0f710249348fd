"""Trying a model away from the user's pictures, and choosing its threshold with that in view."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from teachcam import Boxes, Detector
from teachcam.errors import UserError
from teachcam.inference.detector import Network
from teachcam.pictures import digest_of, read_shrunk
from teachcam.pictures.letterbox import INPUT_SIZE
from teachcam.runs.results import Generalisation
from teachcam.scoring.metrics import Evaluation, Pair
from teachcam.synthesis.backdrops import Backdrops
from teachcam.synthesis.collage import Collage
from teachcam.synthesis.pasted_views import CutOuts
from teachcam.synthesis.views import Labelled, any_of
from teachcam.system.processes import usable_cores

MOST_PICTURES = 700  # photographs and composites together
FEWEST_PHOTOS = 60
CHOOSING_SHARE = 0.6  # of the photographs. The rest give the reported figure.
TURNED_SIZES, SMALL_SIZES = (90, 220), (32, 56)
LOWEST_THRESHOLD, HIGHEST_THRESHOLD = 0.05, 0.9
# The threshold lies MARGIN above the score that this share of photographs reach. That is steadier than their very
# highest scores, and other places hold things that they lack.
ALARM_SHARE, MARGIN = 0.02, 0.09
CAREFUL_THRESHOLD = 0.67  # with no photographs to choose it by
RECALL_KEPT, BOXES_TO_TELL = 0.85, 20


@dataclass(frozen=True)
class Trial:
    """A model's answers, down to LOWEST_THRESHOLD."""

    photos: list[Pair]  # unrelated ones
    turned: list[Pair]
    small: list[Pair]

    def _highest_scores(self) -> list[np.ndarray]:
        """Of the photographs that choose the threshold, and of those that are reported."""
        scores = np.array([found.scores.max(initial=0) for _, found in self.photos])
        return np.split(scores, [round(CHOOSING_SHARE * len(scores))])

    def threshold(self, validation: Evaluation) -> float:
        """The best for the held-out objects, raised until unrelated photos are quiet."""
        best = Evaluation([*validation.pairs, *self.turned]).best_threshold()
        quiet = CAREFUL_THRESHOLD
        if self.photos:
            quiet = float(np.quantile(self._highest_scores()[0], 1 - ALARM_SHARE)) + MARGIN
        candidates = np.arange(round(100 * best), round(100 * np.clip(quiet, best, HIGHEST_THRESHOLD)) + 1) / 100
        # Faces, hands or cats really are in many photographs, and silence about those would be silence about all.
        at_best = validation.scores(best)
        if at_best.boxes >= BOXES_TO_TELL:
            return float(next(c for c in candidates[::-1] if validation.recall(c) >= RECALL_KEPT * at_best.recall))
        return float(candidates[-1])

    def at(self, threshold: float) -> Generalisation:
        reporting = self._highest_scores()[1]
        return Generalisation(
            photos=len(reporting),
            photos_with_a_box=float((reporting > threshold).mean()) if len(reporting) else None,
            composites=len(self.turned),
            composites_found_turned=Evaluation(self.turned).recall(threshold) if self.turned else None,
            composites_found_small=Evaluation(self.small).recall(threshold) if self.small else None,
        )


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

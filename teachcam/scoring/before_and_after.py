"""Whether a new model is better or worse than the one that it would replace, beyond noise."""

import math
from collections.abc import Sequence

import numpy as np

from teachcam.dataset import Sample, likeness
from teachcam.runs.results import Comparison, Mistakes, Standing
from teachcam.scoring.metrics import mistakes
from teachcam.scoring.scores import Scored

BEYOND_NOISE = 1.645  # standard errors: an equal model is called worse about once in twenty times


def compare(new: Scored, earlier: Scored, earlier_name: str) -> Comparison:
    """Both were scored on the same samples. Each runs at its own threshold, as it would live."""
    now, before = _mistakes(new), _mistakes(earlier)
    gains = before.sum(axis=1) - now.sum(axis=1)
    groups = independent_groups(new.samples)
    with_objects = np.sign(gains[[len(sample.boxes) > 0 for sample in new.samples]])
    if abs(with_objects.sum()) == len(with_objects):  # or a short take could not show even a complete failure
        groups = [[index] for index in range(len(gains))]
    return Comparison(
        earlier=earlier_name,
        standing=standing(gains, groups),
        pictures=len(gains),
        mistakes=Mistakes(*now.sum(axis=0).tolist()),
        earlier_mistakes=Mistakes(*before.sum(axis=0).tolist()),
        seen_only_by_earlier=sum(old and not seen for old, seen in zip(earlier.seen, new.seen, strict=True)),
    )


def standing(gains: np.ndarray, groups: Sequence[Sequence[int]]) -> Standing:
    """McNemar's test for clustered pairs. `gains` has how many fewer mistakes the new model made in each picture.

    A picture has one vote, so that a few crowded ones do not drown the rest.
    """
    votes = np.array([np.sign(gains[list(group)]).sum() for group in groups])
    if abs(votes.sum()) <= BEYOND_NOISE * np.linalg.norm(votes) or votes.sum() * gains.sum() <= 0:
        return Standing.UNCLEAR
    return Standing.BETTER if votes.sum() > 0 else Standing.WORSE


def independent_groups(samples: Sequence[Sample]) -> list[list[int]]:
    """Neighbouring frames fail together, so n frames of a take count as √n stretches, as in batch means."""
    links = likeness.take_links(samples, likeness.signatures(samples), across_cuts=True)
    takes = likeness.groups_of(len(samples), links)
    stretches = [part.tolist() for take in takes for part in np.array_split(take, math.ceil(math.sqrt(len(take))))]
    together = [(stretch[0], index) for stretch in stretches for index in stretch]
    return likeness.groups_of(len(samples), [*together, *likeness.copies(samples)])


def _mistakes(scored: Scored) -> np.ndarray:
    """The missed objects and the wrong boxes of each picture. Classes that the dataset lacks cannot be judged."""
    labelled = len(scored.samples[0].boxes.names)
    return np.array(
        [
            [*map(len, mistakes(truth, found[(found.scores > scored.threshold) & (found.class_ids < labelled)]))]
            for truth, found in scored.evaluation.pairs
        ]
    )

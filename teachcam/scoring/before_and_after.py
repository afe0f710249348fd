"""Whether a new model is better or worse than the one that it would replace, beyond noise."""

import math
from collections.abc import Sequence

import numpy as np

from teachcam import Boxes, Detector
from teachcam.dataset import Sample, likeness
from teachcam.dataset.class_match import class_key
from teachcam.runs.results import Comparison, Mistakes, Standing
from teachcam.scoring.generalisation import Trial
from teachcam.scoring.metrics import Pair, mistakes
from teachcam.scoring.scores import Scored

BEYOND_NOISE = 1.645  # standard errors: an equal model is called worse about once in twenty times
# Mistakes for each object. The earlier model may have learned the cut-outs, and the new one is scored before its end.
COMPOSITES_MARGIN = 0.15


def compare(new: Scored, earlier: Scored, earlier_name: str) -> Comparison:
    """Both were scored on the same samples. Each runs at its own threshold, as it would live."""
    names = new.samples[0].boxes.names
    now, before = (_mistakes(scored.evaluation.pairs, scored.threshold, names) for scored in (new, earlier))
    gains = before.sum(axis=1) - now.sum(axis=1)
    groups = independent_groups(new.samples)
    with_objects = np.sign(gains[[len(sample.boxes) > 0 for sample in new.samples]])
    if abs(with_objects.sum()) == len(with_objects):  # or a short take could not show even a complete failure
        groups = [[index] for index in range(len(gains))]
    return Comparison(
        earlier=earlier_name,
        standing=standing(gains, groups),
        pictures=len(gains),
        mistakes=_total(now),
        earlier_mistakes=_total(before),
        seen_only_by_earlier=sum(old and not seen for old, seen in zip(earlier.seen, new.seen, strict=True)),
    )


def settle_on_composites(comparison: Comparison, trial: Trial, threshold: float, earlier: Detector) -> Comparison:
    """A few pictures of one room are easy for any model. Composites may decide, but never against the real ones."""
    if comparison.standing is not Standing.UNCLEAR or not trial.composites:
        return comparison
    names, objects = trial.composites[0][1].names, sum(len(truth) for _, truth in trial.composites)
    now = _mistakes([*trial.turned, *trial.small], threshold, names)
    before = _mistakes([(truth, earlier(picture)) for picture, truth in trial.composites], earlier.conf, names)
    gains = before.sum(axis=1) - now.sum(axis=1)
    outcome = standing_in_a_take(gains)  # they share a few cut-outs
    disagree = gains.sum() * (comparison.earlier_mistakes.total - comparison.mistakes.total) < 0
    if outcome is Standing.UNCLEAR or disagree or abs(gains.sum()) < COMPOSITES_MARGIN * objects:
        return comparison
    return Comparison(comparison.earlier, outcome, len(gains), _total(now), _total(before), on_composites=True)


def standing(gains: np.ndarray, groups: Sequence[Sequence[int]]) -> Standing:
    """McNemar's test for clustered pairs. `gains` has how many fewer mistakes the new model made in each picture.

    A picture has one vote, so that a few crowded ones do not drown the rest.
    """
    votes = np.array([np.sign(gains[list(group)]).sum() for group in groups])
    if abs(votes.sum()) <= BEYOND_NOISE * np.linalg.norm(votes) or votes.sum() * gains.sum() <= 0:
        return Standing.UNCLEAR
    return Standing.BETTER if votes.sum() > 0 else Standing.WORSE


def standing_in_a_take(gains: np.ndarray) -> Standing:
    return standing(gains, _stretches(range(len(gains))))


def independent_groups(samples: Sequence[Sample]) -> list[list[int]]:
    """Neighbouring frames fail together, so n frames of a take count as √n stretches, as in batch means."""
    links = likeness.take_links(samples, likeness.signatures(samples), across_cuts=True)
    takes = likeness.groups_of(len(samples), links)
    stretches = [stretch for take in takes for stretch in _stretches(take)]
    together = [(stretch[0], index) for stretch in stretches for index in stretch]
    return likeness.groups_of(len(samples), [*together, *likeness.copies(samples)])


def _stretches(indices: Sequence[int]) -> list[list[int]]:
    return [part.tolist() for part in np.array_split(np.array(indices), math.ceil(math.sqrt(len(indices))))]


def _mistakes(pairs: Sequence[Pair], threshold: float, names: tuple[str, ...]) -> np.ndarray:
    """The missed objects and the wrong boxes of each picture. Classes that are not in `names` cannot be judged."""
    spelling = {class_key(name): name for name in names} | {name: name for name in names}
    counts = []
    for truth, found in pairs:
        drawn = (
            box._replace(label=name)
            for box in found[found.scores > threshold]
            if (name := spelling.get(box.label) or spelling.get(class_key(box.label)))
        )
        counts.append([*map(len, mistakes(Boxes.of(truth, names), Boxes.of(list(drawn), names)))])
    return np.array(counts)


def _total(counts: np.ndarray) -> Mistakes:
    return Mistakes(*counts.sum(axis=0).tolist())

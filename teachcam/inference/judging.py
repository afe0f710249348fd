"""Which of the finders' boxes get a second look, and what is left of them after it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from teachcam.boxes import Boxes, areas, intersections, pairwise_iou
from teachcam.inference.decode import logit, sigmoid
from teachcam.inference.objects import GENERAL, KnownObject
from teachcam.inference.shipped import DESCRIPTION_LENGTH, FEATURE_LENGTH, Proposals

NESTED, TOUCHING = 0.45, 0.1  # of the smaller of two boxes
SAME_BOX = 0.45  # IoU
CLEARLY_BETTER, FAR_BETTER = 1.0, 3.0  # margins
NESTED_LOOKS = 4  # a thing's parts and wholes, of which the look chooses
MOST_DOUBTFUL = 6  # of a trained finder's boxes in a picture. The finder alone decides on the rest.
VETO_LIKENESS = 0.75  # a cosine. One thing, a few frames later, has about 0.9.
VETOED = -20.0


@dataclass(frozen=True)
class Candidates:
    """Boxes with their finders' own scores. Several may be parts of one thing, or the same box for several objects."""

    boxes: Boxes
    needs_look: np.ndarray
    heads: np.ndarray  # each one's number in its Judge

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, rows: np.ndarray) -> "Candidates":
        return Candidates(self.boxes[rows], self.needs_look[rows], self.heads[rows])


class Judge:
    def __init__(self, objects: Sequence[KnownObject], threshold: float, finder_thresholds: Sequence[float]) -> None:
        self._objects, self._names = objects, tuple(known.name for known in objects)
        self._zero, self._finder_zeros = float(logit(threshold)), logit(np.array(finder_thresholds))
        heads = [head for known in objects for head in known.heads]
        self._class_ids = np.array([number for number, known in enumerate(objects) for _ in known.heads])
        self._finders = np.array([head.finder for head in heads])
        self._head_of = {(head.finder, head.class_id): number for number, head in enumerate(heads)}
        self._general = np.flatnonzero(self._finders == GENERAL)
        self._rankings = np.array([heads[n].ranking for n in self._general]).reshape(-1, FEATURE_LENGTH + 2)
        self._looks = np.array([h.look if len(h.look) else np.zeros(DESCRIPTION_LENGTH + 1) for h in heads], np.float32)
        self._shares = np.array([head.finder_share for head in heads])
        self._has_vetoes = np.array([len(objects[number].vetoes) > 0 for number in self._class_ids])
        has_look = self._has_vetoes | [len(head.look) > 0 for head in heads]
        self._gates = np.where(has_look, [head.gate for head in heads], np.inf)
        self._sure = np.array([head.sure for head in heads])
        self.has_general_finder, self.has_looks = len(self._general) > 0, bool(has_look.any())

    def lowest_score(self, finder: int, conf: float) -> float:
        """Of that finder's own, for a box that may end above `conf`."""
        margin = min(logit(conf) - self._zero, self._gates[self._finders == finder].min(initial=np.inf))
        return float(sigmoid(margin + self._finder_zeros[finder]))

    def of_trained(self, finder: int, found: Boxes, conf: float) -> Candidates:
        heads = np.array([self._head_of.get((finder, class_id), -1) for class_id in found.class_ids.tolist()], int)
        found, heads = found[heads >= 0], heads[heads >= 0]
        margins = logit(found.scores) - self._finder_zeros[finder]
        needs_look = (margins > self._gates[heads]) & (margins < self._sure[heads])
        if needs_look.any():
            doubtful = np.flatnonzero(needs_look)
            is_part = (margins[doubtful] <= 0) & (shared(found.xyxy[doubtful], found.xyxy[margins > 0]) > NESTED).any(1)
            doubtful = doubtful[~is_part]
            needs_look[:] = False
            needs_look[doubtful[np.argsort(np.abs(margins[doubtful]), kind="stable")[:MOST_DOUBTFUL]]] = True
        needs_look |= self._has_vetoes[heads] & (margins > 0)
        candidates = self._candidates(found.xyxy, heads, margins, needs_look)
        return candidates[needs_look | (candidates.boxes.scores > conf)]

    def of_general(self, proposals: Proposals) -> Candidates:
        """Each object chooses its own, so that a new one takes none from the others."""
        xyxy, rankings = proposals.xyxy, self._rankings
        margins = np.einsum("hf,bf->hb", rankings[:, :-2], proposals.features)
        margins += rankings[:, -2:-1] * proposals.logits + rankings[:, -1:]
        is_wanted = margins > self._gates[self._general, None]
        if is_wanted.any():
            leads = (margins[:, None] - margins[:, :, None]) * (shared(xyxy, xyxy) > NESTED)
            is_wanted &= ((leads > 0).sum(axis=2) < NESTED_LOOKS) & (leads.max(axis=2) < FAR_BETTER)
        heads, rows = np.nonzero(is_wanted)
        return self._candidates(xyxy[rows], self._general[heads], margins[is_wanted], np.ones(len(rows), bool))

    def _candidates(
        self, xyxy: np.ndarray, heads: np.ndarray, margins: np.ndarray, needs_look: np.ndarray
    ) -> Candidates:
        return Candidates(Boxes(xyxy, self._class_ids[heads], self._scores(margins), self._names), needs_look, heads)

    def _scores(self, margins: np.ndarray) -> np.ndarray:
        return sigmoid(margins + self._zero).astype(np.float32)

    def decide(self, candidates: Candidates, descriptions: np.ndarray, conf: float) -> tuple[Boxes, np.ndarray]:
        is_ready = ~(candidates.needs_look & np.isnan(descriptions[:, 0]))
        rows, candidates, descriptions = np.flatnonzero(is_ready), candidates[is_ready], descriptions[is_ready]
        boxes, margins = candidates.boxes, self._margins(candidates, descriptions)
        first = logit(boxes.scores) - self._zero
        boxes = replace(boxes, scores=np.where(candidates.needs_look, self._scores(margins), boxes.scores))
        is_kept, is_general = boxes.scores > conf, self._finders[candidates.heads] == GENERAL
        if len(rescued := np.flatnonzero(is_kept & candidates.needs_look & ~is_general & (first <= 0))):
            is_beaten = (shared(boxes.xyxy[rescued], boxes.xyxy) > NESTED) & (margins > margins[rescued, None])
            is_kept[rescued] = ~(is_beaten & ~is_general).any(axis=1)
        if len(general := np.flatnonzero(is_general)):
            firm = boxes[is_kept & ~is_general & (margins > 0)]  # a trained finder's box is the more exact
            is_repeat = shared(boxes.xyxy[general], firm.xyxy) > NESTED
            is_repeat = (is_repeat & (boxes.class_ids[general, None] == firm.class_ids)).any(axis=1)
            xyxy = boxes.xyxy.copy()
            xyxy[general], is_whole = _wholes(boxes[general], margins[general], is_kept[general] & ~is_repeat)
            boxes, is_kept[general] = boxes.at(xyxy), is_whole
        kept = np.flatnonzero(is_kept)
        kept = kept[np.argsort(-boxes.scores[kept], kind="stable")]
        return boxes[kept], rows[kept]

    def rescored(self, candidates: Candidates, descriptions: np.ndarray) -> np.ndarray:
        return self._scores(self._margins(candidates, descriptions))

    def _margins(self, candidates: Candidates, descriptions: np.ndarray) -> np.ndarray:
        margins, looked = logit(candidates.boxes.scores) - self._zero, np.flatnonzero(candidates.needs_look)
        margins[looked] = self._judged(candidates.heads[looked], margins[looked], descriptions[looked])
        return margins

    def _judged(self, heads: np.ndarray, margins: np.ndarray, descriptions: np.ndarray) -> np.ndarray:
        looks = self._looks[heads]
        judged = self._shares[heads] * margins + np.einsum("bd,bd->b", looks[:, :-1], descriptions) + looks[:, -1]
        judged = np.where(margins < self._sure[heads], judged, margins)
        for row in np.flatnonzero(self._has_vetoes[heads]):
            if is_vetoed(self._objects[self._class_ids[heads[row]]], descriptions[row]):
                judged[row] = VETOED
        return judged


def is_vetoed(known: KnownObject, description: np.ndarray) -> bool:
    """It is like something that is not the object, and more so than like any example of the object."""
    likeness = cosines(known.vetoes, description).max(initial=0)
    return bool(likeness > VETO_LIKENESS and likeness > cosines(known.descriptions.right, description).max(initial=0))


def cosines(rows: np.ndarray, one: np.ndarray) -> np.ndarray:
    return np.einsum("rd,d->r", rows, one) / (np.linalg.norm(rows, axis=1) * np.linalg.norm(one) + 1e-9)


def _wholes(boxes: Boxes, margins: np.ndarray, may_lead: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A part and its whole are one object, at the weighted mean of their boxes. Gives the boxes, and which lead."""
    xyxy, is_leader, is_left = boxes.xyxy.copy(), np.zeros(len(boxes), bool), np.ones(len(boxes), bool)
    inside, ious = shared(boxes.xyxy, boxes.xyxy), pairwise_iou(boxes.xyxy, boxes.xyxy)
    for best in np.argsort(-margins, kind="stable"):
        if is_left[best] and may_lead[best]:
            is_same, is_nested = boxes.class_ids == boxes.class_ids[best], inside[best] > NESTED
            is_weak, group = margins < margins[best] - CLEARLY_BETTER, is_left & is_same & is_nested
            weights = np.exp(margins[group] - margins[group].max())
            xyxy[best], is_leader[best] = weights @ boxes.xyxy[group] / weights.sum(), True
            # Another object may well lie on this one, so it goes only if it is itself in doubt.
            is_part = is_weak & np.where(is_same, inside[best] > TOUCHING, is_nested & (margins < 2 * CLEARLY_BETTER))
            is_left &= ~(group | is_part | (ious[best] > SAME_BOX))
    return xyxy, is_leader


def shared(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The share of the smaller box of each pair that lies in the other."""
    return intersections(first, second) / np.minimum(areas(first)[:, None], areas(second)).clip(1e-9)


def joined_candidates(each: Sequence[Candidates]) -> Candidates:
    if len(each) == 1:
        return each[0]
    columns = ((c.boxes.xyxy, c.boxes.class_ids, c.boxes.scores, c.needs_look, c.heads) for c in each)
    xyxy, class_ids, scores, needs_look, heads = map(np.concatenate, zip(*columns, strict=True))
    return Candidates(Boxes(xyxy, class_ids, scores, each[0].boxes.names), needs_look, heads)

"""Detection scores. Average precision follows COCO's definition."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from teachcam.boxes import Boxes, pairwise_iou

IOU_LEVELS = np.linspace(0.5, 0.95, 10)
RECALL_LEVELS = np.linspace(0, 1, 101)
LOWEST_SCORE = 0.001  # detections for average precision are gathered down to this score
MAX_PER_CLASS = 100

Pair = tuple[Boxes, Boxes]  # a picture's truth and its detections, best first, with the same `names`


@dataclass(frozen=True)
class Scores:
    """Precision, recall and mean IoU are at the confidence threshold. A missed box has IoU 0."""

    boxes: int
    map50: float
    map50_95: float
    precision: float
    recall: float
    mean_iou: float
    false_alarms: int | None  # boxes drawn on pictures with no object; None if there are no such pictures
    wrong_boxes: int  # in all pictures


@dataclass(frozen=True)
class SingleBoxScores:
    """For a model that always gives one box: over the pictures with one object, whatever the threshold."""

    class_accuracy: float
    box_mse: float  # of the four corner coordinates, as fractions of the picture's width and height

    def text(self) -> str:
        return f"class accuracy {self.class_accuracy:.2%}, box MSE {self.box_mse:.2e}"


def single_box_scores(pairs: Sequence[Pair], sizes: Sequence[tuple[int, int]]) -> SingleBoxScores | None:
    rights, errors = [], []
    for (truth, found), size in zip(pairs, sizes, strict=True):
        if len(truth) == 1:
            rights.append(len(found) > 0 and found.class_ids[0] == truth.class_ids[0])
            errors.append((truth.xyxy[0] - (found.xyxy[0] if len(found) else 0)) / np.tile(size, 2))
    return SingleBoxScores(float(np.mean(rights)), float(np.mean(np.square(errors)))) if rights else None


def assign(truth: Boxes, found: Boxes, levels: np.ndarray = IOU_LEVELS[:1], any_class: bool = False) -> np.ndarray:
    """For each detection and IoU level, the true box that it claims, or -1. Better scores choose first."""
    overlaps = pairwise_iou(found.xyxy.astype(float), truth.xyxy.astype(float))
    if not any_class:
        overlaps *= found.class_ids[:, None] == truth.class_ids
    claims = np.full((len(found), len(levels)), -1)
    free = np.ones((len(levels), len(truth)), bool)
    for row in np.flatnonzero(overlaps.max(axis=1, initial=0) >= levels[0]):
        offers = overlaps[row] * free
        hit = offers.max(axis=1) >= levels
        claims[row, hit] = offers.argmax(axis=1)[hit]
        free[hit, claims[row, hit]] = False
    return claims


class Evaluation:
    """Detections matched to the truth once, to be scored at any threshold."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self.pairs = pairs
        self.names = pairs[0][0].names
        claims = [assign(truth, found, IOU_LEVELS) for truth, found in pairs]
        self._true_classes = np.concatenate([truth.class_ids for truth, _ in pairs])
        scores = np.concatenate([found.scores for _, found in pairs])
        order = np.argsort(-scores, kind="stable")

        def ranked(arrays: list[np.ndarray]) -> np.ndarray:
            return np.concatenate(arrays)[order]

        self._scores = scores[order]
        self._hits = ranked(claims) >= 0
        self._classes = ranked([found.class_ids for _, found in pairs])
        self._on_negative = ranked([np.full(len(found), len(truth) == 0) for truth, found in pairs])
        self._counts_for_ap = ranked([_rank_in_class(found) < MAX_PER_CLASS for _, found in pairs])
        self._ious = ranked([_claimed_iou(*pair, claim[:, 0]) for pair, claim in zip(pairs, claims, strict=True)])

    @property
    def labelled_classes(self) -> list[int]:
        return np.unique(self._true_classes).tolist()

    def precision_curves(self, class_id: int) -> np.ndarray:
        """Precision at each of RECALL_LEVELS (columns), for each of IOU_LEVELS (rows)."""
        found = self._hits[(self._classes == class_id) & self._counts_for_ap].cumsum(axis=0).T
        curves = np.zeros((len(IOU_LEVELS), len(RECALL_LEVELS)))
        for curve, hits in zip(curves, found, strict=True):
            precision = np.maximum.accumulate((hits / np.arange(1, len(hits) + 1))[::-1])[::-1]
            recall = hits / (self._true_classes == class_id).sum()
            curve[:] = np.append(precision, 0)[np.searchsorted(recall, RECALL_LEVELS)]
        return curves

    def scores(self, threshold: float, class_id: int | None = None) -> Scores:
        classes = list(range(len(self.names))) if class_id is None else [class_id]
        curves = [self.precision_curves(index) for index in self.labelled_classes if index in classes]
        drawn = (self._scores > threshold) & np.isin(self._classes, classes)
        boxes, hits = int(np.isin(self._true_classes, classes).sum()), int(self._hits[drawn, 0].sum())
        return Scores(
            boxes=boxes,
            map50=float(np.mean([curve[0] for curve in curves])) if curves else 0.0,
            map50_95=float(np.mean(curves)) if curves else 0.0,
            precision=hits / max(int(drawn.sum()), 1),
            recall=hits / max(boxes, 1),
            mean_iou=float(self._ious[drawn].sum()) / max(boxes, 1),
            false_alarms=int(self._on_negative[drawn].sum()) if any(not len(t) for t, _ in self.pairs) else None,
            wrong_boxes=int(drawn.sum()) - hits,
        )

    def recall(self, threshold: float) -> float:
        return int(self._hits[self._scores > threshold, 0].sum()) / max(len(self._true_classes), 1)

    def threshold_allowing(self, false_alarms: int) -> float:
        """The lowest that draws no more wrong boxes than that."""
        wrong = self._scores[~self._hits[:, 0]]
        return float(wrong[false_alarms]) if false_alarms < len(wrong) else 0.0

    def best_threshold(self) -> float:
        """The middle of the thresholds whose F1 is within 1% of the best: steadier than the peak on a small set."""
        candidates = np.arange(1, 91) / 100
        drawn = np.searchsorted(-self._scores, -candidates)
        hits = np.append(0, self._hits[:, 0].cumsum())[drawn]
        f1 = 2 * hits / np.maximum(drawn + len(self._true_classes), 1)
        good = candidates[f1 >= 0.99 * f1.max()]
        return float(good[len(good) // 2])

    def confusion(self, threshold: float) -> np.ndarray:
        """Rows are the truth and columns the detections. The last of each is "nothing"."""
        matrix = np.zeros((len(self.names) + 1,) * 2, int)
        for truth, found in self.pairs:
            found = found[found.scores > threshold]
            claims = assign(truth, found, any_class=True)[:, 0]
            np.add.at(matrix, (np.append(truth.class_ids, -1)[claims], found.class_ids), 1)
            np.add.at(matrix[:, -1], np.delete(truth.class_ids, claims[claims >= 0]), 1)
        return matrix


def mistakes(truth: Boxes, found: Boxes) -> tuple[Boxes, Boxes]:
    """The missed boxes and the false alarms."""
    claims = assign(truth, found)[:, 0]
    return truth[np.setdiff1d(np.arange(len(truth)), claims)], found[claims < 0]


def _rank_in_class(found: Boxes) -> np.ndarray:
    return np.tril(found.class_ids[:, None] == found.class_ids, -1).sum(axis=1)


def _claimed_iou(truth: Boxes, found: Boxes, claims: np.ndarray) -> np.ndarray:
    overlaps = np.pad(pairwise_iou(found.xyxy, truth.xyxy), ((0, 0), (0, 1)))  # -1 picks the zeros
    return overlaps[np.arange(len(found)), claims]

"""Choosing the score above which a model draws a box."""

import numpy as np

from teachcam.inference.heads import alarming
from teachcam.scoring.generalisation import Trial, highest_scores
from teachcam.scoring.metrics import Evaluation

HIGHEST_THRESHOLD = 0.9
# The threshold lies MARGIN above the score that this share of photographs reach. That is steadier than their very
# highest scores, and other places hold things that they lack.
ALARM_SHARE, MARGIN = 0.02, 0.09
CAREFUL_THRESHOLD = 0.67  # with no photographs to choose it by
RECALL_KEPT, BOXES_TO_TELL = 0.85, 20
LOOKED_ROOM = 0.2
CAREFUL_MARGIN, LOWEST_MARGIN = -0.5, -1.7  # with no photographs, and however quiet they are


def looked_margin(highest: np.ndarray) -> float:
    """The threshold for boxes that have had a look, from the highest margin of each unrelated photograph."""
    if not len(highest):
        return CAREFUL_MARGIN
    return max(alarming(highest) + LOOKED_ROOM, LOWEST_MARGIN)


def choose_threshold(validation: Evaluation, trial: Trial, base_threshold: float | None = None) -> float:
    """The best for the held-out objects, raised until unrelated photos are quiet.

    A base that knew one of the classes keeps its threshold while they are quiet: another would lose what it found.
    """
    reached = float(np.quantile(highest_scores(trial.choosing), 1 - ALARM_SHARE)) if trial.choosing else None
    if base_threshold is not None and (reached is None or reached <= base_threshold):
        return base_threshold
    best = base_threshold or Evaluation([*validation.pairs, *trial.turned]).best_threshold()
    quiet = CAREFUL_THRESHOLD if reached is None else reached + MARGIN
    candidates = np.arange(round(100 * best), round(100 * np.clip(quiet, best, HIGHEST_THRESHOLD)) + 1) / 100
    # Faces, hands or cats really are in many photographs, and silence about those would be silence about all.
    at_best = validation.scores(best)
    if at_best.boxes >= BOXES_TO_TELL:
        return float(next(c for c in candidates[::-1] if validation.recall(c) >= RECALL_KEPT * at_best.recall))
    return float(candidates[-1])

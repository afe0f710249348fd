"""Choosing the score above which a model draws a box."""

import numpy as np

from teachcam.scoring.generalisation import Trial
from teachcam.scoring.metrics import Evaluation

HIGHEST_THRESHOLD = 0.9
# The threshold lies MARGIN above the score that this share of photographs reach. That is steadier than their very
# highest scores, and other places hold things that they lack.
ALARM_SHARE, MARGIN = 0.02, 0.09
CAREFUL_THRESHOLD = 0.67  # with no photographs to choose it by
RECALL_KEPT, BOXES_TO_TELL = 0.85, 20


def choose_threshold(validation: Evaluation, trial: Trial) -> float:
    """The best for the held-out objects, raised until unrelated photos are quiet."""
    best = Evaluation([*validation.pairs, *trial.turned]).best_threshold()
    quiet = CAREFUL_THRESHOLD
    if trial.photos:
        quiet = float(np.quantile(trial.highest_scores().choosing, 1 - ALARM_SHARE)) + MARGIN
    candidates = np.arange(round(100 * best), round(100 * np.clip(quiet, best, HIGHEST_THRESHOLD)) + 1) / 100
    # Faces, hands or cats really are in many photographs, and silence about those would be silence about all.
    at_best = validation.scores(best)
    if at_best.boxes >= BOXES_TO_TELL:
        return float(next(c for c in candidates[::-1] if validation.recall(c) >= RECALL_KEPT * at_best.recall))
    return float(candidates[-1])

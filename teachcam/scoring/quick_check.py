"""Whether a model's quick form finds as much as its floats do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from teachcam.scoring.metrics import Evaluation, Pair

MAX_LOSS = 0.01  # of the objects
# For each picture, or for each object if those are more. One rate alone would hang on a single box's score.
ALARM_RATES = np.linspace(0.005, 0.1, 20)


@dataclass(frozen=True)
class QuickCheck:
    objects: int
    found_exact: float
    found_quick: float

    @classmethod
    def of(cls, exact: Sequence[Pair], quick: Sequence[Pair]) -> "QuickCheck":
        """From each form's answers on the same pictures."""
        return cls(_objects(exact), _found(exact), _found(quick))

    @property
    def is_passed(self) -> bool:
        return round(self.found_exact - self.found_quick, 9) <= MAX_LOSS

    def text(self) -> str:
        outcome = "so it is kept" if self.is_passed else "so the model runs in 32 bits, which is slower"
        return (
            f"At equal false alarms, the 8-bit network finds {self.found_quick:.1%} of {self.objects} objects "
            f"and the exact one {self.found_exact:.1%}, {outcome}."
        )


@dataclass(frozen=True)
class QuickFailure:
    failure: str
    is_passed = False

    def text(self) -> str:
        return f"The 8-bit network could not be made ({self.failure}), so the model runs in 32 bits, which is slower."


def _objects(pairs: Sequence[Pair]) -> int:
    return sum(len(truth) for truth, _ in pairs)


def _found(pairs: Sequence[Pair]) -> float:
    evaluation = Evaluation(pairs)
    allowed = np.ceil(ALARM_RATES * max(len(pairs), _objects(pairs))).astype(int)
    return float(np.mean([evaluation.recall(evaluation.threshold_allowing(count)) for count in allowed]))

"""How long a run lasts, and its learning rate along the way."""

from dataclasses import dataclass

WARM_UP = 0.03
COOL_DOWN_FROM = 0.5
PATIENCE = 4  # validations with no gain, before a run of open length starts to finish
MIN_GAIN = 0.005


@dataclass
class Schedule:
    """A run ends at `views` or at `seconds`, whichever comes first."""

    views: float = float("inf")
    seconds: float = float("inf")
    may_shorten: bool = False
    views_done: float = 0
    seconds_done: float = 0.0

    @classmethod
    def for_dataset(cls, pictures: int, epochs: int | None, seconds: float | None) -> "Schedule":
        if epochs is None and seconds is None:
            return cls(views=min(max(100 * pictures, 6_000), 150_000), may_shorten=True)
        return cls(views=epochs * pictures if epochs else cls.views, seconds=seconds or cls.seconds)

    @property
    def progress(self) -> float:
        return min(1.0, max(self.views_done / self.views, self.seconds_done / self.seconds))

    @property
    def rate_factor(self) -> float:
        return max(0.02, min(self.progress / WARM_UP, 1.0, (1 - self.progress) / (1 - COOL_DOWN_FROM)))

    @property
    def seconds_left(self) -> float:
        return self.seconds_done * (1 - self.progress) / max(self.progress, 1e-6)

    def shorten_if_converged(self, fitness_so_far: list[float]) -> None:
        """Cool down from here rather than stop dead, since the falling rate brings a gain of its own."""
        earlier, recent = fitness_so_far[:-PATIENCE], fitness_so_far[-PATIENCE:]
        if self.may_shorten and earlier and max(earlier) > 0.1 and max(recent) < max(earlier) + MIN_GAIN:
            self.views = min(self.views, self.views_done / COOL_DOWN_FROM)

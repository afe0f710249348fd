"""Hours, days and months on the local clock, on which a day may have 23 or 25 hours."""

import itertools
from datetime import date, datetime, timedelta
from typing import Literal, NamedTuple

MAX_DAY_BARS = 366
Step = Literal["hour", "day", "month"]


class Days(NamedTuple):
    first: date
    last: date

    @classmethod
    def up_to_today(cls, count: int) -> "Days":
        return cls(date.today() - timedelta(count - 1), date.today())

    @property
    def length(self) -> int:
        return (self.last - self.first).days + 1

    @property
    def start(self) -> float:
        return _start_of(self.first)

    @property
    def end(self) -> float:
        return _start_of(self.last + timedelta(1))

    @property
    def step(self) -> Step:
        return "hour" if self.length == 1 else "day" if self.length <= MAX_DAY_BARS else "month"

    def shifted(self, periods: int) -> "Days":
        distance = timedelta(periods * self.length)
        return Days(self.first + distance, self.last + distance)

    def bars(self) -> list[tuple[float, float]]:
        """The start and end of each step, in seconds since 1970."""
        if self.step == "hour":
            starts: list[float] = [*range(int(self.start), int(self.end), 3600)]
        else:
            days = (self.first + timedelta(number) for number in range(self.length))
            starts = [_start_of(day) for day in days if self.step == "day" or day.day == 1 or day == self.first]
        return list(itertools.pairwise([*starts, self.end]))


def _start_of(day: date) -> float:
    return datetime(day.year, day.month, day.day).timestamp()

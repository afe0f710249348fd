"""What a finished run found out about its model, as the app reads it from metrics.json."""

import enum
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from teachcam.boxes import Box
from teachcam.runs.events import Validated


@dataclass(frozen=True)
class Generalisation:
    """How a model does away from the user's pictures. A share is None where it could not be measured."""

    photos: int = 0  # unrelated ones, which chose neither the weights nor the threshold
    photos_with_a_box: float | None = None
    composites: int = 0  # of each kind, with held-out cut-outs
    composites_found_turned: float | None = None
    composites_found_small: float | None = None
    # The 95% range for the share of other photos, indoor ones too, that get a box
    false_alarms_low: float | None = None
    false_alarms_high: float | None = None

    def lines(self) -> list[str]:
        alarms = "not measured, for want of held-out backdrops"
        if self.photos_with_a_box is not None:
            alarms = f"{self.photos_with_a_box:.1%} of {self.photos}"
        if self.false_alarms_high is not None:
            alarms += ". Rooms can give several times that, which the range allows for."
        found = "not measured, as none could be cut out"
        if self.composites:
            turned, small = self.composites_found_turned, self.composites_found_small
            found = f"{turned:.0%} turned and {small:.0%} small, in {self.composites} pictures each"
        return [
            f"Unrelated photos with a box: {alarms}",
            f"Held-out cut-outs found in new places (composites): {found}",
            "Not measured: how many objects it finds in real places that your pictures do not show",
        ]


@dataclass(frozen=True)
class Verdict:
    headline: str
    advice: str  # the one thing that would help most
    is_good: bool = False  # no figure gives cause for worry


class Standing(enum.StrEnum):
    BETTER = "better"
    WORSE = "worse"
    UNCLEAR = "unclear"


@dataclass(frozen=True)
class Mistakes:
    missed: int
    wrong: int  # boxes

    @property
    def total(self) -> int:
        return self.missed + self.wrong

    def __str__(self) -> str:
        return f"{self.total} ({self.missed} missed, {self.wrong} wrongly boxed)" if self.total else "none"


@dataclass(frozen=True)
class Comparison:
    """A model against the one that it would replace, on the same held-out pictures."""

    earlier: str  # its name
    standing: Standing
    pictures: int
    mistakes: Mistakes
    earlier_mistakes: Mistakes
    seen_only_by_earlier: int = 0  # pictures that it had trained on, and the new one had not
    on_composites: bool = False  # the figures are of those, as the held-out pictures could not tell

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Comparison":
        parsed: dict[str, Any] = {key: Mistakes(**saved[key]) for key in ("mistakes", "earlier_mistakes")}
        parsed["standing"] = Standing(saved["standing"])
        return cls(**saved | parsed)

    @property
    def headline(self) -> str:
        return {
            Standing.BETTER: f"Better than {self.earlier}.",
            Standing.WORSE: f"Worse than {self.earlier}, so it was held back.",
            Standing.UNCLEAR: f"Not clearly better or worse than {self.earlier}.",
        }[self.standing]

    @property
    def figures(self) -> str:
        counts = f"{self.mistakes} now, and {self.earlier_mistakes} before."
        if self.on_composites:
            kind = "composites, which show your objects in new places"
            return f"Your held-out pictures could not tell. Mistakes in the same {self.pictures} {kind}: {counts}"
        text = f"Mistakes in the same {self.pictures} held-out pictures: {counts}"
        if self.seen_only_by_earlier:
            text += f" Only the earlier model had trained on {self.seen_only_by_earlier} of them, which favours it."
        return text


@dataclass(frozen=True)
class WrongPicture:
    picture: Path
    missed: list[Box]
    false: list[Box]


@dataclass(frozen=True)
class RunResults:
    pictures: int
    map50: float
    precision: float
    recall: float
    base_map50: float | None
    is_optimistic: bool
    mistakes: list[WrongPicture]  # worst first
    minutes: float
    generalisation: Generalisation
    verdict: Verdict | None
    comparison: Comparison | None = None  # with no earlier model that knew one of the classes
    is_learned_since: bool = False  # it finished on the pictures that it had been scored on
    history: tuple[Validated, ...] = ()  # empty for a model that was made without training

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "RunResults":
        mistakes = [
            WrongPicture(Path(item["picture"]), _boxes(item["missed"]), _boxes(item["false"]))
            for item in saved["mistakes"]
        ]
        return cls(
            pictures=int(saved["pictures"]),
            map50=float(saved["map50"]),
            precision=float(saved["precision"]),
            recall=float(saved["recall"]),
            base_map50=float(saved["base"]["map50"]) if "base" in saved else None,
            is_optimistic=bool(saved["optimistic"]),
            mistakes=sorted(mistakes, key=lambda item: -len(item.missed) - len(item.false)),
            # `seconds` is the last command's whole time, and the history also has a resumed run's earlier training.
            minutes=max([saved["seconds"], *(point["seconds"] for point in saved["history"])]) / 60,
            generalisation=Generalisation(**saved["travel"]),
            verdict=Verdict(**saved["verdict"]) if saved["verdict"] else None,
            comparison=Comparison.from_json(saved["comparison"]) if saved["comparison"] else None,
            is_learned_since=bool(saved["learned_after_scoring"]),
            history=tuple(_validated(point) for point in saved["history"] if "map50" in point),
        )


def _validated(point: dict[str, Any]) -> Validated:
    return Validated(**{key: float(value) for key, value in point.items()})


def _boxes(records: list[dict[str, Any]]) -> list[Box]:
    return [Box(str(record["label"]), tuple(record["box"]), float(record["score"])) for record in records]

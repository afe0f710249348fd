"""What a run was asked to do."""

from dataclasses import dataclass, field
from typing import Any

from teachcam.dataset.reading.reconcile import Unannotated
from teachcam.downloads.extras import BACKDROPS, Extra
from teachcam.runs.families import DEFAULT_FAMILY, Family, OptionValue, family_named


@dataclass(frozen=True)
class RunOptions:
    """Paths are absolute."""

    datasets: list[str]
    val: str | None = None
    base: str = "bundled"
    minutes: float | None = None
    epochs: int | None = None
    skip_bad: bool = False
    arch: str = DEFAULT_FAMILY.name
    family_options: dict[str, OptionValue] = field(default_factory=dict)
    backdrops: str | None = None  # in place of the downloaded ones
    unannotated: Unannotated | None = None
    size: int | None = None  # of the input; None for what the boxes need
    keep_validation: bool = False  # out of training to the end, also if the run chose it
    trains: bool = True  # a finder. `teach` does not, and its base is a model's file, or empty.

    @property
    def family(self) -> Family:
        return family_named(self.arch)

    @property
    def finishes_on_all(self) -> bool:
        """The classic families are there to be compared, so they never learn what they are scored on."""
        return self.family.pastes and not self.keep_validation

    def helpful_downloads(self) -> list[Extra]:
        """Those that this run would use, and this machine lacks."""
        return [BACKDROPS] if self.family.pastes and not (self.backdrops or BACKDROPS.is_present) else []

    def with_defaults(self) -> dict[str, Any]:
        """All of the family's own options."""
        return {option.name: self.family_options.get(option.name, option.default) for option in self.family.options}

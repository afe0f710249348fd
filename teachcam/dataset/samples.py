"""A dataset once it is read and checked."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from teachcam.boxes import Boxes
from teachcam.pictures import PictureFacts

PARTS = ("train", "val", "test")


@dataclass(frozen=True, eq=False)
class Sample:
    path: Path
    facts: PictureFacts
    boxes: Boxes
    part: str | None = None
    root: Path | None = None  # the folder of its dataset

    @property
    def short_name(self) -> str:
        return f"{self.path.parent.name}/{self.path.name}"


@dataclass(frozen=True)
class Finding:
    """Something that the user should know, what to do about it, and the files or names that it concerns."""

    title: str
    advice: str = ""
    items: tuple[str, ...] = ()
    list_all: bool = False

    def text(self, most: int = 12) -> str:
        shown = self.items if self.list_all else self.items[:most]
        rest = [f"and {len(self.items) - len(shown)} more"] if 0 < len(shown) < len(self.items) else []
        head = f"{self.title} ({len(self.items)})" if self.items else self.title
        return "\n    ".join([f"{head}. {self.advice}".strip(), *shown, *rest])


@dataclass
class Dataset:
    names: tuple[str, ...]
    samples: list[Sample]
    origins: list[str] = field(default_factory=list)  # a line for each folder: what was read from it
    findings: list[Finding] = field(default_factory=list)
    encodings: list[str] = field(default_factory=list)  # a line for each code page that had to be guessed

    def with_names(self, names: Sequence[str]) -> "Dataset":
        """The same dataset with class ids that index `names`, which must hold all of its classes."""
        samples = [replace(sample, boxes=Boxes.of(sample.boxes, names)) for sample in self.samples]
        return replace(self, names=tuple(names), samples=samples)


def merge(datasets: Sequence[Dataset]) -> Dataset:
    """Classes merge by name. A picture that two of the datasets reach is used once, as the last has it."""
    names = tuple(dict.fromkeys(name for dataset in datasets for name in dataset.names))
    samples = {sample.path: sample for dataset in datasets for sample in dataset.with_names(names).samples}
    return Dataset(
        names,
        list(samples.values()),
        [origin for dataset in datasets for origin in dataset.origins],
        [finding for dataset in datasets for finding in dataset.findings],
        [line for dataset in datasets for line in dataset.encodings],
    )

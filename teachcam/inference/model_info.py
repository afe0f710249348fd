"""What a model file says about itself. docs/developers/models.md describes the format."""

import ast
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from teachcam.pictures.letterbox import INPUT_SIZE, STRIDE

FORMAT_VERSION = 3
METADATA_KEY = "teachcam"
STOCK_THRESHOLD = 0.25
MAX_INPUT_SIZE = 4096
MAX_PROPOSALS = 2000

_PACKAGE = Path(__file__).parents[1]
# A checkout keeps the weights beside the package, and a wheel inside it.
BUNDLED_FOLDER = _PACKAGE / "weights" if (_PACKAGE / "weights").is_dir() else _PACKAGE.parent / "weights"
BUNDLED_MODEL = BUNDLED_FOLDER / "cubes.onnx"


@dataclass(frozen=True)
class ModelInfo:
    names: tuple[str, ...]
    size: int = INPUT_SIZE
    stride: int = STRIDE
    threshold: float = STOCK_THRESHOLD
    scores: dict[str, float] = field(default_factory=dict)
    trained_on: frozenset[str] = frozenset()  # digests of the pictures that it and its bases trained on
    output_as_rows: bool = False
    arch: str | None = None  # a classic family's `--arch`. Running the model does not depend on it.
    proposals: int = 0  # the most boxes from selective search that it takes, as a second input

    def __post_init__(self) -> None:
        if not (self.names and 0 < self.stride <= self.size <= MAX_INPUT_SIZE and 0 <= self.threshold <= 1):
            raise ValueError("its class names, input size or threshold are out of range")
        if not 0 <= self.proposals <= MAX_PROPOSALS:
            raise ValueError(f"it asks for {self.proposals} proposals, and the limit is {MAX_PROPOSALS}")

    def to_metadata(self) -> dict[str, str]:
        """Ultralytics' keys, so that its tools open our models, and one key of our own."""
        ours = {
            "format_version": FORMAT_VERSION,
            "threshold": self.threshold,
            "scores": self.scores,
            "trained_on": sorted(self.trained_on),
            "arch": self.arch,
            "proposals": self.proposals,
        }
        return {
            "task": "detect",
            "names": repr(dict(enumerate(self.names))),
            "imgsz": repr([self.size, self.size]),
            "stride": str(self.stride),
            "batch": "1",
            "end2end": str(self.output_as_rows),
            "args": repr({"dynamic": True}),
            METADATA_KEY: json.dumps(ours),
        }

    @classmethod
    def from_metadata(cls, metadata: dict[str, str]) -> "ModelInfo":
        """Raises ValueError, with the cause, for metadata that is not a detector's."""
        if metadata.get("task", "detect") != "detect":
            raise ValueError(f"it is a {metadata['task']} model, and teachcam runs detection models")
        if "names" not in metadata:
            raise ValueError("it holds no class names; export it with teachcam or Ultralytics")
        try:
            names = ast.literal_eval(metadata["names"])
            ours: dict[str, Any] = json.loads(metadata.get(METADATA_KEY, "{}"))
            if ours.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
                raise ValueError("it was saved by a newer teachcam; upgrade to open it")
            return cls(
                names=tuple(str(names[index]) for index in range(len(names))),
                size=max(ast.literal_eval(metadata.get("imgsz", f"[{INPUT_SIZE}]"))),
                stride=int(metadata.get("stride", STRIDE)),
                threshold=float(ours.get("threshold", STOCK_THRESHOLD)),
                scores=dict(ours.get("scores", {})),
                trained_on=frozenset(ours.get("trained_on", ())),
                output_as_rows=metadata.get("end2end") == "True"
                or bool(ast.literal_eval(metadata.get("args", "{}")).get("nms")),
                arch=ours.get("arch") and str(ours["arch"]),
                proposals=int(ours.get("proposals", 0)),
            )
        except (SyntaxError, TypeError, KeyError, AttributeError, RecursionError, MemoryError):
            raise ValueError("its metadata is damaged") from None


def model_path(text: str) -> Path:
    return BUNDLED_MODEL if text == "bundled" else Path(text)

"""A frozen backbone's output for each picture, kept in the run's folder for `--resume`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from teachcam.runs.folder import FEATURE_FILES
from teachcam.synthesis.views import LabelledFiles
from teachcam.system.files import replacing
from teachcam.system.progress import progress_bar

SAVE_EVERY = 250  # pictures: a minute or two on a CPU


class Row(NamedTuple):
    position: int  # in the files
    size: tuple[int, int]
    features: torch.Tensor


class FeatureStore:
    def __init__(self, folder: Path, compute: Callable[[np.ndarray], torch.Tensor]) -> None:
        self._folder, self._compute = folder, compute

    @torch.no_grad()
    def fill(self, part: str, files: LabelledFiles, order: Sequence[int], must_stop: Callable[[], bool]) -> list[Row]:
        """Rows for the pictures in `order`: fewer if it must stop, but at least one."""
        chunks = sorted(self._folder.glob(FEATURE_FILES.format(part=part, start="*")))
        rows = [Row(*row) for path in chunks for row in torch.load(path, weights_only=True)]
        saved = len(rows)
        for position in progress_bar(order[saved:], len(order) - saved, f"Features of {part}"):
            if rows and must_stop():
                break
            picture = files[position][0]
            rows.append(Row(position, (picture.shape[1], picture.shape[0]), self._compute(picture).half().cpu()))
            if len(rows) - saved == SAVE_EVERY:
                saved = self._save(part, rows, saved)
        self._save(part, rows, saved)
        return rows

    def _save(self, part: str, rows: list[Row], start: int) -> int:
        if start < len(rows):
            path = self._folder / FEATURE_FILES.format(part=part, start=f"{start:09}")
            with replacing(path) as scratch, scratch.open("wb") as file:
                torch.save([tuple(row) for row in rows[start:]], file)
        return len(rows)

"""What the base learns from: photographs with a box on every thing, sprites, and a description of each thing."""

import itertools
import pickle
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from tqdm import tqdm

from teachcam.boxes import Boxes, pairwise_iou
from teachcam.dataset import Sample, read_dataset
from teachcam.pictures import files_under, read_picture
from teachcam.synthesis.backdrops import is_held_out
from teachcam.synthesis.outlines import crop_edges
from teachcam.synthesis.sprites import paste, posed, read_sprite
from teachcam.synthesis.views import LabelledFiles, any_of
from teachcam.system.files import write_atomically
from teachcam.system.processes import training_cores
from train.recipes.general import teachers
from train.recipes.general.drawn_things import draw_thing

T = TypeVar("T")

NAMES = ("thing",)
UNDESCRIBED = -1
DRAWN_THINGS = 3000
INDOORS = {"bottle", "chair", "diningtable", "pottedplant", "sofa", "tvmonitor"}  # where the unlabelled things are
NEVER_HELD = {"person", "diningtable", "dining table", "sofa", "couch", "bed"}
OUTDOORS_CUT_ONE_IN = 5
SMALLEST_SPRITE, SMALLEST_DESCRIBED = 30, 24  # pixels along the longer side
DESCRIPTION_LENGTH = 256
CROPS_AT_ONCE = 32


@dataclass(frozen=True)
class Material:
    """A thing's number is its row in `descriptions`. A sprite's is its index, and a box's is its track id."""

    photos: LabelledFiles
    digests: frozenset[str]
    sprites: list[np.ndarray]
    descriptions: torch.Tensor  # of unit length


def is_kept_out(sample: Sample) -> bool:
    """Half of the cats too, for testing a class that also occurs in the backdrops."""
    return is_held_out(sample.path) or ("cat" in sample.boxes.labels and int(sample.facts.digest, 16) % 2 == 0)


def prepare_material(data: Path, out: Path) -> Material:
    """Each step's result is kept in `out`, so that a killed command does not repeat it."""
    samples = [sample for sample in read_dataset(data / "everyday").samples if not is_kept_out(sample)]
    boxes = _kept(out / "boxes.pickle", lambda: _all_things(samples))
    sprites = [read_sprite(path, 192) for path in files_under(data / "cut-outs")]
    sprites += _kept(out / "cut.pickle", lambda: _cut_out(samples, boxes))
    sprites += _kept(out / "drawn.pickle", lambda: _drawn(samples))
    numbers = itertools.count(len(sprites))
    photos = LabelledFiles([sample.path for sample in samples], [_numbered(its, numbers) for its in boxes], 2 << 30)
    descriptions = _kept(out / "descriptions.pickle", lambda: _descriptions(sprites, photos))
    return Material(photos, frozenset(sample.facts.digest for sample in samples), sprites, _condensed(descriptions))


def _kept(path: Path, make: Callable[[], T]) -> T:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


def _for_each(items: Sequence[Any], work: Callable[[Any], T], doing: str) -> list[T]:
    torch.set_num_threads(1)  # a core each is faster than sharing
    try:
        with ThreadPoolExecutor(training_cores()) as pool:
            return list(tqdm(pool.map(work, items), doing, len(items), mininterval=5))
    finally:
        torch.set_num_threads(training_cores())


def _all_things(samples: Sequence[Sample]) -> list[Boxes]:
    find = teachers.Finder()

    def in_photo(sample: Sample) -> Boxes:
        xyxy, kinds = sample.boxes.xyxy, sample.boxes.labels
        if INDOORS & set(kinds):
            found, found_kinds = find(read_picture(sample.path))
            is_new = pairwise_iou(found, xyxy).max(axis=1) < 0.45
            xyxy, kinds = np.vstack([xyxy, found[is_new]]), [*kinds, *itertools.compress(found_kinds, is_new)]
        return Boxes(xyxy.astype(np.float32), np.arange(len(xyxy)), np.ones(len(xyxy), np.float32), tuple(kinds))

    return _for_each(samples, in_photo, "Boxing unlabelled things")


def _cut_out(samples: Sequence[Sample], boxes: Sequence[Boxes]) -> list[np.ndarray]:
    cut = teachers.Cutter()

    def from_photo(index: int) -> list[np.ndarray]:
        sample, things = samples[index], boxes[index]
        size = sample.facts.width, sample.facts.height
        is_whole = ((things.xyxy[:, :2] > 2) & (things.xyxy[:, 2:] < np.subtract(size, 2))).all(axis=1)
        is_held = np.array([label not in NEVER_HELD for label in things.labels], bool)
        wanted = things.xyxy[is_whole & is_held & (things.sizes.max(axis=1) >= SMALLEST_SPRITE)]
        is_due = bool(INDOORS & set(sample.boxes.labels)) or index % OUTDOORS_CUT_ONE_IN == 0
        return cut(read_picture(sample.path), wanted) if is_due and len(wanted) else []

    sprites = itertools.chain(*_for_each(range(len(samples)), from_photo, "Cutting things out"))
    return [sprite for sprite in sprites if min(sprite.shape[:2]) >= 8]


def _drawn(samples: Sequence[Sample]) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [draw_thing(read_picture(any_of(samples, rng).path), rng) for _ in range(DRAWN_THINGS)]


def _numbered(boxes: Boxes, numbers: "itertools.count[int]") -> Boxes:
    ids = [next(numbers) if side >= SMALLEST_DESCRIBED else UNDESCRIBED for side in boxes.sizes.max(axis=1)]
    return Boxes(boxes.xyxy, np.zeros(len(boxes), np.int64), boxes.scores, NAMES, np.array(ids, np.int64))


def _descriptions(sprites: Sequence[np.ndarray], photos: LabelledFiles) -> torch.Tensor:
    describe, rng = teachers.Describer(), np.random.default_rng(0)

    def described(crops: list[np.ndarray]) -> torch.Tensor:
        batches = [crops[start : start + CROPS_AT_ONCE] for start in range(0, len(crops), CROPS_AT_ONCE)]
        return torch.cat(_for_each(batches, describe, "Describing things"))

    # The mean of two poses on two grounds says less about either.
    upright = described([_on_grey(sprite, 170) for sprite in sprites])
    turned = described([_on_grey(posed(sprite, 128, rng.uniform(30, 330), 0.3, rng), 80) for sprite in sprites])
    crops = []
    for picture, boxes in photos:
        for box in boxes.xyxy[boxes.track_ids != UNDESCRIBED]:
            left, top, right, bottom = crop_edges(picture, box + np.array([-2, -2, 2, 2]))
            crops.append(picture[top:bottom, left:right])
    return torch.cat([(upright + turned) / 2, described(crops)])


def _on_grey(sprite: np.ndarray, level: int) -> np.ndarray:
    height, width = sprite.shape[:2]
    picture = np.full((height + 2 * (height // 14), width + 2 * (width // 14), 3), level, np.uint8)
    paste(picture, sprite, width // 14, height // 14)
    return picture


def _condensed(descriptions: torch.Tensor) -> torch.Tensor:
    """Their main directions, half whitened, so that the few broadest differences do not drown the rest."""
    centred = descriptions - descriptions.mean(dim=0)
    torch.manual_seed(0)
    _, spreads, directions = torch.pca_lowrank(centred, min(DESCRIPTION_LENGTH, len(centred) - 1), center=False)
    return torch.nn.functional.normalize(centred @ directions / spreads.sqrt(), dim=1)

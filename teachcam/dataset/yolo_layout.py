"""Writing a split dataset in YOLO's layout."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import yaml

from teachcam.boxes import Boxes
from teachcam.dataset.formats import yolo
from teachcam.dataset.reading.pairing import fold
from teachcam.dataset.samples import Sample
from teachcam.dataset.split import Split
from teachcam.pictures import encode_jpeg, read_shrunk
from teachcam.system.processes import usable_cores
from teachcam.system.progress import progress_bar

_SUFFIXES_YOLO_READS = (".jpg", ".jpeg", ".png", ".bmp", ".webp")
Staged = tuple[Path, Boxes]


def stage(split: Split, names: Sequence[str], out: Path, longest_side: int | None = None) -> dict[str, list[Staged]]:
    """Returns each part's copies, with their boxes at the copy's size."""
    staged = {}
    # Ultralytics insists on these two. Left empty, one fails there, which is better than a score on training pictures.
    parts = {part: samples for part, samples in split.parts.items() if samples or part in ("train", "val")}
    with ThreadPoolExecutor(usable_cores()) as pool:
        for part, samples in parts.items():
            for kind in ("images", "labels"):
                (out / kind / part).mkdir(parents=True, exist_ok=True)
            copies = pool.map(partial(_copy, out, part, longest_side), samples, _unique_stems(samples))
            staged[part] = list(progress_bar(copies, len(samples), f"Writing {part}"))
    # With no `path`, Ultralytics looks beside this file, so the folder can be moved.
    config = {part: f"images/{part}" for part in staged} | {"names": dict(enumerate(names))}
    (out / "data.yaml").write_text(yaml.safe_dump(config, allow_unicode=True), encoding="utf-8")
    return staged


def _unique_stems(samples: Sequence[Sample]) -> list[str]:
    """A picture keeps its name unless another has it too."""
    taken: set[str] = set()
    stems = []
    for index, sample in enumerate(samples):
        stem = sample.path.stem
        if fold(stem) in taken:
            stem = f"{sample.path.parent.name[:40]}-{stem[:150]}"
        while fold(stem) in taken:
            stem = f"{stem}-{index}"
        taken.add(fold(stem))
        stems.append(stem)
    return stems


def _copy(out: Path, part: str, longest_side: int | None, sample: Sample, stem: str) -> Staged:
    facts, suffix = sample.facts, sample.path.suffix.lower()
    label = yolo.to_text(sample.boxes, facts.width, facts.height)
    (out / "labels" / part / f"{stem}.txt").write_text(label, encoding="ascii")
    side = max(facts.width, facts.height)
    is_plain = facts.orientation == 1 and suffix in _SUFFIXES_YOLO_READS and not facts.note
    if is_plain and side <= (longest_side or side):
        return shutil.copyfile(sample.path, out / "images" / part / f"{stem}{suffix}"), sample.boxes
    picture = read_shrunk(sample.path, longest_side or side)
    path = out / "images" / part / f"{stem}.jpg"
    path.write_bytes(encode_jpeg(picture))
    return path, sample.boxes.scaled(picture.shape[1] / facts.width, picture.shape[0] / facts.height)

"""A small rendered dataset in LabelImg's layout, for trying the trainer."""

from pathlib import Path

import numpy as np

from teachcam.dataset.formats import voc
from teachcam.pictures import encode_jpeg
from teachcam.synthesis.cube.scenes import random_scene

WIDTH, HEIGHT = 512, 384


def write_sample(folder: Path, pictures: int = 80, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)
    for kind in ("images", "annotations"):
        (folder / kind).mkdir(parents=True, exist_ok=True)
    for index in range(pictures):
        picture, boxes = random_scene(rng, WIDTH, HEIGHT, cubes=0 if index % 10 == 9 else 1 + (index % 4 == 3))
        path = folder / "images" / f"cube-{index:03}.jpg"
        path.write_bytes(encode_jpeg(picture))
        (folder / "annotations" / f"{path.stem}.xml").write_bytes(voc.to_xml(path, (WIDTH, HEIGHT), list(boxes)))

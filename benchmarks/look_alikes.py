"""Writes a set for `benchmarks.training` whose classes look alike: rendered cubes of four orders, in real rooms."""

import argparse
from pathlib import Path

import cv2
import numpy as np

from teachcam.boxes import Box
from teachcam.dataset.formats import voc
from teachcam.pictures import encode_jpeg, files_under, read_picture
from teachcam.synthesis.cube.faces import random_faces
from teachcam.synthesis.cube.render import random_pose, render_cube
from teachcam.synthesis.sprites import paste
from teachcam.system.files import require_unused

WIDTH, HEIGHT = 640, 480
ORDERS = (2, 3, 4, 5)


def add_cubes(picture, rng):
    for column in range(2):
        order = int(rng.choice(ORDERS))
        sprite = render_cube(random_faces(rng, order), random_pose(rng), int(rng.uniform(60, 150)))
        left = column * WIDTH // 2 + int(rng.integers(WIDTH // 2 - sprite.shape[1]))
        yield Box(f"{order}x{order}", paste(picture, sprite, left, int(rng.integers(HEIGHT - sprite.shape[0]))))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rooms", type=Path, help="a folder of photos; the last quarter is held out")
    parser.add_argument("out", type=Path, help="a new folder called look-alikes")
    arguments = parser.parse_args()
    require_unused(arguments.out)
    rng, rooms = np.random.default_rng(0), files_under(arguments.rooms)
    for index, room in enumerate(rooms):
        path = arguments.out / ("train" if index < 0.75 * len(rooms) else "test") / f"{room.stem}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        picture = cv2.resize(read_picture(room), (WIDTH, HEIGHT))
        path.with_suffix(".xml").write_bytes(voc.to_xml(path, (WIDTH, HEIGHT), list(add_cubes(picture, rng))))
        path.write_bytes(encode_jpeg(picture))


if __name__ == "__main__":
    main()

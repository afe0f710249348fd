"""A model that is taught ten drawn toys, and ten seconds of 720p video in which they keep moving."""

import numpy as np

from teachcam.synthesis.cube.scenes import random_room
from teachcam.teaching.publishing import save_model
from tests import toys
from tests.support import write_video

FRAMES = 300


def taught_model(folder):
    save_model(toys.taught(toys.ten_toys()), path := folder / "toys.onnx")
    return path


def filmed(folder, count):
    room, sprites = random_room(np.random.default_rng(1), 1280, 720), dict(list(toys.ten_toys().items())[:count])
    write_video(path := folder / f"{count} toys.mp4", list(toys.circling(room, sprites, FRAMES)))
    return path

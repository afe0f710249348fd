"""Reading Darknet's weights for tiny YOLOv2.

After a header they are bare floats, layer after layer. Only their number tells which layers those are.
"""

import itertools
import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from teachcam.errors import UserError

BACKBONE_WIDTHS = (3, 16, 32, 64, 128, 256, 512, 1024)  # the picture's, and the first seven convolutions'
COCO_WIDTH, VOC_WIDTH = 512, 1024  # of the eighth
PRIORS = 5
MAX_CLASSES = 1000  # with many more, the two widths could give files of one size
VERSION = struct.Struct("<3i")
FLOAT = np.dtype("<f4")


class Layer(NamedTuple):
    """A 3×3 convolution and its batch normalisation, in the file's order."""

    biases: np.ndarray
    scales: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    kernels: np.ndarray


def read_layers(path: Path) -> list[Layer]:
    """The first seven or eight convolutions. The ninth belongs to other classes and priors, which no file names."""
    if not path.is_file():
        raise UserError(f"{path}: no such file. For yolov2-tiny, --base takes the path of Darknet's weights.")
    header, size = _header_size(path), path.stat().st_size
    if not (widths := _widths_in((size - header) / FLOAT.itemsize)):
        raise UserError(
            f"{path}: {size:,} bytes is not the size of any tiny YOLOv2, so it is cut off or holds another network. "
            "--base takes files such as yolov2-tiny.weights, yolov2-tiny-voc.weights and yolov2-tiny.conv.13."
        )
    floats, layers = np.fromfile(path, FLOAT, offset=header), []
    for inputs, outputs in itertools.pairwise(widths):
        vectors, kernels, floats = np.split(floats, [4 * outputs, _floats_in((inputs, outputs))])
        layers.append(Layer._make([*vectors.reshape(4, outputs), kernels.reshape(outputs, inputs, 3, 3)]))
    for number, layer in enumerate(layers, 1):
        if (layer.variances < 0).any() or not all(np.isfinite(values).all() for values in layer):
            raise UserError(f"{path}: damaged, or from a run that diverged: convolution {number} has impossible values")
    return layers


def _header_size(path: Path) -> int:
    """It ends with the count of pictures seen, which grew from four bytes to eight in version 0.2."""
    with path.open("rb") as file:
        start = file.read(VERSION.size)
    if len(start) < VERSION.size or not all(0 <= number < 1000 for number in VERSION.unpack(start)):
        raise UserError(f"{path}: not a file of Darknet's weights, which is what yolov2-tiny takes as its --base")
    return VERSION.size + (8 if VERSION.unpack(start) >= (0, 2) else 4)


def _widths_in(floats: float) -> tuple[int, ...] | None:
    if floats == _floats_in(BACKBONE_WIDTHS):
        return BACKBONE_WIDTHS
    for width in (COCO_WIDTH, VOC_WIDTH):
        last_layer = floats - _floats_in(widths := (*BACKBONE_WIDTHS, width))
        classes = last_layer / (PRIORS * (width + 1)) - 5
        if last_layer == 0 or (classes.is_integer() and 1 <= classes <= MAX_CLASSES):
            return widths
    return None


def _floats_in(widths: tuple[int, ...]) -> int:
    return sum(outputs * (4 + 9 * inputs) for inputs, outputs in itertools.pairwise(widths))

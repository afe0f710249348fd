"""Pieces of command lines that several commands share."""

import argparse
import math
from pathlib import Path

from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.system.quoting import shell_line as shell_line


def fraction(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and 1")
    return float(text)


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not above 0")
    return float(text)


def count(text: str) -> int:
    positive(text)
    return int(text)


def model_path(text: str) -> Path:
    return BUNDLED_MODEL if text == "bundled" else Path(text)


def add_detector_options(parser: argparse.ArgumentParser, remembers: bool = False) -> None:
    default = "default: as last time, or else" if remembers else "default:"
    models = f"an .onnx or .pt file, or bundled ({default} bundled, which finds Rubik's cubes)"
    parser.add_argument("--model", metavar="M", type=model_path, help=models)
    parser.add_argument("--conf", metavar="C", type=fraction, help=f"confidence threshold ({default} the model's own)")
    parser.add_argument("--iou", metavar="I", type=fraction, help="overlap above which a weaker box is dropped")

"""Pieces of command lines that several commands share."""

import argparse
import math
from pathlib import Path

from teachcam.inference.model_info import BUNDLED_MODEL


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

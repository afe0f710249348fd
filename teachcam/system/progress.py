"""Showing how far a long loop has got: the commands draw a bar, and the window passes in its own."""

from collections.abc import Callable, Iterable
from typing import Any

from tqdm import tqdm

ShowProgress = Callable[[Iterable[Any], int, str], Iterable[Any]]  # items, their number and a title


def progress_bar(items: Iterable[Any], total: int, title: str) -> Iterable[Any]:
    return tqdm(items, title, total, leave=False, delay=1, mininterval=0.5, unit="", disable=None)  # not into a pipe

"""What several commands share: the types of their arguments, and asking in a terminal."""

import argparse
import math
import sys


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


def agrees_to(question: str) -> bool | None:
    """None if there is nobody to answer."""
    if not (sys.stdin and sys.stdin.isatty()):
        return None
    print(f"{question} [y/n] ", end="", file=sys.stderr, flush=True)  # standard output may be a pipe
    try:
        return input().strip().lower() in ("y", "yes")
    except EOFError:
        print(file=sys.stderr)
        return None

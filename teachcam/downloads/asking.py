"""Asking in a terminal before a download."""

import sys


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

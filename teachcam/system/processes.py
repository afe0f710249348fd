"""The cores that this process may use, and starting another of our commands."""

import os
import sys


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def module_command(module: str, *arguments: object) -> list[str]:
    """-P keeps a user's own app.py or train.py in the working folder from shadowing ours."""
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]

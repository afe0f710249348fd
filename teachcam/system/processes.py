"""The cores that this process may use, and starting another of our commands."""

import os
import sys

import psutil

MAX_TRAINING_CORES = 8


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def training_cores() -> int:
    """Physical cores, as two threads on one only slow each other, and no more than small batches can keep busy."""
    wanted = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()  # OpenMP allows one for each level
    if wanted.isdecimal() and int(wanted):
        return int(wanted)
    return min(usable_cores(), psutil.cpu_count(logical=False) or usable_cores(), MAX_TRAINING_CORES)


def module_command(module: str, *arguments: object) -> list[str]:
    """-P keeps a user's own app.py or train.py in the working folder from shadowing ours."""
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]

"""Trying a GPU or another accelerator against the CPU. Many are slower for so small a network, and some are wrong."""

import logging
from collections.abc import Callable
from time import perf_counter

import cv2
import numpy as np

from teachcam.system.failures import describe

# Named one by one, because the list of available providers also has one that calls a cloud service.
ACCELERATED_PROVIDERS = (
    "CUDAExecutionProvider",
    "ROCMExecutionProvider",
    "DmlExecutionProvider",
    "OpenVINOExecutionProvider",
    "CoreMLExecutionProvider",
)
MAX_TIME_SHARE = 0.85  # of the CPU's time; a smaller gain may be chance
QUICK_TIME_SHARE = 0.6  # what a model's quick form takes of the time of its floats
_TIMED_RUNS = 3
_COMPARED = 10  # best candidates
_TOLERANCES = np.array([1, 1, 1, 1, 0.01])  # pixels, and score

Run = Callable[[np.ndarray], np.ndarray]


def report_failure(provider: str, error: Exception) -> None:
    name, reason = provider.removesuffix("ExecutionProvider"), describe(error).splitlines()[0][:200]
    logging.getLogger("teachcam").warning("%s failed, so the model runs without it (%s)", name, reason)


def beats(cpu: Run, other: Run, sizes: list[tuple[int, int]], as_rows: bool, has_quick_form: bool) -> bool:
    """Whether `other` gives the CPU's answers at each input size, and sooner. The first runs also warm both up."""
    probes = [_probe(size) for size in sizes]
    if not all(_agree(_candidates(cpu(probe), as_rows), _candidates(other(probe), as_rows)) for probe in probes):
        return False
    share = MAX_TIME_SHARE * (QUICK_TIME_SHARE if has_quick_form else 1)
    return _seconds(other, probes[-1]) < share * _seconds(cpu, probes[-1])


def _probe(size: tuple[int, int]) -> np.ndarray:
    """Hard-edged patches of colour, which stir a network as a blank picture does not."""
    patches = np.random.default_rng(0).random((12, 12, 3), np.float32)
    return cv2.resize(patches, size, interpolation=cv2.INTER_NEAREST).transpose(2, 0, 1)[None].copy()


def _candidates(output: np.ndarray, as_rows: bool) -> np.ndarray:
    """A box and its score in each row, best first."""
    rows = output[:, :5] if as_rows else np.vstack([output[:4], output[4:].max(axis=0)]).T
    return rows[np.argsort(-rows[:, 4])]


def _agree(expected: np.ndarray, actual: np.ndarray) -> bool:
    """Near ties come in any order, so the best of each need only have a twin in the other."""

    def have_twins(some: np.ndarray, others: np.ndarray) -> bool:
        return bool((np.abs(some[:_COMPARED, None] - others) <= _TOLERANCES).all(axis=2).any(axis=1).all())

    return bool(np.isfinite(actual).all()) and have_twins(expected, actual) and have_twins(actual, expected)


def _seconds(run: Run, probe: np.ndarray) -> float:
    times = []
    for _ in range(_TIMED_RUNS):
        start = perf_counter()
        run(probe)
        times.append(perf_counter() - start)
    return min(times)

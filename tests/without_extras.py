"""A pytest plug-in. Where the trainer is not installed, it skips whatever turns out to need an extra."""

import re
import sys
import traceback
from importlib.util import find_spec
from pathlib import Path

import pytest

from teachcam.system.extras import install_advice

HAS_TRAINER = find_spec("torch") is not None
ROOT = Path(__file__).parents[1]


def missing_module(error):
    """Imports by the app and the library are not excused: they must work with no extra."""
    if isinstance(error, ModuleNotFoundError):
        importer = Path(traceback.extract_tb(error.__traceback__)[-1].filename)
        if not importer.is_relative_to(ROOT / "app") and not importer.is_relative_to(ROOT / "teachcam"):
            return f"needs {error.name}"
    return error and missing_module(error.__cause__)


def excuse(report, error, path):
    if report.failed and not HAS_TRAINER:
        advice = re.search(r'needs the "\w+" extra', f"{error} {report.capstderr}")
        if reason := missing_module(error) or (advice and advice[0]):
            report.outcome, report.longrepr = "skipped", (str(path), 0, reason)
    return report


@pytest.fixture(autouse=True)
def refusals_reach_stderr(monkeypatch):
    """The window only shows them, where `excuse` would not see them."""

    def advise(extra):
        print(f'This needs the "{extra}" extra.', file=sys.stderr)
        return install_advice(extra)

    if not HAS_TRAINER:
        monkeypatch.setattr("teachcam.errors.install_advice", advise)


def pytest_ignore_collect(collection_path):
    return True if not HAS_TRAINER and collection_path == ROOT / "tests" / "train" else None


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    return excuse(report, report.call.excinfo.value, collector.path) if report.failed else report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    return excuse(report, call.excinfo.value, item.path) if call.excinfo else report

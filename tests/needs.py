"""A pytest plug-in. A test is skipped only for a need that it declares and that is absent; any other skip fails.

A test declares one with `@pytest.mark.needs("train")`, and a fixture with `require("data")`.
"""

import ctypes
import functools
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import pytest

TRAINER_TESTS = Path(__file__).with_name("train")  # all need "train", even to be imported


def installed(*modules):
    return lambda: all(map(find_spec, modules))


def folder_in(variable):
    return lambda: bool(os.environ.get(variable)) and Path(os.environ[variable]).is_dir()


def has_mosquitto():
    from tests import mosquitto

    return bool(mosquitto.PROGRAM)


def makes_links():
    """Windows does only in developer mode, and Wine 8 only says that it does."""
    with tempfile.TemporaryDirectory() as folder, suppress(OSError):
        Path(folder, "link").symlink_to("target")
        return Path(folder, "link").is_symlink()
    return False


def is_not_wine():
    return not (sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version"))


# What each is, and how to tell that it is here.
NEEDS = {
    "train": ("the train extra", installed("torch", "ultralytics")),
    "ncnn": ("the ncnn extra", installed("ncnn", "pnnx")),
    "openvino": ("the openvino extra", installed("openvino")),
    "labelimg": ("the labelimg extra", installed("labelImg", "PyQt5")),
    "pycocotools": ("pycocotools, of the dev extra", installed("pycocotools")),
    "data": ("real data in TEACHCAM_DATA", folder_in("TEACHCAM_DATA")),
    "mosquitto": ("Mosquitto", has_mosquitto),
    "gcc": ("gcc", lambda: bool(shutil.which("gcc"))),
    "linux": ("Linux", lambda: sys.platform == "linux"),
    "posix": ("a system other than Windows", lambda: sys.platform != "win32"),
    "symlinks": ("symbolic links", makes_links),
    "certificates": ("a system that checks certificates, as Wine does not", is_not_wine),
    "fonts": ("fonts for other scripts, such as Noto's", None),  # its test knows which letters
}
_NEED_BY_REASON = {f"Skipped: needs {what}": name for name, (what, _) in NEEDS.items()}


@functools.cache
def is_present(name):
    return NEEDS[name][1]()


def lacking(name):
    __tracebackhide__ = True
    pytest.skip(f"needs {NEEDS[name][0]}")


def require(*names):
    __tracebackhide__ = True
    for name in [name for name in names if not is_present(name)]:
        lacking(name)


def need_names(text):
    names = {name for name in text.split(",") if name}
    if unknown := names - set(NEEDS):
        raise pytest.UsageError(f"--may-lack: {', '.join(sorted(unknown))} is not among {', '.join(NEEDS)}")
    return names


def pytest_addoption(parser):
    only = "fail a test that lacks any need but these, which are separated by commas and may be none"
    parser.addoption("--may-lack", metavar="NEEDS", type=need_names, default=set(NEEDS), help=only)


def pytest_configure(config):
    config.addinivalue_line("markers", f"needs(*names): skipped without any of those; from {', '.join(NEEDS)}")


class UnimportableModule(pytest.File):
    def collect(self):
        lacking("train")


def pytest_pycollect_makemodule(module_path, parent):
    if module_path.is_relative_to(TRAINER_TESTS) and not is_present("train"):
        return UnimportableModule.from_parent(parent, path=module_path)
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    require(*(name for mark in item.iter_markers("needs") for name in mark.args))


def judged(report, config):
    if report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if (need := _NEED_BY_REASON.get(reason)) not in config.getoption("may_lack"):
            why = f'"{need}" is not in --may-lack' if need else "that is no need of tests/needs.py"
            report.outcome, report.longrepr = "failed", f"{reason}, but {why}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report(collector):
    return judged((yield), collector.config)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return judged((yield), item.config)

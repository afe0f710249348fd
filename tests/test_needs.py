"""The plug-in that decides which tests may be skipped."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import put

SAMPLE = """
import pytest
from tests.needs import NEEDS, installed, require

NEEDS["pytest"] = "pytest", installed("pytest")

@pytest.fixture(scope="session")
def data(): require("data")
def test_fixture(data): pass
@pytest.mark.needs("data")
def test_absent(): assert False
@pytest.mark.needs("pytest")
def test_present(): pass
@pytest.mark.needs("data", "tarin")
def test_misspelt(): pass
def test_undeclared(): import no_such_module
@pytest.mark.skipif(True, reason="slow")
def test_skipif(): pass
"""


@pytest.mark.parametrize(("options", "absent"), [([], "SKIPPED"), (["--may-lack=train,gcc"], "ERROR")])
def test_only_a_declared_need_that_may_be_absent_skips(options, absent):
    put(Path("test_sample.py"), SAMPLE)
    put(Path("test_whole.py"), "import pytest; pytest.importorskip('no_such_module')")
    env = os.environ | {"TEACHCAM_DATA": "", "PYTHONPATH": str(Path(__file__).parents[1])}
    command = [sys.executable, "-m", "pytest", "-p", "tests.needs", "--disable-plugin-autoload", *options]
    done = subprocess.run([*command, "-v", "--continue-on-collection-errors"], env=env, capture_output=True, text=True)
    assert dict(re.findall(r"^test_sample.py::test_(\w+) (\w+)", done.stdout, re.MULTILINE)) == {
        "fixture": absent,
        "absent": absent,
        "present": "PASSED",
        "misspelt": "ERROR",
        "undeclared": "FAILED",
        "skipif": "ERROR",
    }
    assert done.returncode == 1 and "ERROR test_whole.py" in done.stdout

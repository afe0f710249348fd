"""Fixtures that give the real segmenter. A test module gets them with `pytest_plugins = ["tests.segmenter"]`."""

import os
import shutil
from pathlib import Path

import pytest

from teachcam.downloads.extras import SEGMENTER


@pytest.fixture(scope="session")
def segmenter_folder():
    folder = os.environ.get("TEACHCAM_SEGMENTER")
    if not (folder and Path(folder).is_dir()):
        pytest.skip("TEACHCAM_SEGMENTER is not set")
    return Path(folder).resolve()


@pytest.fixture
def segmenter(segmenter_folder, home):
    """Puts it in this test's cache folder, as `teachcam fetch segmenter` would."""
    folder = shutil.copytree(segmenter_folder, SEGMENTER.folder)
    yield folder
    shutil.rmtree(folder, ignore_errors=True)

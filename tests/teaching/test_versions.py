from pathlib import Path

import pytest

from teachcam import Detector
from teachcam.runs.folder import Run
from teachcam.runs.results import Standing
from teachcam.teaching import versions
from tests.support import metrics_of
from tests.teaching.cube_versions import Version, cube_dataset


@pytest.fixture
def workspace():
    return cube_dataset()


def test_a_worse_model_is_kept_but_not_built_on_until_the_user_chooses_it(workspace):
    good = Version(workspace).finished()
    worse = (fitting := Version(workspace, is_blind=True)).finished()
    assert good.results().comparison is None and metrics_of(worse)["comparison"]["standing"] == "worse"
    assert 'Worse than "cubes"' in fitting.said and "Worse than" in worse.report.read_text("utf-8")
    assert versions.finished_runs(workspace.runs_folder) == [worse, good]
    assert versions.newest_base(workspace) == good.checkpoint

    assert Version(workspace, is_blind=True).finished().results().comparison.earlier == '"cubes"'
    versions.make_current(worse)
    assert versions.newest_base(workspace) == worse.checkpoint
    better = Version(workspace).finished()
    assert (
        better.results().comparison.standing is Standing.BETTER and versions.newest_base(workspace) == better.checkpoint
    )


def test_an_equal_model_takes_over_and_one_can_go_back(workspace):
    first, second = (Version(workspace).finished() for _ in range(2))
    assert second.results().comparison.standing is Standing.UNCLEAR
    assert versions.newest_base(workspace) == second.checkpoint
    versions.make_current(first)
    assert versions.newest_base(workspace) == first.checkpoint
    versions.make_current(second)
    assert versions.newest_base(workspace) == second.checkpoint
    versions.delete(second)
    assert versions.newest_base(workspace) == first.checkpoint


def test_a_first_model_is_compared_with_its_base_and_again_once_it_is_resumed(workspace):
    run = Version(workspace, is_blind=True, base=Detector()).finished()
    assert run.results().comparison.headline.startswith("Worse than its base")
    assert versions.newest_base(workspace) is None
    assert Version(workspace, base=Detector(), run=run).finished().checkpoint == versions.newest_base(workspace)


def test_a_damaged_earlier_model_does_not_fail_the_run(workspace):
    Version(workspace).finished().model.write_bytes(b"damaged")
    run = (fitting := Version(workspace)).finished()
    assert "could not be compared" in fitting.said and versions.newest_base(workspace) == run.checkpoint


def test_runs_outside_the_dataset_are_no_versions_of_each_other(workspace):
    for name in "ab":
        (run := Run(Path("runs", name))).folder.mkdir(parents=True)
        assert Version(workspace, is_blind=name == "b", run=run).finished().results().comparison is None

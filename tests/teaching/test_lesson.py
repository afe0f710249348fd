"""A whole lesson with no window and no trainer: its fitting hands on the bundled model, under the lesson's name."""

import shutil
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from teachcam import Detector
from teachcam.boxes import Box
from teachcam.dataset import read_dataset
from teachcam.dataset.editing.document import Document
from teachcam.dataset.editing.entry import State
from teachcam.dataset.editing.workspace import Workspace
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.labelling.carrying.suggestions import carry_takes, note_carried
from teachcam.labelling.checking import Standing
from teachcam.pictures import digest_of
from teachcam.runs.events import Finished
from teachcam.runs.options import RunOptions
from teachcam.scoring.generalisation import HeldOut
from teachcam.scoring.verdict import Circumstances
from teachcam.synthesis.cube.scenes import random_room
from teachcam.synthesis.pasted_views import CutOuts
from teachcam.system.progress import progress_bar
from teachcam.teaching.examples import read_examples, record_examples, split_examples
from teachcam.teaching.lesson import SCRIPTS, Lesson, Step
from teachcam.teaching.outcome import Fitted, write_outcome
from teachcam.teaching.publishing import restamp
from teachcam.teaching.trained_model import Trained, publish_trained
from teachcam.teaching.versions import finished_runs, new_version
from tests.app.dartboard import ColourSegmenter, draw_dartboard, true_box

ROOM = random_room(np.random.default_rng(0), 320, 180) // 2
FPS = 5


class Renaming:
    """All that a way of fitting must do, around the fitting itself."""

    def __init__(self, workspace):
        self.run, self._options = new_version(workspace), RunOptions([str(workspace.root)])

    def events(self):
        said = []
        examples = read_examples(self._options, said.append)
        split = split_examples(examples, self._options, set())
        record_examples(self.run, self._options, examples, split)
        learned = frozenset(sample.facts.digest for sample in split.parts["train"])
        info = replace(Detector().info, names=examples.dataset.names, trained_on=learned)
        fitted = Fitted(Circumstances(len(learned), 1, 0, False), time.monotonic())
        published = publish_trained(
            self.run, Trained(info, self._export), HeldOut(split.parts["val"], [], CutOuts((), {}), 0)
        )
        write_outcome(self.run, examples, split, fitted, published, said.append)
        yield from (*said, Finished(str(self.run.folder)))

    def _export(self, info, path):
        restamp(shutil.copy(BUNDLED_MODEL, path), info)


def waved(frame):
    return draw_dartboard(ROOM.copy(), (50 + 6 * frame, 90), 30)


def film(lesson, picture_at):
    frame = 0
    while lesson.filming.fraction < 1:
        lesson.take.add(picture_at(frame := frame + 1), frame / FPS)
    lesson.take.finish()
    lesson.end_take()


@pytest.fixture
def lesson(monkeypatch):
    """Just begun, with its first picture boxed."""
    for step, seconds in ((Step.TURN, 6), (Step.BACKGROUND, 1)):
        monkeypatch.setitem(SCRIPTS, step, SCRIPTS[step]._replace(seconds=seconds))
    lesson = Lesson(Renaming)
    lesson.begin(Workspace.create(Path("datasets"), ["dartboard"]))
    Document(lesson.hold_still(waved(0))).add(Box("dartboard", true_box(waved(0))))
    return lesson


def test_from_a_name_to_a_published_model(lesson, monkeypatch):
    monkeypatch.setattr("teachcam.labelling.carrying.suggestions.Segmenter", ColourSegmenter)
    workspace = lesson.workspace
    lesson.turn()
    assert lesson.filming.hint.startswith("Turn it")
    film(lesson, waved)
    assert lesson.step is Step.BACKGROUND
    note_carried(workspace, carry_takes(workspace, [lesson.frames], progress_bar))
    lesson.film_background()
    film(lesson, lambda frame: np.roll(ROOM, 40 * frame, axis=1))

    assert lesson.step is Step.CHECK and set(lesson.check.counts) == {Standing.WHOLE, Standing.BACKGROUND}
    lesson.check.toggle_wrong(workspace, [wrong := lesson.frames[2]])
    assert lesson.check.can_accept and lesson.accept(progress_bar) == [] and lesson.step is Step.FIT
    take, background = Workspace(workspace.root).takes()
    assert [entry.name for entry in take if entry.state is not State.LABELLED] == [wrong.name]
    assert {entry.state for entry in background} == {State.EMPTY}

    assert isinstance(list(lesson.fit().events())[-1], Finished)
    model = lesson.finish()
    (run,), info = finished_runs(workspace.runs_folder), Detector(model).info
    assert model == run.model and lesson.step is Step.NAME and info.names == ("dartboard",)
    assert info.trained_on & {digest_of(entry.picture) for entry in take}
    assert digest_of(wrong.picture) not in info.trained_on
    assert "has not learned" in run.results().verdict.headline  # it still looks for cubes


def test_a_lesson_that_is_dropped_at_its_check_teaches_neither_its_background_nor_a_wrong_frame(lesson):
    workspace, (first,) = lesson.workspace, lesson.frames
    lesson.turn()
    film(lesson, waved)
    lesson.film_background()
    film(lesson, waved)  # it was not put away
    assert lesson.check.counts[Standing.BACKGROUND] > 0
    assert [sample.path.name for sample in read_dataset(workspace.root).samples] == [first.picture.name]
    lesson.check.toggle_wrong(workspace, [first])
    assert not any(entry.state in (State.LABELLED, State.EMPTY) for entry in Workspace(workspace.root).entries)


def test_a_take_that_fails_before_the_turn_leads_to_a_check_that_cannot_be_accepted(lesson):
    lesson.end_take()
    assert lesson.step is Step.CLICK
    lesson.turn()
    assert lesson.step is Step.BACKGROUND and lesson.filming is None
    lesson.skip_background()
    assert len(lesson.check.frames) == 1 and not lesson.check.can_accept


def test_another_first_picture_leaves_the_earlier_one_out(lesson):
    (first,) = lesson.drop_still()
    second = lesson.hold_still(waved(9))
    assert lesson.frames == [second] and first is not second

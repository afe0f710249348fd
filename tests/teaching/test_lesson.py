"""A whole lesson with no window, whose learning only notes what it was given."""

from pathlib import Path

import numpy as np
import pytest

from teachcam import UserError
from teachcam.boxes import Box
from teachcam.dataset import read_dataset
from teachcam.dataset.editing.document import Document
from teachcam.dataset.editing.entry import State
from teachcam.dataset.editing.workspace import Workspace
from teachcam.labelling.carrying.suggestions import carry_takes, note_carried
from teachcam.labelling.checking import Standing
from teachcam.synthesis.cube.scenes import random_room
from teachcam.system.progress import progress_bar
from teachcam.teaching import refining
from teachcam.teaching.collection import Collection
from teachcam.teaching.lesson import SCRIPTS, Lesson, Step, dataset_for
from tests.app.dartboard import ColourSegmenter, draw_dartboard, true_box
from tests.teaching.plain_objects import one_more_crop

ROOM = random_room(np.random.default_rng(0), 320, 180) // 2
FPS = 5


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
    lesson = Lesson(Collection(), dataset_for(["dartboard"], [], Path("datasets").absolute()), ["dartboard"])
    Document(lesson.hold_still(waved(0))).add(Box("dartboard", true_box(waved(0))))
    return lesson


@pytest.fixture
def learned(monkeypatch):
    """How many frames and how much background each take's learning got."""
    monkeypatch.setattr("teachcam.labelling.carrying.suggestions.Segmenter", ColourSegmenter)
    calls, work = [], one_more_crop("dartboard")

    def learn_take(model, frames, background, earlier, is_known):
        calls.append((len(frames), len(background), is_known))
        return work(model)

    monkeypatch.setattr(refining, "learn_take", learn_take)
    monkeypatch.setattr(refining, "learn_click", lambda model, *_: work(model))
    return calls


def turn_and_carry(lesson):
    lesson.turn()
    lesson.learn_click()
    assert lesson.filming.hint.startswith("Turn it")
    film(lesson, waved)
    note_carried(lesson.workspace, carry_takes(lesson.workspace, [lesson.frames], progress_bar))
    return len(lesson.frames)


def test_the_check_replaces_what_the_carried_take_taught(lesson, learned):
    workspace, count = lesson.workspace, turn_and_carry(lesson)
    lesson.film_background()
    film(lesson, lambda frame: np.roll(ROOM, 40 * frame, axis=1))
    assert lesson.learn_take(progress_bar) and lesson.learn_take(progress_bar) is None

    assert lesson.step is Step.CHECK and set(lesson.check.counts) == {Standing.WHOLE, Standing.BACKGROUND}
    lesson.check.toggle_wrong(workspace, [wrong := lesson.frames[2]])
    assert lesson.check.can_accept and lesson.accept(progress_bar) == []
    lesson.end()
    lesson.learn_take(progress_bar)
    take, background = Workspace(workspace.root).takes()
    assert [entry.name for entry in take if entry.state is not State.LABELLED] == [wrong.name]
    assert {entry.state for entry in background} == {State.EMPTY}
    assert learned == [(count, 0, False), (count - 1, len(background), False)]
    card = Collection().cards()[1]
    assert [version.note for version in card.versions] == ["crop 1"] and Path(card.dataset) == workspace.root


def test_a_skipped_check_accepts_the_take_and_never_the_background(lesson, learned):
    count = turn_and_carry(lesson)
    lesson.learn_take(progress_bar)
    lesson.film_background()
    film(lesson, waved)  # it was not put away
    lesson.end()
    assert lesson.learn_take(progress_bar) is None and learned == [(count, 0, False)]
    assert [len(sample.boxes) for sample in read_dataset(lesson.workspace.root).samples] == [1] * count


def test_a_correction_during_the_lesson_stays_and_a_deleted_object_stays_deleted(lesson, learned):
    turn_and_carry(lesson)
    lesson.learn_take(progress_bar)
    Collection().teach(one_more_crop("dartboard"))
    Document(lesson.frames[2]).doubt()
    lesson.learn_take(progress_bar)
    assert Collection().cards()[1].version.note == "crop 3" and learned[-1][-1]
    Collection().delete("dartboard")
    Document(lesson.frames[3]).doubt()
    assert lesson.learn_take(progress_bar) is None


def test_a_name_leads_to_its_own_dataset(lesson, learned):
    lesson.learn_click()
    cards, parent = Collection().cards(), Path("datasets")
    assert dataset_for(["Dart board"], cards, parent).root == lesson.workspace.root
    assert dataset_for(["keys"], cards, parent).classes == ["keys"]
    with pytest.raises(UserError, match='"dartboard" already'):
        dataset_for(["keys", "dartboard"], cards, parent)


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


def test_a_take_that_fails_before_the_turn_leads_to_a_check_of_its_one_frame(lesson):
    lesson.end_take()
    assert lesson.step is Step.CLICK
    lesson.turn()
    assert lesson.step is Step.BACKGROUND and lesson.filming is None
    lesson.skip_background()
    assert len(lesson.check.frames) == 1 and lesson.step is Step.CHECK


def test_another_first_picture_leaves_the_earlier_one_out(lesson):
    (first,) = lesson.drop_still()
    second = lesson.hold_still(waved(9))
    assert lesson.frames == [second] and first is not second

"""No visible object becomes background: what is left out of training, and when it comes back."""

import json
import shutil

import pytest

from teachcam.boxes import Box
from teachcam.dataset import read_dataset
from teachcam.dataset.editing import bulk
from teachcam.dataset.editing.document import Document
from teachcam.dataset.editing.entry import State
from teachcam.dataset.editing.workspace import Workspace
from teachcam.labelling.collect import add_wrong_frame
from teachcam.system.progress import progress_bar
from tests.support import CUBE, MUG, blotches, put, put_labelled

NUDGED = Box("cube", (22, 12, 92, 62))


@pytest.fixture
def folder(tmp_path):
    put(tmp_path / "a.jpg", blotches(0))
    put_labelled(tmp_path / "whole.jpg", [CUBE, MUG])
    return tmp_path


def edit(folder, change):
    """Opens the dataset afresh, so that only what was saved counts."""
    workspace = Workspace(folder)
    with workspace.editing():
        change(Document(workspace.entries[0]))
    return Workspace(folder).entries[0].state


def suggest(folder, boxes):
    return edit(folder, lambda document: document.entry.suggest(boxes))


def trained_on(folder):
    """The labels that any command gets for the first picture, or None."""
    first = Workspace(folder).entries[0].picture
    return next((sample.boxes.labels for sample in read_dataset(folder).samples if sample.path == first), None)


@pytest.mark.parametrize(
    "steps",
    [
        [lambda d: d.decide([CUBE], [MUG])],
        [lambda d: d.add(NUDGED, instead_of=CUBE)],
        [lambda d: d.decide([], [MUG]), lambda d: d.add(NUDGED)],
        [lambda d: d.add(NUDGED), lambda d: d.decide([], [MUG])],
        [lambda d: d.decide([], [CUBE, MUG]), lambda d: d.add(CUBE)],
    ],
)
@pytest.mark.parametrize(
    ("finish", "labels"), [(lambda d: d.add(MUG), ["cube", "mug"]), (lambda d: d.confirm(), None)], ids=["draw", "say"]
)
def test_one_of_two_objects_is_left_out_until_the_user_finishes(folder, steps, finish, labels):
    suggest(folder, [CUBE, MUG])
    assert [edit(folder, step) for step in steps][-1] is State.PARTLY_LABELLED and trained_on(folder) is None
    still_open = [box.label for box in Workspace(folder).entries[0].suggestions]
    assert edit(folder, finish) is State.LABELLED
    assert trained_on(folder) == (labels or ["cube", *still_open])


def test_a_second_object_rejected_on_a_labelled_picture_keeps_it_out(folder):
    edit(folder, lambda document: document.add(CUBE))
    assert suggest(folder, [MUG]) is State.PARTLY_LABELLED
    assert edit(folder, lambda document: document.decide([], [MUG])) is State.PARTLY_LABELLED
    assert json.loads((folder / "teachcam-notes.json").read_text())["incomplete"] == ["a.jpg"]


def test_a_copy_without_the_hidden_files_leaves_out_the_same_pictures(folder, tmp_path_factory):
    edit(folder, lambda document: document.add(CUBE))
    suggest(folder, [MUG])
    copy = shutil.copytree(folder, tmp_path_factory.mktemp("copy") / "set", ignore=shutil.ignore_patterns(".*"))
    assert trained_on(copy) is None and Workspace(copy).entries[0].suggestions == [MUG]
    assert [finding.title for finding in read_dataset(copy).findings] == ["Partly labelled pictures, left out"]


@pytest.mark.parametrize(("drawn", "labels"), [([NUDGED], None), ([NUDGED, MUG], ["cube", "mug"])])
def test_a_box_from_labelimg_answers_the_suggestion_for_its_object(folder, drawn, labels):
    suggest(folder, [CUBE, MUG])
    put_labelled(folder / "a.jpg", drawn)
    entry = Workspace(folder).entries[0]
    assert trained_on(folder) == labels
    assert (entry.state, entry.suggestions) == ((State.LABELLED, []) if labels else (State.PARTLY_LABELLED, [MUG]))


def test_a_rejected_box_does_not_come_back_but_a_tighter_one_does(folder):
    suggest(folder, [CUBE])
    assert edit(folder, lambda document: document.decide([], [CUBE])) is State.UNLABELLED
    assert suggest(folder, [NUDGED]) is State.UNLABELLED
    assert suggest(folder, [tighter := Box("cube", (26, 14, 84, 56))]) is State.SUGGESTED
    assert edit(folder, lambda document: document.decide([tighter], [])) is State.LABELLED


def test_a_later_suggestion_for_another_object_does_not_fill_the_gap(folder):
    suggest(folder, [CUBE])
    edit(folder, lambda document: document.decide([], [CUBE]))
    suggest(folder, [MUG])
    assert edit(folder, lambda document: document.decide([MUG], [])) is State.PARTLY_LABELLED


def test_only_the_user_can_say_that_a_wrong_frame_is_complete(tmp_path):
    put_labelled(tmp_path / "whole.jpg", [CUBE, MUG])
    add_wrong_frame(Workspace(tmp_path), blotches(0), [CUBE])
    edit(tmp_path, lambda document: document.add(NUDGED))
    assert edit(tmp_path, lambda document: document.add(MUG)) is State.PARTLY_LABELLED and trained_on(tmp_path) is None
    assert edit(tmp_path, Document.confirm) is State.LABELLED and trained_on(tmp_path) == ["cube", "mug"]
    assert not Workspace(tmp_path).entries[0].note.sent_as_wrong


@pytest.mark.parametrize("formats", ["xml", "txt", "csv", "xml txt"])
def test_deleting_the_last_box_makes_no_negative(folder, formats):
    if "xml" in formats:
        put_labelled(folder / "a.jpg", [CUBE])
    if "txt" in formats:
        put(folder / "classes.txt", "cube")
        put(folder / "a.txt", "0 0.275 0.29167 0.35 0.41667")
    if "csv" in formats:
        put(folder / "labels.csv", "a.jpg,20,10,90,60,cube")
    assert trained_on(folder) == ["cube"]
    assert edit(folder, lambda document: document.replace({0: None})) is State.UNLABELLED and trained_on(folder) is None
    assert edit(folder, lambda document: document.add(MUG)) is State.LABELLED and trained_on(folder) == ["mug"]
    edit(folder, lambda document: document.replace({0: None}))
    assert edit(folder, Document.confirm) is State.EMPTY and trained_on(folder) == []


def test_labels_in_another_format_still_show_on_a_partly_labelled_picture(folder):
    put(folder / "labels.csv", "a.jpg,20,10,90,60,cube")
    assert suggest(folder, [MUG]) is State.PARTLY_LABELLED
    assert edit(folder, Document.confirm) is State.LABELLED and trained_on(folder) == ["cube", "mug"]


def test_deleting_a_class_makes_no_negative_and_keeps_copies(folder):
    before = put_labelled(folder / "a.jpg", [CUBE]).with_suffix(".xml").read_bytes()
    assert bulk.delete_class(workspace := Workspace(folder), "cube", progress_bar) == []
    assert Workspace(folder).classes == ["mug"] and Workspace(folder).entries[0].state is State.UNLABELLED
    assert [sample.boxes.labels for sample in read_dataset(folder).samples] == [["mug"]]
    assert (workspace.removed_folder / "a.xml").read_bytes() == before

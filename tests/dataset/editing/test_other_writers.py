"""Work on a dataset whose labels another window, `propagate` or LabelImg has changed since it was opened."""

import pytest

from teachcam import UserError
from teachcam.dataset import read_dataset
from teachcam.dataset.editing import bulk
from teachcam.dataset.editing.document import Document
from teachcam.dataset.editing.entry import State
from teachcam.dataset.editing.workspace import Workspace
from teachcam.inference.model_info import ModelInfo
from teachcam.labelling.audit import suggest_with
from teachcam.labelling.carrying.suggestions import carry_takes, note_carried
from teachcam.labelling.collect import Take, add_frame
from teachcam.system.progress import progress_bar
from tests.dataset.editing.test_workspace import put_coco
from tests.labelling.footage import clip, thing
from tests.support import CUBE, MUG, blotches, contents, put, put_labelled


def states(folder):
    return [entry.state for entry in Workspace(folder).entries]


def draw(workspace, index, box):
    with workspace.editing():
        Document(workspace.entries[index]).add(box)


@pytest.mark.parametrize("when", ["before", "during", "during, and seen", "before it is noted"])
@pytest.mark.parametrize("hidden", [(), (2, 5)], ids=["followed", "lost"])
def test_carrying_demotes_no_frame_that_another_window_labels(when, hidden, tmp_path, knowing_segmenter):
    def label_if(is_due):
        if is_due and other.entries[1].boxes is None:
            for index in range(1, 5):
                draw(other, index, thing(index))
            if when.endswith("seen"):
                workspace.refresh()

    def progress(items, total, title):
        yield from items
        label_if(when.startswith("during"))

    workspace, other = clip(tmp_path, 6, {0: [thing(0)]}, hidden), Workspace(tmp_path)
    label_if(when == "before")
    found = carry_takes(workspace, workspace.takes(), progress)
    label_if(True)
    note_carried(workspace, found)
    last = State.UNLABELLED if hidden else State.SUGGESTED
    assert states(tmp_path) == [entry.state for entry in workspace.entries] == [State.LABELLED] * 5 + [last]


def test_a_model_suggests_nothing_for_a_picture_that_is_labelled_meanwhile(tmp_path):
    def detector(picture):
        put_labelled(tmp_path / "a.jpg", [CUBE])
        return [MUG]

    detector.info = ModelInfo(("mug",))
    for name in "ab":
        put(tmp_path / f"{name}.jpg", blotches(0))
    put_labelled(tmp_path / "c.jpg", [MUG])
    suggest_with(detector, Workspace(tmp_path), progress_bar)
    assert states(tmp_path) == [State.LABELLED, State.SUGGESTED, State.LABELLED]


@pytest.mark.parametrize("new", ["dice", None])
def test_renaming_or_deleting_a_class_reaches_everyones_labels(new, tmp_path):
    put_labelled(tmp_path / "a.jpg", [CUBE, MUG])
    put_labelled(tmp_path / "b.jpg", [MUG])
    put(tmp_path / "c.jpg", blotches(0))
    workspace, other, bystander = (Workspace(tmp_path) for _ in range(3))
    draw(other, 1, CUBE)
    put_labelled(tmp_path / "c.jpg", [CUBE, MUG], xml=tmp_path / "annotations" / "c.xml")
    add_frame(other, blotches(1), "unsure", [CUBE])
    if new:
        assert bulk.rename_class(workspace, "cube", new, progress_bar) == []
    else:
        assert bulk.delete_class(workspace, "cube", progress_bar) == []
    assert other.refresh() and bystander.refresh()
    expected = [new] if new else []
    for each in (workspace, other, bystander, Workspace(tmp_path)):
        assert sorted(each.classes) == [*expected, "mug"]
        assert [sorted(box.label for box in entry.boxes) for entry in each.entries[:3]] == [[*expected, "mug"]] * 3
        assert [box.label for box in each.entries[3].suggestions] == expected


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: put_labelled(folder / "a.jpg", [MUG]),
        lambda folder: put_labelled(folder / "b.jpg", [MUG]),
        lambda folder: put_labelled(folder / "b.jpg", [MUG], xml=folder / "labels" / "b.xml"),
        lambda folder: put_labelled(folder / "aa.jpg", [MUG]),
        lambda folder: put_coco(folder, MUG, "b.jpg"),
        lambda folder: put(folder / "a.xml", "<annotation"),
        lambda folder: (folder / "a.xml").unlink(),
        lambda folder: (folder / "b.jpg").unlink(),
    ],
    ids=["edited", "labelled", "elsewhere", "added", "exported", "damaged", "unlabelled", "removed"],
)
def test_a_refresh_gives_what_opening_would_and_writes_nothing(change, tmp_path):
    def seen(workspace):
        return [(entry.name, entry.xml, entry.boxes, entry.state) for entry in workspace.entries]

    put_labelled(tmp_path / "a.jpg", [CUBE])
    put(tmp_path / "b.jpg", blotches(0))
    workspace = Workspace(tmp_path)
    first = workspace.entries[0]
    change(tmp_path)
    before = contents(tmp_path)
    assert workspace.refresh() and not workspace.refresh()
    assert seen(workspace) == seen(Workspace(tmp_path)) and workspace.entries[0] is first
    assert contents(tmp_path) == before


def test_a_file_that_was_read_half_written_can_be_edited_once_it_is_whole(tmp_path):
    put(tmp_path / "a.jpg", blotches(0))
    put(tmp_path / "a.xml", "<annot")
    workspace = Workspace(tmp_path)
    put_labelled(tmp_path / "a.jpg", [CUBE])
    workspace.refresh()
    draw(workspace, 0, MUG)
    assert read_dataset(tmp_path).samples[0].boxes.labels == ["cube", "mug"]


def test_a_picture_that_another_window_has_removed_gets_no_label_file(tmp_path):
    put(tmp_path / "a.jpg", blotches(0))
    document, other = Document(*Workspace(tmp_path).entries), Workspace(tmp_path)
    other.remove(other.entries)
    with pytest.raises(UserError, match="another program or window"):
        document.add(CUBE)
    assert not (tmp_path / "a.xml").exists()


def test_a_takes_trail_leaves_with_its_last_picture(tmp_path):
    def trail():
        return {path.name.partition("_")[0] for path in workspace.trail_folder.iterdir()}

    workspace = Workspace(tmp_path)
    for _ in range(2):
        take = Take(workspace)
        for index in range(9):
            take.add(blotches(index), index / 10)
        take.finish()
    first, *rest = workspace.takes()[0]
    workspace.remove([first])
    assert trail() == {"take-001", "take-002"} and first.picture.stem not in {
        p.stem for p in workspace.with_trail(rest)
    }
    workspace.remove(rest)
    assert trail() == {"take-002"} and len(list((workspace.removed_folder / "trail").iterdir())) == 9

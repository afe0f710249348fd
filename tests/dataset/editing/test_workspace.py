"""One dataset under two windows, several threads, odd names and later exports."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from teachcam import UserError
from teachcam.dataset import notes, read_dataset
from teachcam.dataset.editing import bulk
from teachcam.dataset.editing.document import Document
from teachcam.dataset.editing.entry import State
from teachcam.dataset.editing.workspace import Workspace
from teachcam.labelling.collect import Take, add_frame, add_photos
from teachcam.system.progress import progress_bar
from tests.support import CUBE, MUG, blotches, put, put_labelled


def put_coco(folder, box, name="a.jpg"):
    x0, y0, x1, y1 = box.xyxy
    content = {
        "images": [{"id": 1, "file_name": name, "width": 200, "height": 120}],
        "categories": [{"id": 1, "name": box.label}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [x0, y0, x1 - x0, y1 - y0]}],
    }
    return put(folder / "coco.json", json.dumps(content))


@pytest.fixture
def two_windows(tmp_path):
    for name in "ab":
        put(tmp_path / f"{name}.jpg", blotches(ord(name)))
    return Workspace(tmp_path), Workspace(tmp_path)


def test_two_windows_keep_each_others_suggestions_and_classes(two_windows, tmp_path):
    first, second = two_windows
    added = add_frame(first, blotches(0), "unsure", [CUBE])
    for index, (workspace, box) in enumerate(zip(two_windows, (CUBE, MUG), strict=True)):
        workspace.entries[index].suggest([box])
        workspace.add_classes([box.label])
    for workspace in (first, second, first):
        workspace.save_notes()
    assert add_frame(second, blotches(1), "unsure").picture.name == "unsure-0002.jpg"
    reopened = Workspace(tmp_path)
    suggestions = {entry.name: entry.suggestions for entry in reopened.entries if entry.suggestions}
    assert suggestions == {"a.jpg": [CUBE], "b.jpg": [MUG], added.name: [CUBE]}
    assert sorted(reopened.classes) == sorted(first.classes) == ["cube", "mug"]


def test_accepting_in_two_windows_saves_each_box_once(two_windows, tmp_path):
    two_windows[0].entries[0].suggest([CUBE, MUG])
    for workspace in two_windows:
        workspace.save_notes()
    for workspace in two_windows:
        bulk.decide_suggestions(workspace, {workspace.entries[0]: bulk.Verdict([CUBE, MUG], [])}, id, progress_bar)
    assert read_dataset(tmp_path).samples[0].boxes.labels == ["cube", "mug"]


def test_a_suggestion_rejected_in_one_window_makes_no_negative_in_the_other(two_windows):
    first, second = two_windows
    with first.editing():
        first.entries[0].suggest([CUBE])
    second.save_notes()
    on_show = Document(second.entries[0])
    with first.editing():
        Document(first.entries[0]).decide([], [CUBE])
    with pytest.raises(UserError, match="another program or window"), second.editing():
        on_show.confirm()
    assert not second.entries[0].xml.exists()


def test_a_window_that_is_busy_with_the_dataset_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(notes, "LOCK_SECONDS", 0)
    with Workspace(tmp_path).editing(), pytest.raises(UserError, match="another teachcam is busy"):
        Workspace(tmp_path).save_notes()


def test_single_frames_can_be_added_during_a_take(tmp_path):
    def film():
        take = Take(workspace, background=True)
        for index in range(30):
            take.add(blotches(index), index)
        take.finish()

    workspace, interval = Workspace(tmp_path), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(3) as pool:
            jobs = [
                pool.submit(film),
                *(pool.submit(add_frame, workspace, blotches(0), "photo", [MUG]) for _ in range(20)),
            ]
            for job in jobs:
                job.result()
    finally:
        sys.setswitchinterval(interval)
    assert len(workspace.entries) == 50
    photos = {entry.picture.stem for entry in Workspace(tmp_path).entries if entry.suggestions == [MUG]}
    assert photos == {f"photo-{number:04}" for number in range(1, 21)}


@pytest.mark.parametrize("form", ["yolo", "coco", "csv"])
@pytest.mark.parametrize("arrival", ["captured", "imported", "copied by hand"])
def test_a_new_picture_never_inherits_a_removed_ones_label(form, arrival, tmp_path):
    folder, name = tmp_path / "set", "photo-0001.jpg"
    put(folder / "images" / name, blotches(0))
    put_labelled(folder / "images" / "whole.jpg", [MUG])
    if form == "yolo":
        put(folder / "classes.txt", "cube")
        put(folder / "labels" / "photo-0001.txt", "0 0.5 0.5 0.2 0.2")
    elif form == "coco":
        put_coco(folder, CUBE, name)
    else:
        put(folder / "labels.csv", f"{name},20,10,90,60,cube")
    workspace = Workspace(folder)
    assert workspace.entries[0].state is State.LABELLED
    workspace.remove(workspace.entries[:1])
    if arrival == "captured":
        add_frame(Workspace(folder), blotches(1), "photo")
    elif arrival == "imported":
        add_photos(workspace, [put(tmp_path / name, blotches(1))])
    else:
        put(folder / "images" / name, blotches(1))
    assert len(Workspace(folder).entries) == 2
    assert [sample.path.name for sample in read_dataset(folder).samples] == ["whole.jpg"]


@pytest.mark.needs("linux")  # other systems allow no such names
@pytest.mark.parametrize("name", [b"caf\xe9.jpg", b"bell\x07.jpg"])
def test_boxes_and_notes_are_kept_for_a_picture_with_an_odd_name(name, tmp_path):
    put(tmp_path / os.fsdecode(name), blotches(0))
    workspace = Workspace(tmp_path)
    with workspace.editing():
        Document(*workspace.entries).add(CUBE)
        workspace.entries[0].suggest([MUG])
    (entry,) = Workspace(tmp_path).entries
    assert (entry.boxes, entry.suggestions, entry.title.isprintable()) == ([CUBE], [MUG], True)


def test_a_newer_export_that_differs_from_an_edit_is_shown(tmp_path):
    put(tmp_path / "a.jpg", blotches(0))
    put_coco(tmp_path, CUBE)
    bulk.rename_class(Workspace(tmp_path), "cube", "dice", progress_bar)
    assert not Workspace(tmp_path).warnings
    os.utime(tmp_path / "a.xml", (1e9, 1e9))
    put_coco(tmp_path, MUG)
    workspace = Workspace(tmp_path)
    assert "coco.json has changed since a.xml" in workspace.warnings[0]
    Document(*workspace.entries).add(MUG)
    assert not Workspace(tmp_path).warnings and read_dataset(tmp_path).samples[0].boxes.labels == ["dice", "mug"]


def test_opening_scans_once_even_with_other_formats_and_a_bad_file(tmp_path, monkeypatch):
    for name in "ab":
        put(tmp_path / f"{name}.jpg", blotches(0))
    put_coco(tmp_path, CUBE)
    put(tmp_path / "b.txt", "0 0.5")
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(folder) or scandir(folder))
    workspace = Workspace(tmp_path)
    assert listed == [workspace.root] and workspace.entries[0].boxes == [CUBE] and "b.txt" in workspace.warnings[0]


def test_class_names_match_however_they_are_spelled(tmp_path):
    put_labelled(tmp_path / "a.jpg", [CUBE._replace(label="Rubix Cube"), MUG])
    workspace = Workspace(tmp_path)
    found = [CUBE._replace(label="rubix_cube"), MUG._replace(label="pen")]
    assert [box.label for box in workspace.of_its_classes(found)] == ["Rubix Cube"]
    bulk.rename_class(workspace, "mug", "Mug", progress_bar)
    assert workspace.classes == ["Rubix Cube", "Mug"]
    bulk.rename_class(workspace, "Mug", "rubix-cube", progress_bar)
    assert Workspace(tmp_path).classes == ["Rubix Cube"]


@pytest.mark.parametrize("how", ["import", "take"])
def test_a_picture_has_no_name_until_it_is_whole(how, tmp_path, monkeypatch):
    """What the folder holds while the bytes go to the disk is what a kill would leave."""
    (folder := tmp_path / "set").mkdir()
    workspace, photo, seen = Workspace(folder), put(tmp_path / "a.jpg", blotches(0)), []
    monkeypatch.setattr(os, "fsync", lambda _: seen.append(Workspace(folder).entries))
    if how == "import":
        add_photos(workspace, [photo])
    else:
        (take := Take(workspace)).add(blotches(0), 0)
        take.finish()
    assert seen and not any(seen) and len(Workspace(folder).entries) == 1


@pytest.mark.needs("posix")  # Windows allows no such name
def test_a_photo_named_like_a_windows_device_gets_a_safe_name_of_its_own(tmp_path):
    put_labelled(tmp_path / "set" / "images" / "con_.png", [CUBE])
    add_photos(workspace := Workspace(tmp_path / "set"), [put(tmp_path / "con.jpg", blotches(1))])
    assert workspace.entries[-1].picture.name == "con_-2.jpg"


def test_two_takes_that_start_at_once_get_two_names(tmp_path):
    takes = [Take(Workspace(tmp_path)) for _ in range(2)]
    names = [take.open_with(blotches(seed)).picture.name for seed, take in enumerate(takes)]
    assert [name.partition("_")[0] for name in names] == ["take-001", "take-002"]

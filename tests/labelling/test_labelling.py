"""Documents and capture, with no window."""

import os
import subprocess
import sys

import cv2
import pytest

from app.shell.labelimg_command import labelimg_command
from teachcam import UserError
from teachcam.boxes import Box
from teachcam.dataset import read_dataset
from teachcam.dataset.editing import bulk
from teachcam.dataset.editing.document import Document
from teachcam.dataset.editing.entry import State
from teachcam.dataset.editing.workspace import Workspace
from teachcam.labelling.collect import Take, UnsureFrames, add_frame, add_photos
from teachcam.labelling.hints import hints, suggestion_notes
from teachcam.labelling.importing import import_files
from teachcam.system.progress import progress_bar
from tests.labelling.footage import moving_object
from tests.support import CUBE, MUG, blotches, put, put_labelled, result_at


def only_document(folder):
    return Document(*Workspace(folder).entries)


@pytest.mark.needs("labelimg")
def test_labelimg_and_teachcam_read_each_other_and_unused_fields_are_kept(tmp_path):
    from libs.pascal_voc_io import PascalVocReader, PascalVocWriter

    picture, xml = put(tmp_path / "images" / "a.jpg", blotches(0)), put(tmp_path / "annotations" / "a.xml", "")
    writer = PascalVocWriter("images", "a.jpg", (120, 200, 3), local_img_path=str(picture))
    writer.verified = True
    writer.add_bnd_box(*CUBE.xyxy, "Würfel", 1)
    writer.save(str(xml))
    original = xml.read_bytes()

    document = only_document(tmp_path)
    assert document.boxes == [Box("Würfel", CUBE.xyxy)]
    document.replace({0: Box("Würfel", (21, 11, 91, 61))})
    document.add(MUG)
    reader = PascalVocReader(str(xml))
    assert [(name, *points[0], *points[2], hard) for name, points, _, _, hard in reader.get_shapes()] == [
        ("Würfel", 21, 11, 91, 61, True),
        ("mug", *MUG.xyxy, False),
    ]
    assert reader.verified and str(picture) in xml.read_text(encoding="utf-8")
    document.undo()
    document.undo()
    assert xml.read_bytes() == original


def test_undoing_the_first_box_leaves_the_picture_unlabelled_and_not_background(tmp_path):
    put(tmp_path / "images" / "a.jpg", blotches(0))
    document = only_document(tmp_path)
    document.add(CUBE)
    assert (tmp_path / "annotations" / "a.xml").exists()
    document.undo()
    assert Workspace(tmp_path).entries[0].state is State.UNLABELLED


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_file_that_is_damaged_or_changed_outside_is_never_overwritten(when, tmp_path):
    put_labelled(tmp_path / "a.jpg", [CUBE])
    document = only_document(tmp_path)
    put(tmp_path / "a.xml", "<annotation><obj")
    with pytest.raises(UserError, match=r"a\.xml"):
        (only_document(tmp_path) if when == "before" else document).add(MUG)
    assert (tmp_path / "a.xml").read_text() == "<annotation><obj"


def test_labels_in_another_format_are_carried_into_the_xml(tmp_path):
    put(tmp_path / "a.jpg", blotches(0))
    put(tmp_path / "labels.csv", "a.jpg,20,10,90,60,cube")
    only_document(tmp_path).add(MUG)
    assert read_dataset(tmp_path).samples[0].boxes.labels == ["cube", "mug"]


def test_renaming_to_another_class_merges_them(tmp_path):
    put_labelled(tmp_path / "a.jpg", [CUBE, MUG])
    workspace = Workspace(tmp_path)
    assert bulk.rename_class(workspace, "cube", "mug", progress_bar) == []
    assert Workspace(tmp_path).classes == ["mug"] and read_dataset(tmp_path).samples[0].boxes.labels == ["mug", "mug"]


def test_a_new_picture_never_inherits_the_label_of_one_that_is_gone(tmp_path):
    Document(first := add_frame(Workspace(tmp_path), blotches(0), "photo")).confirm()
    first.picture.unlink()
    workspace = Workspace(tmp_path)
    second = add_frame(workspace, blotches(1), "photo")
    assert [entry.state for entry in Workspace(tmp_path).entries] == [State.UNLABELLED]
    workspace.remove([second])
    assert (workspace.removed_folder / "images" / "photo-0002.jpg").exists() and not Workspace(tmp_path).entries


def test_a_take_keeps_sharp_and_varied_frames(tmp_path):
    workspace = Workspace(tmp_path)
    take = Take(workspace)
    for index in range(90):
        picture = moving_object(min(index, 39))[0]  # from then on nothing moves
        take.add(cv2.blur(picture, (9, 9)) if index % 2 else picture, index / 10)
    take.finish()
    numbers = [int(entry.picture.stem[-5:]) - 1 for entry in workspace.entries]
    assert 8 <= len(numbers) <= 15 and max(numbers) < 45 and not any(number % 2 for number in numbers)
    assert len(workspace.takes()) == 1 and len(workspace.with_trail(workspace.entries)) == 90
    assert [hint.split(":")[0] for hint in hints(workspace)] == ["Places", "Pictures", "Negatives"]


def test_importing_photos_skips_copies_and_overwrites_nothing(tmp_path):
    put(tmp_path / "set" / "images" / "a.jpg", blotches(0))
    photos = [put(tmp_path / "a.jpg", blotches(1)), put(tmp_path / "b.jpg", blotches(0))]
    photos.insert(0, put(tmp_path / "bad.jpg", "hello"))
    workspace = Workspace(tmp_path / "set")
    assert add_photos(workspace, photos) == [f"{photos[0]}: not a readable picture"]
    assert [entry.picture.name for entry in workspace.entries] == ["a.jpg", "a-2.jpg"]


def test_only_uncertain_frames_are_collected(tmp_path):
    workspace = Workspace(tmp_path)
    collector = UnsureFrames(workspace, conf=0.5)
    for index, score in enumerate((0.95, 0.45, 0.9)):
        collector.handle(result_at(10 * index, [CUBE._replace(score=score)], picture=blotches(index)))
    assert [entry.suggestions[0].score for entry in Workspace(tmp_path).entries] == [pytest.approx(0.45)]


DRIVE_LABELIMG = """
import sys
from PyQt5.QtCore import QEvent, QPoint, Qt, QTimer
from PyQt5.QtGui import QMouseEvent
from PyQt5.QtTest import QTest
from app.labelimg_host import open_window

application, window = open_window(sys.argv[1], sys.argv[2], sys.argv[3:])
window.add_zoom(10)
window.scroll_request(120, Qt.Vertical)
window.create_shape()
canvas = window.canvas
start, end = canvas.rect().center(), canvas.rect().center() + QPoint(40, 30)
QTest.mouseMove(canvas, start)
QTest.mousePress(canvas, Qt.LeftButton, pos=start)
canvas.mouseMoveEvent(QMouseEvent(QEvent.MouseMove, end, Qt.NoButton, Qt.LeftButton, Qt.NoModifier))
canvas.grab()
QTimer.singleShot(0, lambda: QTest.keyClicks(window.label_dialog.edit, "cube") or window.label_dialog.validate())
QTest.mouseRelease(canvas, Qt.LeftButton, pos=end)
window.save_file()
"""


@pytest.mark.needs("labelimg")
def test_the_real_labelimg_zooms_scrolls_draws_and_saves_in_our_folders(tmp_path, home):
    put_labelled(tmp_path / "images" / "a.jpg", [CUBE], xml=tmp_path / "annotations" / "a.xml")
    arguments = labelimg_command(Workspace(tmp_path))[4:]
    subprocess.run(
        [sys.executable, "-c", DRIVE_LABELIMG, *arguments], check=True, timeout=60, env=os.environ | {"HOME": str(home)}
    )
    assert read_dataset(tmp_path).samples[0].boxes.labels == ["cube", "cube"]

    put(tmp_path / "annotations" / "a.xml", "<annotation><obj")
    with pytest.raises(UserError, match="LabelImg would overwrite"):
        labelimg_command(Workspace(tmp_path))


@pytest.mark.needs("labelimg")
def test_an_edit_supersedes_labels_in_another_format(tmp_path):
    for name in "ab":
        put(tmp_path / f"{name}.jpg", blotches(ord(name)))
    put(tmp_path / "labels.csv", "a.jpg,20,10,90,60,cube\nb.jpg,20,10,90,60,cube")
    with pytest.raises(UserError, match="LabelImg cannot read its labels"):
        labelimg_command(Workspace(tmp_path))
    first, second = map(Document, Workspace(tmp_path).entries)
    first.replace({0: None})
    first.confirm()
    second.replace({0: MUG})
    dataset = read_dataset(tmp_path)
    assert [sample.boxes.labels for sample in dataset.samples] == [[], ["mug"]] and not dataset.findings


def test_labels_that_cannot_be_read_do_not_pass_for_none(tmp_path):
    put(tmp_path / "a.jpg", blotches(0))
    put(tmp_path / "README.txt", "Pictures of mugs")
    assert not Workspace(tmp_path).warnings
    put(tmp_path / "a.txt", "0 0.5 0.5 0.2")
    assert "a.txt" in Workspace(tmp_path).warnings[0]


def test_pictures_with_only_suggestions_get_a_note_before_training(tmp_path):
    put(tmp_path / "a.jpg", blotches(0))
    workspace = Workspace(tmp_path)
    assert not suggestion_notes(workspace)
    workspace.entries[0].suggest([MUG])
    assert suggestion_notes(workspace)[0].startswith("1 pictures have only suggestions")


def test_importing_a_folder_skips_its_training_runs(tmp_path):
    put(tmp_path / "old" / "a.jpg", blotches(0))
    put(tmp_path / "old" / "runs" / "first" / "run.json", "{}")
    put(tmp_path / "old" / "runs" / "first" / "dataset" / "b.jpg", blotches(1))
    (tmp_path / "new").mkdir()
    assert import_files(workspace := Workspace(tmp_path / "new"), [tmp_path / "old"], progress_bar) == []
    assert [entry.picture.name for entry in workspace.entries] == ["a.jpg"]

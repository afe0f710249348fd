"""What in a folder is training data, and what is said of the rest."""

import json
import os
import re
from pathlib import Path

import pytest

from teachcam import UserError, convert
from teachcam.dataset import read_dataset
from teachcam.dataset.formats import voc
from teachcam.dataset.picture_list import read_list
from teachcam.dataset.reading.agreement import fingerprint
from teachcam.dataset.split import split
from tests.dataset.folders import boxes_in, coco, put_pictures, said_about
from tests.support import CUBE, MUG, blotches, put, put_labelled


@pytest.mark.parametrize("run", ["runs/detect/mine", "yolov5/runs/val/exp2", "runs/segment/predict-3", "out/predict2"])
def test_a_detectors_results_are_left_out(run, tmp_path):
    put_labelled(tmp_path / "exp1" / "a.jpg", [CUBE])
    put_pictures(tmp_path / run, "b.jpg")
    put(tmp_path / run / "labels" / "b.txt", "0 .5 .5 .1 .1")
    assert list(boxes_in(tmp_path)) == ["exp1/a.jpg"]
    assert "Folders of a detector's results, left out (1)" in said_about(tmp_path)


def test_what_is_passed_over_is_named(tmp_path):
    put_labelled(tmp_path / "a.jpg", [CUBE])
    names = ("clip.MOV", "raw.dng", "more.tar.gz")
    for name in names:
        put(tmp_path / name, "x")
    assert all(name in said_about(tmp_path) for name in names)
    with pytest.raises(UserError, match=r"more\.tar\.gz: an archive; unpack it"):
        read_dataset(tmp_path / "more.tar.gz")


def test_a_mended_picture_is_named():
    said = said_about(Path(__file__).with_name("label_cases") / "gif-in-disguise")
    assert re.search(r"Pictures mended while reading \(1\).*\n.*web\.jpg: .*GIF", said)


def test_a_data_yaml_means_its_folder(tmp_path):
    put_labelled(tmp_path / "a.jpg", [CUBE])
    config = put(tmp_path / "data.yaml", "names: [cube]")
    assert read_dataset(config).names == ("cube",)
    with pytest.raises(UserError, match="inside the dataset"):
        convert.main([str(config), "--out", str(tmp_path / "out")])


def test_a_half_annotated_export_needs_the_users_word(tmp_path, capsys):
    folder, names = tmp_path / "set", [f"{index}.jpg" for index in range(6)]
    put_pictures(folder, *names)
    put(folder / "all.json", coco(dict.fromkeys(names, ()) | dict.fromkeys(names[:2], (CUBE,))))
    with pytest.raises(UserError, match=r"all\.json: 4 of its 6 pictures have no box.*--unannotated"):
        read_dataset(folder)
    assert list(boxes_in(folder, unannotated="skip")) == list(boxes_in(folder, skip_bad=True)) == names[:2]
    convert.main([str(folder), "--unannotated", "empty", "--out", str(tmp_path / "out")])
    assert "6 pictures (4 with no object)" in capsys.readouterr().out

    put(folder / "all.json", coco(dict.fromkeys(names, (CUBE,)) | {"5.jpg": []}))
    assert boxes_in(folder)["5.jpg"] == []


def test_two_uploads_of_one_name_are_not_merged(tmp_path):
    put_pictures(tmp_path, "a.jpg")
    put(tmp_path / "all.json", coco({"../monday/a.jpg": [CUBE], "../tuesday/a.jpg": [MUG]}))
    with pytest.raises(UserError, match=r"could be \.\./monday/a\.jpg or \.\./tuesday/a\.jpg"):
        read_dataset(tmp_path)


@pytest.mark.parametrize(
    ("labels", "parts"),
    [
        ({"cube": "cube", "test": "test"}, [None, None]),
        ({"cube": "cube", "test": "covid test"}, [None, None]),
        ({"monday": "cube", "test": "cube"}, [None, "test"]),
        ({"test": "test", "train": "test"}, ["test", "train"]),
        ({"cube/train": "cube", "test/train": "test", "test/val": "test"}, ["train", "train", "val"]),
    ],
)
def test_a_class_folder_called_test_is_no_part(labels, parts, tmp_path):
    for folder, label in labels.items():
        put_labelled(tmp_path / folder / "1.jpg", [CUBE._replace(label=label)])
    assert [sample.part for sample in read_dataset(tmp_path).samples] == parts


def test_partly_labelled_pictures_are_left_out_from_any_folder(tmp_path):
    images = tmp_path / "mugs" / "images"
    for name in "abc":
        put_labelled(images / f"{name}.jpg", [CUBE])
    suggestions = {"images/a.jpg": [{"label": "mug", "box": MUG.xyxy, "score": 1}], "images/c.jpg": []}
    notes = {"format_version": 1, "classes": [], "suggestions": suggestions, "incomplete": ["images/b.jpg"]}
    put(images.parent / ".teachcam" / "workspace.json", json.dumps(notes))
    for folder in (tmp_path, images.parent, images):
        assert [sample.path.name for sample in read_dataset(folder).samples] == ["c.jpg"]
        assert "Partly labelled pictures, left out (2). Open them in the editor" in said_about(folder)


def edited_then_exported(folder, origin, exported, seconds_later=10):
    put_pictures(folder, "a.jpg", "b.jpg")
    xml = put(folder / "a.xml", voc.to_xml(Path("a.jpg"), (200, 120), [CUBE._replace(label="die")], supersedes=origin))
    export = put(folder / "all.json", coco({"a.jpg": exported, "b.jpg": [CUBE._replace(label="die")]}))
    os.utime(export, (xml.stat().st_mtime + seconds_later,) * 2)


def test_an_edit_does_not_hide_a_newer_export(tmp_path):
    edited_then_exported(tmp_path, fingerprint([CUBE]), [CUBE])
    assert read_dataset(tmp_path).names == ("die",) and not said_about(tmp_path)
    edited_then_exported(tmp_path, fingerprint([CUBE]), [CUBE, MUG])
    with pytest.raises(UserError, match=r"all\.json has changed since a\.xml was edited"):
        read_dataset(tmp_path)
    edited_then_exported(tmp_path, fingerprint([CUBE]), [CUBE, MUG], seconds_later=-10)
    assert "a.xml is used, and all.json differs" in said_about(tmp_path)
    edited_then_exported(tmp_path, fingerprint([CUBE]), [])
    with pytest.raises(UserError, match="has changed since"):
        read_dataset(tmp_path)


@pytest.mark.parametrize("seconds_later", [-10, 10])
def test_an_edit_from_the_first_release_opens_and_names_a_later_export(seconds_later, tmp_path):
    edited_then_exported(tmp_path, "yes", [CUBE, MUG], seconds_later)
    assert read_dataset(tmp_path).names == ("die",)
    assert ("all.json differs" in said_about(tmp_path)) == (seconds_later > 0)


def test_split_lists_inside_a_dataset_move_with_it(tmp_path):
    put_labelled(tmp_path / "old" / "a.jpg", [CUBE])
    (tmp_path / "old" / "runs").mkdir()
    parts = split(read_dataset(tmp_path / "old").samples)
    parts.save(tmp_path / "old" / "runs" / "split")
    parts.save(tmp_path / "outside")
    assert read_list(tmp_path / "outside" / "train.txt") == [parts.parts["train"][0].path]
    moved = (tmp_path / "old").rename(tmp_path / "new")
    assert read_list(moved / "runs" / "split" / "train.txt")[0].samefile(moved / "a.jpg")


@pytest.mark.needs("linux")  # other systems refuse these names
@pytest.mark.parametrize("stem", ["caf\udce9", "bell\a", "two\nlines"])
def test_awkward_file_names_survive_the_xml_and_the_split_lists(stem, tmp_path):
    picture = put_labelled(tmp_path / stem / f"{stem}.jpg", [CUBE], blotches(1))
    put_pictures(tmp_path / stem, f"{stem}.png")
    assert boxes_in(tmp_path) == {f"{stem}/{stem}.jpg": [CUBE[:2]]}
    split(read_dataset(tmp_path).samples).save(tmp_path / "split")
    assert [path.resolve() for path in read_list(tmp_path / "split" / "train.txt")] == [picture.resolve()]

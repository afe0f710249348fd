"""What is mended, what is refused, and that neither makes a picture background."""

import struct
import zlib
from pathlib import Path

import pytest

from teachcam import UserError
from teachcam.boxes import Box
from teachcam.dataset import read_dataset
from teachcam.dataset.formats import voc
from teachcam.dataset.reading.health import check_health
from tests.support import CUBE, MUG, blotches, link, put, put_labelled


def findings(folder):
    return "\n".join(finding.text() for finding in check_health(read_dataset(folder)))


def huge_png():
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", 50_000, 50_000, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", b"") + chunk(b"IEND", b"")


def test_every_bad_file_is_listed_at_once_and_skipping_leaves_them_out(tmp_path):
    folder = tmp_path / "set"
    for name in ("good", "cut-picture", "huge", "entities", "deep", "blank", "twin", "resized", "emptied"):
        put_labelled(folder / f"{name}.jpg", [CUBE])
    put(folder / "cut-picture.jpg", (folder / "good.jpg").read_bytes()[:1500])
    put(folder / "huge.jpg", huge_png())
    put(folder / "entities.xml", '<!DOCTYPE a [<!ENTITY x "xx"><!ENTITY y "&x;&x;">]><annotation>&y;</annotation>')
    put(folder / "deep.xml", "<annotation>" + "<a>" * 5000 + "</a>" * 5000 + "</annotation>")
    put(folder / "blank.xml", "")
    put(folder / "twin.png", blotches(1))
    put(folder / "twin.xml", voc.to_xml(Path("old-name.jpg"), (200, 120), [CUBE]))
    put(folder / "resized.xml", voc.to_xml(Path("resized.jpg"), (400, 400), [CUBE]))
    put(folder / "emptied.xml", voc.to_xml(Path("emptied.jpg"), (200, 120), []))
    put(folder / "classes.txt", "cube")
    put(folder / "emptied.txt", "0 .5 .5 .1 .1")
    put(folder / "no-name.jpg", blotches(2))
    put(folder / "no-name.txt", "0 .5 .5 .1 .1\n4 .5 .5 .1 .1")
    link(folder / "link.jpg", put(tmp_path / "private.jpg", blotches(3)))

    with pytest.raises(UserError) as refusal:
        read_dataset(folder)
    lines = str(refusal.value).splitlines()
    for name, cause in {
        "cut-picture.jpg": "not a readable picture",
        "huge.jpg": "megapixels",
        "entities.xml": "entities",
        "deep.xml": "nested",
        "blank.xml": "cut off",
        "twin.xml": "twin.jpg or twin.png",
        "resized.xml": "400×400",
        "emptied.jpg": "has no box for it",
        "no-name.txt": "class id 4 has no name",
        "link.jpg": "leads out",
    }.items():
        assert any(name in line and cause in line for line in lines), name
    assert [sample.path.name for sample in read_dataset(folder, skip_bad=True).samples] == ["good.jpg"]


def test_a_picture_whose_only_box_is_empty_is_left_out(tmp_path):
    put_labelled(tmp_path / "good.jpg", [CUBE, Box("cube", (5, 5, 5, 5))])
    put_labelled(tmp_path / "dot.jpg", [Box("cube", (5, 5, 5, 5))])
    assert [(s.path.name, len(s.boxes)) for s in read_dataset(tmp_path).samples] == [("good.jpg", 1)]
    assert "dot.jpg (dot.xml): an empty box dropped; the picture is left out" in findings(tmp_path)


def test_boxes_follow_a_picture_that_was_shrunk_after_labelling(tmp_path):
    put_labelled(tmp_path / "a.jpg", [CUBE])
    put(tmp_path / "a.jpg", blotches(0, (100, 60)))
    assert read_dataset(tmp_path).samples[0].boxes.xyxy.tolist() == [[10, 5, 45, 30]]
    assert "a.jpg (a.xml): labelled at 200×120" in findings(tmp_path)


def test_a_label_never_goes_to_a_namesake_in_another_folder(tmp_path):
    put_labelled(tmp_path / "monday" / "1.jpg", [CUBE]).unlink()
    put_labelled(tmp_path / "monday" / "2.jpg", [MUG])
    put(tmp_path / "tuesday" / "1.jpg", blotches(0))
    assert [sample.short_name for sample in read_dataset(tmp_path).samples] == ["monday/2.jpg"]


def test_health_names_each_problem(tmp_path):
    put_labelled(tmp_path / "a.jpg", [CUBE], blotches(0))
    put_labelled(tmp_path / "copy.jpg", [CUBE._replace(label="Cube")], blotches(0))
    put_labelled(tmp_path / "tiny.jpg", [Box("cube", (0, 0, 9, 9))], blotches(1, (2000, 1000)))
    put_labelled(tmp_path / "gone.jpg", [CUBE]).unlink()
    put(tmp_path / "todo.jpg", blotches(2))
    text = findings(tmp_path)
    for expected in ("/copy.jpg", '"Cube" and "cube"', "/tiny.jpg", "gone.xml", "todo.jpg", "Few or no negatives"):
        assert expected in text
    put_labelled(tmp_path / "background.jpg", [])
    assert "negatives." not in findings(tmp_path).splitlines()[-1]


def test_damaged_yaml_is_refused_with_its_line_and_cause(tmp_path):
    put(tmp_path / "a.jpg", blotches(1))
    put(tmp_path / "a.txt", "0 .5 .5 .1 .1")
    put(tmp_path / "data.yaml", "nc: 1\nnames:\n\t0: mug\n")

    with pytest.raises(UserError, match=r"data.yaml: line 3: the YAML is damaged \(found character '\\t'"):
        read_dataset(tmp_path)

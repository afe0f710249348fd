"""Each format in its many spellings."""

import csv
import io
import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from teachcam import UserError
from teachcam.boxes import Box, Boxes
from teachcam.dataset import merge, read_dataset
from teachcam.dataset.formats import voc, yolo
from tests.dataset.folders import boxes_in, coco
from tests.support import CUBE, MUG, blotches, put, put_labelled


@pytest.mark.parametrize(
    "table",
    [
        "filename,class,xmin,ymin,xmax,ymax\na.jpg,cube,20,10,90,60",
        "YMax\tX Max\ty_min\tx_min\tLabel\tImage\r\n60\t90\t10\t20\tcube\ta.jpg\r\n".encode("utf-16"),
        "sep=;\nfile;label;x1;y1;x2;y2\na.jpg;cube;20,2;10,0;90;60\n",
        'file,label,x0,y0,x1,y1\n"a.jpg","cube","20,2","10","90","60"\n,,,,,\n',
        "image,label,left,top,width,height\nimages\\a.jpg,cube,20,10,70,50",
        "image,width,height,label,x,y,w,h\nC:\\Users\\me\\a.jpg,200,120,cube,20,10,70,50",
        "image_id,name,bbox_x,bbox_y,bbox_width,bbox_height\na,cube,20,10,70,50",
        "file,class,x_center,y_center,w,h\na.jpg,cube,0.275,0.29167,0.35,0.41667",
        "file,class,xmin (px),ymin (px),xmax (px),ymax (px)\nA.JPG, cube ,90,60,20,10",
        "a.jpg,20,10,90,60,cube\r",
        "a.jpg,2E+01,10,90,60,cube",
    ],
)
def test_tables(table, tmp_path):
    put(tmp_path / "images" / "a.jpg", blotches(0))
    put(tmp_path / "labels.csv", table)
    assert boxes_in(tmp_path) == {"images/a.jpg": [CUBE[:2]]}


@pytest.mark.parametrize("name", ["Würfel groß", "niño", "pièce"])
def test_table_in_a_windows_code_page(name, tmp_path):
    put(tmp_path / "café.jpg", blotches(0))
    put(tmp_path / "labels.csv", f"file;class;xmin;ymin;xmax;ymax\r\ncafé.jpg;{name};20;10;90;60".encode("cp1252"))
    assert boxes_in(tmp_path) == {"café.jpg": [(name, CUBE.xyxy)]}


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("file,class,xmin,ymin,xmax,ymax\na.jpg,cube,20,10,1.090,60", "thousands"),
        ("file,class,xmin,ymin,xmax,ymax\na.jpg,cube,20,10,90", "line 2"),
        ("file,class,xmin,ymin,xmax,ymax\na.jpg,cube,20,5,10,90,60", "more cells"),
        ("file,class,xmin,ymin,xmax,ymax\na.jpg,cube,20,10,90,60\n,mug,1,1,9,9", "no file name"),
        ("file,class,xmin,ymin,xmax,ymax\na.jpg,cube,nan,10,90,60", "not a number"),
        ("file,class,x,y,w,h\na.jpg,cube,0.1,0.1,0.3,0.3", "corner or a centre"),
        ("file,w,h,class,xmin,ymin,xmax,ymax\na.jpg,200,120", "cut off"),
        ("Datei;Links;Oben;Breite;Höhe;Klasse\na.jpg;20;10;70;50;cube", "not known"),
        ("a.jpg,20,10,,50,cube\na.jpg,20,10,90,60,cube", "line 1"),
        ("file,xmin,ymin,xmax,ymax\na.jpg,20,10,90,60", '"class" column'),
        ("file,class,xmin,ymin,xmax,ymax\n../b.jpg,cube,20,10,90,60", "leads out"),
    ],
)
def test_tables_that_are_refused(table, cause, tmp_path):
    put(tmp_path / "a.jpg", blotches(0))
    put(tmp_path / "labels.csv", table)
    with pytest.raises(UserError, match=f"labels.csv.*{cause}"):
        read_dataset(tmp_path)


def test_headerless_tables_with_a_folder_for_each_class(tmp_path):
    for name in ("cube/1.jpg", "mug/1.jpg", "cube/2.jpg"):
        put(tmp_path / "images" / name, blotches(len(name)))
    put(tmp_path / "annotations" / "cubes.csv", "1.jpg,20,10,90,60,cube")
    put(tmp_path / "annotations" / "mugs.csv", "1.jpg,120,50,180,110,mug\n2.jpg,1,1,9,9,mug")
    assert boxes_in(tmp_path) == {"images/cube/1.jpg": [CUBE[:2]], "images/mug/1.jpg": [MUG[:2]]}


def test_a_table_for_one_part_never_labels_a_namesake_in_another(tmp_path):
    for name in ("train/1.jpg", "train/license2.jpg", "test/1.jpg"):
        put(tmp_path / name, blotches(len(name)))
    put(tmp_path / "train_labels.csv", "1.jpg,20,10,90,60,cube\nlicense2.jpg,20,10,90,60,cube")
    put(tmp_path / "license_test.csv", "1.jpg,120,50,180,110,mug\nlicense2.jpg,120,50,180,110,mug")
    put(tmp_path / "todo.json", json.dumps({"images": [{"id": 1, "file_name": "train/1.jpg"}], "annotations": []}))
    assert list(boxes_in(tmp_path).values()) == [[MUG[:2]], [CUBE[:2]], [CUBE[:2]]]


def test_roboflow_yolo_keeps_its_parts_and_its_names_as_text(tmp_path):
    put(tmp_path / "data.yaml", "train: ../train/images\nval: ../valid/images\nnames: [no, 007]\ndownload: exit 1")
    for part, line in (("train", "0 .275 .29167 .35 .41667"), ("valid", "1 .1 .25 .45 .25 .3 .5"), ("test", "")):
        put(tmp_path / part / "images" / "a.jpg", blotches(len(line)))
        put(tmp_path / part / "labels" / "a.txt", line)
    put(tmp_path / "README.roboflow.txt", "Exported from somewhere")
    assert [sample.part for sample in read_dataset(tmp_path).samples] == ["test", "train", "val"]
    assert list(boxes_in(tmp_path).values()) == [[], [("no", CUBE.xyxy)], [("007", (20, 30, 90, 60))]]


def test_yolo_ids_are_those_of_each_folders_own_list(tmp_path):
    for folder, names in (("monday", "cube\nmug"), ("tuesday", "mug\ncube")):
        put(tmp_path / folder / "1.jpg", blotches(len(folder)))
        put(tmp_path / folder / "1.txt", "0 .275 .29167 .35 .41667")
        put(tmp_path / folder / "classes.txt", names)
    assert [boxes[0][0] for boxes in boxes_in(tmp_path).values()] == ["cube", "mug"]


def test_voc_layout_keeps_its_image_sets(tmp_path):
    for name, part in (("a", "train"), ("b", "val"), ("c", "test")):
        put_labelled(tmp_path / "JPEGImages" / f"{name}.jpg", [CUBE], xml=tmp_path / "Annotations" / f"{name}.xml")
        put(tmp_path / "ImageSets" / "Main" / f"{part}.txt", f"{name}\r\n")
    put(tmp_path / "ImageSets" / "Main" / "cube_train.txt", "a 1\nb -1\n")
    assert [sample.part for sample in read_dataset(tmp_path).samples] == ["train", "val", "test"]


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_drawn_on_the_stored_picture_are_turned_upright(orientation, tmp_path):
    stored = np.zeros((200, 120, 3), np.uint8)
    stored[20:80, 50:110] = 255
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(stored).save(tmp_path / "a.png", exif=exif)
    put(tmp_path / "a.xml", voc.to_xml(Path("a.png"), (120, 200), [Box("mug", (50, 20, 110, 80))]))
    with Image.open(tmp_path / "a.png") as image:
        assert boxes_in(tmp_path) == {"a.png": [("mug", ImageOps.exif_transpose(image).getbbox())]}


def test_two_formats_are_read_once_and_a_picture_in_only_one_is_kept(tmp_path):
    put_labelled(tmp_path / "a.jpg", [CUBE])
    put(tmp_path / "all.csv", "a.jpg,20,10,90,60,cube")
    assert "Pascal VOC (its CSV labels" in read_dataset(tmp_path).origins[0]
    put(tmp_path / "b.jpg", blotches(1))
    put(tmp_path / "all.csv", "a.jpg,20,10,90,60,cube\nb.jpg,120,50,180,110,mug")
    assert boxes_in(tmp_path) == {"a.jpg": [CUBE[:2]], "b.jpg": [MUG[:2]]}


def test_datasets_merge_by_class_name(tmp_path):
    put_labelled(tmp_path / "one" / "a.jpg", [MUG])
    put_labelled(tmp_path / "two" / "a.jpg", [CUBE, MUG])
    merged = merge([read_dataset(tmp_path / name) for name in ("one", "two")])
    assert merged.names == ("mug", "cube")
    assert [sample.boxes.class_ids.tolist() for sample in merged.samples] == [[0], [1, 0]]


def as_voc(boxes):
    return {"a.xml": voc.to_xml(Path("a.jpg"), (200, 120), boxes)}


def as_yolo(boxes):
    table = Boxes.of(boxes)
    return {"a.txt": yolo.to_text(table, 200, 120), "classes.txt": "\n".join(table.names)}


def as_coco(boxes):
    return {"coco.json": coco({"a.jpg": boxes})}


def as_createml(boxes):
    def place(x0, y0, x1, y1):
        return {"x": (x0 + x1) / 2, "y": (y0 + y1) / 2, "width": x1 - x0, "height": y1 - y0}

    annotations = [{"label": box.label, "coordinates": place(*box.xyxy)} for box in boxes]
    return {"a.json": json.dumps([{"image": "stale.jpg", "annotations": annotations}])}


def as_csv(boxes):
    rows = [("file", "class", "xmin", "ymin", "xmax", "ymax"), *(("a.jpg", box.label, *box.xyxy) for box in boxes)]
    csv.writer(text := io.StringIO(), delimiter=";").writerows(rows)
    return {"labels.csv": text.getvalue()}


NAMES = st.text("abZ09 é猫<&\"',;#", min_size=1, max_size=8).map(str.strip).filter(bool)
BOXES = st.builds(
    lambda name, x, y, width, height: Box(name, (x, y, x + width, y + height)),
    *(NAMES, st.integers(0, 100), st.integers(0, 60), st.integers(2, 100), st.integers(2, 60)),
)


@pytest.mark.parametrize("written", [as_voc, as_yolo, as_coco, as_createml, as_csv])
@given(boxes=st.lists(BOXES, min_size=1, max_size=5))
def test_round_trip(written, boxes):
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (written(boxes) | {"a.jpg": blotches(0)}).items():
            put(Path(folder, name), content)
        (read,) = boxes_in(Path(folder)).values()
    assert sorted(read) == sorted(box[:2] for box in boxes)

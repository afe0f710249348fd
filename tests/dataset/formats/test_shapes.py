"""Each tool's shapes become the upright box around them."""

import json

import pytest

from teachcam import UserError
from teachcam.boxes import Box
from teachcam.dataset import read_dataset
from teachcam.dataset.formats import voc
from tests.dataset.folders import boxes_in, coco, put_pictures, said_about
from tests.support import CUBE, MUG, put

UNTURNED = Box("cube", (30, 0, 80, 70))  # CUBE, before a quarter turn
EDGES = "<xmin>30</xmin><ymin>0</ymin><xmax>80</xmax><ymax>70</ymax>"
TURNED = (
    f"<bndbox>{EDGES}</bndbox><attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>"
)
CORNER_AND_SIZE = {"label": "cube", "x": 20, "y": 10, "width": 70, "height": 50}
MASK = {"iscrowd": 1, "segmentation": {"counts": [24000], "size": [120, 200]}}


def as_voc(shape):
    return f"<annotation><object><name>cube</name>{shape}</object></annotation>"


def as_cvat(shapes):
    return f'<annotations><image name="a.jpg" width="200" height="120"><tag label="day"/>{shapes}</image></annotations>'


def as_labelme(kind, points, **more):
    shapes = [{"label": "cube", "shape_type": kind, "points": points}]
    return json.dumps({"version": "2.4", "shapes": shapes, "imagePath": "..\\old\\name.jpg", **more})


def as_label_studio(kind, **value):
    region = {"type": kind, "original_width": 200, "original_height": 120, "value": {kind: ["cube"], **value}}
    done = {"data": {"image": "/data/upload/3/81726354-a.jpg"}, "annotations": [{"result": [region]}]}
    return json.dumps([done, {"data": {"image": "b.jpg"}, "annotations": [{"was_cancelled": True, "result": []}]}])


FILES = {
    "voc turned": ("a.xml", as_voc(TURNED)),
    "voc points": ("a.xml", as_voc("<polygon><pt><x>20</x><y>60</y></pt><pt><x>90</x><y>10</y></pt></polygon>")),
    "roLabelImg": (
        "a.xml",
        as_voc("<robndbox><cx>55</cx><cy>35</cy><w>50</w><h>70</h><angle>1.5708</angle></robndbox>"),
    ),
    "cvat turned": ("all.xml", as_cvat('<box label="cube" xtl="30" ytl="0" xbr="80" ybr="70" rotation="270"/>')),
    "cvat polygon": ("all.xml", as_cvat('<polygon label="cube" points="20,30;50,10;90,60"/>')),
    "cvat ellipse": ("all.xml", as_cvat('<ellipse label="cube" cx="55" cy="35" rx="25" ry="35" rotation="90"/>')),
    "cvat mask": ("all.xml", as_cvat('<mask label="cube" rle="0, 3500" left="20" top="10" width="70" height="50"/>')),
    "coco turned": ("all.json", coco({"a.jpg": [UNTURNED]}, attributes={"rotation": 90})),
    "coco mask": ("all.json", coco({"a.jpg": [CUBE]}, attributes={"occluded": False}, **MASK)),
    "coco outline": ("all.json", coco({"a.jpg": [CUBE]}, bbox=[], segmentation=[[20, 30, 50, 10], [90, 60, 50, 50]])),
    "coco upload": ("all.json", coco({"../../media/upload/1/0a1b2c3d-a.jpg": [CUBE]})),
    "coco address": ("all.json", coco({"/data/local-files/?d=photos%5Ca.jpg": [CUBE]})),
    "labelme polygon": ("a.json", as_labelme("polygon", [[20, 30], [50, 10], [90, 60]])),
    "anylabeling": ("a.json", as_labelme("rectangle", [[20, 10], [90, 10], [90, 60], [20, 60]])),
    "studio": ("all.json", as_label_studio("rectanglelabels", x=10, y=8.333, width=35, height=41.667)),
    "studio turned": (
        "all.json",
        as_label_studio("rectanglelabels", x=45, y=8.333, width=25, height=58.333, rotation=90),
    ),
    "studio polygon": ("all.json", as_label_studio("polygonlabels", points=[[10, 50], [45, 8.333], [30, 30]])),
    "edge impulse": ("info.labels", json.dumps({"files": [{"path": "a.jpg", "boundingBoxes": [CORNER_AND_SIZE]}]})),
}


@pytest.mark.parametrize("case", FILES)
def test_the_same_box_from_every_tool(case, tmp_path):
    put_pictures(tmp_path, "a.jpg", "b.jpg")
    name, content = FILES[case]
    put(tmp_path / name, content)
    assert boxes_in(tmp_path) == {"a.jpg": [CUBE[:2]]}


def test_a_circle_gives_its_box_and_a_point_gives_no_negative(tmp_path):
    put_pictures(tmp_path, "a.jpg", "b.jpg")
    put(tmp_path / "a.json", as_labelme("circle", [[50, 50], [53, 54]]))
    put(tmp_path / "b.json", as_labelme("point", [[50, 50]]))
    assert boxes_in(tmp_path) == {"a.jpg": [("cube", (45, 45, 55, 55))]}
    assert "b.jpg (b.json): a point shape dropped; the picture is left out" in said_about(tmp_path)


def test_a_shape_of_an_unknown_type_is_refused(tmp_path):
    put_pictures(tmp_path, "a.jpg")
    put(tmp_path / "a.json", as_labelme("star", [[20, 10], [90, 60]]))
    with pytest.raises(UserError, match="the shape type 'star' is not known"):
        read_dataset(tmp_path)


def test_label_studios_results_for_one_region_give_one_box(tmp_path):
    put_pictures(tmp_path, "a.jpg")
    tasks = json.loads(FILES["studio"][1])
    results = tasks[0]["annotations"][0]["result"]
    results[0]["id"] = "r1"
    names = results[0]["value"].pop("rectanglelabels")
    results += [results[0] | {"value": results[0]["value"] | {"labels": names}}, {"value": {"choices": ["day"]}}]
    put(tmp_path / "all.json", json.dumps(tasks))
    assert boxes_in(tmp_path) == {"a.jpg": [CUBE[:2]]}


def test_a_real_crowd_is_dropped(tmp_path):
    put_pictures(tmp_path, "a.jpg")
    content = json.loads(coco({"a.jpg": [CUBE, MUG]}))
    content["annotations"][1] |= MASK
    put(tmp_path / "all.json", json.dumps(content))
    assert boxes_in(tmp_path) == {"a.jpg": [CUBE[:2]]}


def test_cvat_tracks_label_the_frames_that_show_them(tmp_path):
    put_pictures(tmp_path, "images/frame_000000.PNG", "images/frame_000001.PNG")
    boxes = "".join(f'<box frame="{n}" outside="{n}" xtl="20" ytl="10" xbr="90" ybr="60"/>' for n in (0, 1))
    put(tmp_path / "annotations.xml", f'<annotations><track label="cube">{boxes}</track></annotations>')
    assert boxes_in(tmp_path) == {"images/frame_000000.PNG": [CUBE[:2]]}


def test_datumaros_sister_files_are_not_read_twice(tmp_path):
    put_pictures(tmp_path, "a.jpg")
    put(tmp_path / "instances_default.json", coco({"a.jpg": [CUBE, CUBE._replace(xyxy=MUG.xyxy)]}))
    put(tmp_path / "person_keypoints_default.json", coco({"a.jpg": [CUBE]}))
    put(tmp_path / "labels_default.json", coco({"a.jpg": [MUG]}, bbox=None))
    assert boxes_in(tmp_path) == {"a.jpg": [CUBE[:2], ("cube", MUG.xyxy)]}


def test_a_turned_voc_box_is_not_turned_again_once_it_is_edited(tmp_path):
    put_pictures(tmp_path, "a.jpg")
    root = voc.parse(put(tmp_path / "a.xml", as_voc(TURNED)))
    put(
        tmp_path / "a.xml",
        voc.to_xml(tmp_path / "a.jpg", (200, 120), [CUBE._replace(xyxy=(1, 2, 30, 40))], root, root[:]),
    )
    assert boxes_in(tmp_path) == {"a.jpg": [("cube", (1, 2, 30, 40))]}


def test_a_sidecar_over_ten_megabytes_is_refused_unless_that_is_its_picture(tmp_path):
    put_pictures(tmp_path, "a.jpg")
    put(tmp_path / "a.json", as_labelme("rectangle", [[20, 10], [90, 60]], imageData="QUJD" * 2_600_000))
    assert boxes_in(tmp_path) == {"a.jpg": [CUBE[:2]]}
    put(tmp_path / "a.json", json.dumps([{"image": "a.jpg", "annotations": [], "note": "QUJD" * 2_600_000}]))
    with pytest.raises(UserError, match=r"a\.json: larger than 10 MB"):
        read_dataset(tmp_path)


def part(label, group, x, kind="polygon"):
    return {"label": label, "group_id": group, "shape_type": kind, "points": [[x, x // 2], [x + 10, x // 2 + 20]]}


@pytest.mark.parametrize("group", [0, 7, "7"])
def test_labelmes_parts_of_one_class_and_group_are_one_object(group, tmp_path):
    put_pictures(tmp_path, "a.jpg")
    shapes = [part("cube", group, 10), part("mug", group, 30), part("cube", None, 50), part("cube", None, 70)]
    shapes += [part("cube", 8, 90), part("cube", group, 110, "rectangle"), part("cube", group, 150, "point")]
    put(tmp_path / "a.json", json.dumps({"version": "5.4.1", "shapes": shapes}))
    assert boxes_in(tmp_path)["a.jpg"] == [
        ("cube", (10, 5, 120, 75)),
        ("mug", (30, 15, 40, 35)),
        ("cube", (50, 25, 60, 45)),
        ("cube", (70, 35, 80, 55)),
        ("cube", (90, 45, 100, 65)),
    ]


def test_cvats_grouped_outlines_are_one_object_and_its_grouped_boxes_are_not(tmp_path):
    put_pictures(tmp_path, "a.jpg")
    shapes = [f'<polygon label="cube" group_id="1" points="{points}"/>' for points in ("20,10;30,60", "70,20;90,50")]
    shapes += [f'<box label="mug" group_id="2" xtl="{x}" ytl="5" xbr="{x + 9}" ybr="25"/>' for x in (100, 150)]
    put(tmp_path / "all.xml", as_cvat("".join(shapes)))
    assert boxes_in(tmp_path)["a.jpg"] == [CUBE[:2], ("mug", (100, 5, 109, 25)), ("mug", (150, 5, 159, 25))]

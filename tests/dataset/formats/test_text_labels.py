"""YOLO rows and tables, whose numbers do not say what they are."""

import pytest

from teachcam import UserError
from teachcam.dataset import read_dataset
from teachcam.dataset.reading.health import summary
from tests.dataset.folders import boxes_in, put_pictures, said_about
from tests.support import CUBE, MUG, put

BOX = "0 .275 .29167 .35 .41667"  # CUBE


@pytest.fixture
def folder(tmp_path):
    put_pictures(tmp_path, "a.jpg")
    put(tmp_path / "data.yaml", "names: [cube]\n")
    return tmp_path


@pytest.mark.parametrize("extras", [".87", "12", ".87 1", ".87 12", "1 .87", ".2 .2 2 0 0 0", ".2 .2 1 .3 .3 1"])
def test_what_follows_a_box_is_not_an_outline(extras, folder):
    put(folder / "a.txt", f"{BOX} {extras}")
    assert boxes_in(folder) == {"a.jpg": [CUBE[:2]]}
    assert ("A detector seems" in said_about(folder)) == (len(extras.split()) <= 2)


@pytest.mark.parametrize("extras", [".2 .2 .3 .4", ".2 .2 .9 .3 .4 .8", ".2 .2 0 0 .3 .4"])
def test_bare_keypoints_need_the_task_to_be_named(extras, folder):
    put(folder / "a.txt", f"{BOX} {extras}")
    with pytest.raises(UserError, match="task: pose"):
        read_dataset(folder)
    put(folder / "data.yaml", "names: [cube]\ntask: pose")
    assert boxes_in(folder) == {"a.jpg": [CUBE[:2]]}


@pytest.mark.parametrize(
    "rows",
    [
        ".45 .45 .55 .45 .55 .55 .45 .55",
        ".45 .45 .55 .47 .5 .55 .45 .45",
        ".45 .45 .55 .47 .5 .55\n0 .1 .1 .9 .1 .5 .9",
        ".45 .45 .55 .47 .5 .55\n0 .45 .45 .55 .47 .54 .5 .5 .55",
    ],
)
def test_a_small_outline_in_the_middle_is_not_a_box_with_keypoints(rows, folder):
    put(folder / "a.txt", f"0 {rows}")
    assert boxes_in(folder)["a.jpg"][0] == ("cube", (90, 54, 110, 66))


def test_a_stock_list_serves_only_where_the_user_has_none(tmp_path):
    for name, (list_name, names) in {"own": ("obj.names", "mug"), "stock": ("coco.names", "person")}.items():
        put_pictures(tmp_path, f"{name}/{name}.jpg")
        put(tmp_path / name / f"{name}.txt", BOX)
        put(tmp_path / name / list_name, names)
    assert read_dataset(tmp_path).names == ("mug", "person")
    put(tmp_path / "classes.txt", "cube")
    assert read_dataset(tmp_path).names == ("mug", "cube")
    assert "stock/coco.names: a list that comes with a tool; classes.txt is used" in said_about(tmp_path)


@pytest.mark.parametrize(
    ("names", "encoding"),
    [("立方体 杯子", "gbk"), ("큐브 머그컵", "cp949"), ("κύβος κούπα", "cp1253"), ("hrneček lžíce", "cp1250")],
)
def test_the_code_page_is_named_beside_the_classes(names, encoding, tmp_path):
    put_pictures(tmp_path, "a.jpg")
    put(tmp_path / "a.txt", f"{BOX}\n1 .5 .5 .1 .1")
    for saved_as in (encoding, "utf-16", "utf-8"):
        put(tmp_path / "classes.txt", names.replace(" ", "\r\n").encode(saved_as))
        dataset = read_dataset(tmp_path)
        assert dataset.names == tuple(names.split())
        assert summary(dataset).splitlines()[-1].startswith("Not Unicode") == (saved_as == encoding)


def test_one_swapped_row_with_no_header_is_mended_only_if_the_rows_cannot_be_sizes(folder):
    put(folder / "b.csv", "a.jpg,20,10,70,50,cube\na.jpg,5,5,70,50,cube\na.jpg,120,50,60,60,mug")
    with pytest.raises(UserError, match=r"b\.csv: it has no header"):
        read_dataset(folder)
    put(folder / "b.csv", "a.jpg,20,10,90,60,cube\na.jpg,20,10,90,60,cube\na.jpg,180,110,120,50,mug")
    assert boxes_in(folder) == {"a.jpg": [CUBE[:2], CUBE[:2], MUG[:2]]}


def test_open_images_needs_its_names_and_has_groups(folder):
    rows = "a,/m/01,.1,.45,.0833,.5,0\na,/m/01,0,1,0,1,1"
    put(folder / "bbox.csv", f"ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf\n{rows}")
    with pytest.raises(UserError, match="/m/01 has no name"):
        read_dataset(folder)
    put(folder / "metadata" / "classes.csv", 'LabelName,DisplayName\n/m/01,"Cube, puzzle"')
    assert boxes_in(folder) == {"a.jpg": [("Cube, puzzle", CUBE.xyxy)]}


def test_the_limit_on_boxes_counts_all_classes(folder):
    put(folder / "b.csv", "".join(f"a.jpg,20,10,90,60,{name}\n" for name in "ab") * 5001)
    with pytest.raises(UserError, match="more than 10,000 boxes"):
        read_dataset(folder)

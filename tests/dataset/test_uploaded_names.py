"""Label Studio renames what is uploaded, and its exports still find the user's own pictures."""

import json

import pytest

from teachcam import UserError
from teachcam.dataset import read_dataset
from tests.dataset.folders import boxes_in, coco, put_pictures
from tests.dataset.formats.test_shapes import FILES
from tests.support import CUBE, put

UPLOADS = {
    "desk photo.jpg": "5fa3c9d1-desk_photo",
    "IMG_0042 (1).jpg": "bf4793a2-IMG_0042_1",
    "Tom's mug & cup, v1.2.jpg": "0a1b2c3d-Toms_mug__cup_v1.2",
    "café.jpg": "1eeb5d73-cafe",
    "küche 1.jpg": "1eeb5d74-k%C3%BCche_1",
    "shelf.jpg": "1eeb5d75-shelf",
}


def as_json(folder, stems):
    task = json.loads(FILES["studio"][1])[0]
    put(folder / "all.json", json.dumps([task | {"data": {"image": f"/data/upload/4/{stem}.jpg"}} for stem in stems]))


def as_coco(folder, stems):
    put(folder / "result.json", coco({f"images/{stem}.jpg": [CUBE] for stem in stems}))


def as_voc(folder, stems):
    edges = "<xmin>20</xmin><ymin>10</ymin><xmax>90</xmax><ymax>60</ymax>"
    for stem in stems:
        content = f"<filename>{stem}.jpg</filename><object><name>cube</name><bndbox>{edges}</bndbox></object>"
        put(folder / "Annotations" / f"{stem}.xml", f"<annotation>{content}</annotation>")


@pytest.mark.parametrize("export", [as_json, as_coco, as_voc])
def test_each_upload_finds_the_picture_that_gave_its_name(export, tmp_path):
    put_pictures(tmp_path / "images", *UPLOADS)
    export(tmp_path, UPLOADS.values())
    assert boxes_in(tmp_path) == {f"images/{name}": [CUBE[:2]] for name in UPLOADS}


@pytest.mark.parametrize("export", [as_json, as_coco, as_voc])
def test_a_name_that_two_pictures_could_have_given_is_refused(export, tmp_path):
    put_pictures(tmp_path / "images", "a (1).jpg", "a_1.jpg")
    export(tmp_path, ["5fa3c9d1-a_1"])
    with pytest.raises(UserError, match=r"could belong to images/a \(1\).jpg or images/a_1.jpg"):
        read_dataset(tmp_path)

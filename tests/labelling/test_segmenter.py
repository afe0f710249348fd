"""The segmenter, with its real weights."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from teachcam import UserError
from teachcam.boxes import Box, overlaps
from teachcam.dataset.editing.workspace import Workspace
from teachcam.labelling.carrying.suggestions import carry_through
from teachcam.labelling.sam.network import Sam
from teachcam.labelling.sam.outlines import outline_in
from teachcam.labelling.segmenter import PICTURE_SIDE, Click
from teachcam.pictures import inspect_picture
from teachcam.synthesis.cube.scenes import DemoScene
from teachcam.synthesis.outlines import OutlineCache
from teachcam.system.progress import progress_bar
from tests.labelling.footage import clip, iou, moving_object, thing
from tests.support import put, put_labelled
from tests.synthesis.test_outlines import BOX, ring

PICTURE, BOXES = DemoScene(640, 360).at(0)
(CUBE,) = BOXES
CENTRE = np.reshape(CUBE.xyxy, (2, 2)).mean(axis=0)


def carried(folder, segmenter, count=None):
    workspace = Workspace(folder)
    return list(carry_through(workspace, workspace.entries[:count], progress_bar, segmenter).values())


def test_a_click_on_a_sticker_gives_the_cube_and_keeps_its_outline(segmenter, tmp_path):
    path = put(tmp_path / "cube.jpg", PICTURE)
    segmenter.warm_up()
    segmenter.show(path)
    picked = segmenter.pick(path, [Click(*CENTRE + 9)])
    assert iou(picked.xyxy, CUBE.xyxy) > 0.85
    assert OutlineCache().get(inspect_picture(path).digest, np.round(picked.xyxy)).any()
    assert iou(segmenter.pick(path, [Click(*CENTRE + 9), Click(3, 3, on_object=False)]).xyxy, CUBE.xyxy) > 0.85
    assert segmenter.pick(path, [Click(*CENTRE, on_object=False)]) is None


def test_a_picture_that_is_replaced_by_a_huge_one_is_looked_at_anew_in_its_own_pixels(segmenter, tmp_path):
    scale = PICTURE_SIDE // 640 + 1
    segmenter.show(path := put(tmp_path / "cube.jpg", np.zeros_like(PICTURE)))
    put(path, cv2.resize(PICTURE, None, fx=scale, fy=scale))
    assert iou(segmenter.pick(path, [Click(*scale * (CENTRE + 9))]).xyxy, scale * BOXES.xyxy[0]) > 0.85


def test_an_object_is_followed_and_found_again_after_hiding(segmenter, tmp_path):
    clip(tmp_path, 5, {1: [thing(1)]}, hidden=[3])
    found = carried(tmp_path, segmenter)
    assert [(len(boxes), missing) for boxes, missing in found] == [(1, 0), (0, 0), (1, 0), (0, 1), (1, 0)]
    assert iou(found[4].boxes[0].xyxy, thing(4).xyxy) > 0.8


def test_twins_get_a_box_each(segmenter, tmp_path):
    pair = np.hstack([moving_object(20)[0][:, :300]] * 2)
    twins = [thing(20), Box("thing", tuple(np.add(thing(20).xyxy, (300, 0, 300, 0)).tolist()))]
    put_labelled(tmp_path / "0.jpg", twins, pair)
    put(tmp_path / "1.jpg", pair)
    _, (boxes, missing) = carried(tmp_path, segmenter)
    assert not missing and all(overlaps(twin, boxes, 0.8) for twin in twins)


def test_loose_photos_get_a_box_only_where_the_object_is(segmenter, tmp_path):
    put_labelled(tmp_path / "a.jpg", [CUBE], PICTURE)
    put(tmp_path / "b.jpg", PICTURE[:, ::-1].copy())
    put(tmp_path / "c.jpg", np.full_like(PICTURE, 99))
    _, mirrored, blank = carried(tmp_path, segmenter, 1)
    assert iou(mirrored.boxes[0].xyxy, BOXES.mirrored(640).xyxy[0]) > 0.8 and not blank.boxes


def test_two_threads_get_the_same_outline_with_its_hole():
    sam, (picture, truth) = Sam(threads=1), ring()
    with ThreadPoolExecutor() as pool:
        first, second, outside = pool.map(lambda box: outline_in(sam, picture, box), [BOX, BOX, BOX + 999])
    assert ((first > 127) & (truth > 127)).sum() / ((first > 127) | (truth > 127)).sum() > 0.9
    assert np.array_equal(first, second) and outside is None


def test_an_unreadable_picture_and_damaged_weights_are_named(segmenter, tmp_path):
    with pytest.raises(UserError, match=r"text\.jpg"):
        segmenter.show(put(tmp_path / "text.jpg", "hello"))
    put(tmp_path / "encoder.onnx", b"litter" * 999)
    with pytest.raises(UserError, match=r"encoder\.onnx: missing or damaged"):
        outline_in(Sam(folder=tmp_path), PICTURE, BOX)

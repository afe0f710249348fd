"""A large JPEG is decoded at a reduced size, which must not show in what is found."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from teachcam.boxes import pairwise_iou
from teachcam.inference.shipped import crop_for_look
from teachcam.pictures import Photo, files_under, read_picture
from tests.painted import ColourModel
from tests.support import cube_frames, put


@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_boxes_are_in_the_upright_picture_at_its_full_size(detector, orientation):
    upright, exif = cv2.resize(cube_frames(1)[0], (3331, 1875)), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(np.rot90(upright[..., ::-1], {1: 0, 3: 2, 6: 1}[orientation])).save("a.jpg", exif=exif)
    photo = Photo(Path("a.jpg"))
    assert photo.size == (3331, 1875) and photo.at_least(0.2).shape == (469, 833, 3)
    (best, *_), expected = detector.timed_photo(photo)[0], detector(upright)
    assert pairwise_iou(np.array([best.xyxy]), expected.xyxy[:1]) > 0.9


def test_real_cubes_are_found_as_in_the_whole_picture(detector, data):
    scores, overlaps = [], []
    for path in files_under(data / "cubes-mixed" / "images")[::40]:
        scale = 3400 / max((picture := read_picture(path)).shape)
        large = put(Path("a.jpg"), cv2.resize(picture, None, fx=scale, fy=scale))
        whole, reduced = detector.timed(cv2.imread(str(large)), 0.1)[0], detector.timed_photo(Photo(large), 0.1)[0]
        scores.append(abs(whole.scores.max(initial=0.1) - reduced.scores.max(initial=0.1)))
        overlaps.append(pairwise_iou(whole.xyxy[:1], reduced.xyxy).max(initial=0))
    assert np.mean(scores) < 0.04 and np.median(overlaps) > 0.95


@pytest.mark.parametrize("side", [96, 400])
def test_a_second_look_sees_the_finest_detail_that_its_crop_can_hold(side):
    stripes = np.arange(3328) // (side // 32) % 2 * 255
    path = put(Path("a.jpg"), np.tile(np.uint8(stripes)[:, None], (800, 1, 3)))
    model, crops, xyxy = ColourModel(), [], np.float32([200, 200, 200 + side, 200 + side])
    model.xyxy, describe = xyxy[None] / 4, model.describe  # the finder sees a quarter
    model.describe = lambda each, threads=None: crops.extend(each) or describe(each)
    model.timed_photo(Photo(path))
    expected = crop_for_look(read_picture(path), xyxy)
    assert crops[0].std() > 0.93 * expected.std()
    assert np.corrcoef(crops[0].ravel(), expected.ravel())[0, 1] > 0.9

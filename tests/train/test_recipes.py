"""The recipes of the bundled weights, at a tiny scale."""

from pathlib import Path

import numpy as np

from teachcam import Detector
from teachcam.boxes import Boxes
from teachcam.inference.model_file import main_finder
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.inference.opening import read_model
from teachcam.runs.schedule import Schedule
from teachcam.scoring.metrics import Evaluation
from teachcam.synthesis.backdrops import Backdrops
from teachcam.synthesis.collage import Collage
from teachcam.synthesis.cube.hands import random_grip
from teachcam.synthesis.cube.scenes import CUBE_CLASS, random_room, random_scene
from teachcam.synthesis.cube.views import CubeViews, Mix, Source
from teachcam.synthesis.decoys import scrap_of
from tests.support import CUBE, blotches, cube_frames, put
from train.recipes.cubes.assess import false_alarms, threshold_for
from train.recipes.cubes.doubts import with_look


def test_the_cube_recipes_boxes_are_where_the_bundled_model_sees_cubes():
    rng = np.random.default_rng(0)
    photos = [random_scene(rng, 416, 320) for _ in range(4)]
    backdrops = Backdrops([put(Path("room.jpg"), random_room(rng, 416, 320))], rng)
    alarms = [((random_room(rng, 416, 320), Boxes.of([], [CUBE_CLASS])), np.array([10.0, 10, 60, 60]))]
    views = CubeViews([Source(photos, 1)], backdrops, [scrap_of(blotches(0), rng)], rng, alarms, Mix(), variety=20)
    detector, pairs = Detector(conf=0.1), []
    for picture, boxes in (view for _ in range(8) for view in views.batch(6, Schedule())):
        pairs.append((boxes, detector(np.pad(picture, [(0, 416 - len(picture))] * 2 + [(0, 0)]))))
    assert Evaluation(pairs).scores(0.5).map50 > 0.7


def test_the_search_for_false_alarms_keeps_each_box_once_with_a_picture_that_has_no_label():
    cube, wall = put(Path("cube.jpg"), cube_frames(1)[0]), put(Path("wall.jpg"), np.full((90, 160, 3), 128, np.uint8))
    (((picture, labels), box),) = false_alarms(BUNDLED_MODEL, [cube, wall, cube])
    assert len(labels) == 0 and np.allclose(box, Detector()(picture).xyxy[0])


def test_the_cube_threshold_lets_one_cube_free_picture_in_a_hundred_have_a_box():
    nothing = Boxes.of([], [CUBE.label])
    pairs = [(nothing, Boxes.of([CUBE._replace(score=score)])) for score in np.linspace(0.003, 0.6, 200)]
    assert threshold_for(pairs) == 0.6 and threshold_for(pairs[:100] + pairs[-1:]) == 0.31


def test_hands_cover_part_of_what_they_hold_and_leave_its_box_as_it_is():
    rng, shares = np.random.default_rng(0), []
    blue = np.full((64, 64, 4), (255, 0, 0, 255), np.uint8)
    for _ in range(12):
        collage = Collage((np.zeros((200, 200, 3), np.uint8), Boxes.of([], [CUBE_CLASS])), rng)
        collage.add(blue, (40, 40), 0, CUBE_CLASS, grip=random_grip(rng))
        picture, boxes = collage.as_it_is()
        x0, y0, x1, y1 = boxes.xyxy[0].astype(int)
        is_skin = picture[..., 2] > picture[..., 0]
        assert boxes.sizes.max() < 50 and is_skin.sum() > is_skin[y0:y1, x0:x1].sum()
        shares.append(is_skin[y0:y1, x0:x1].mean())
    assert np.mean(shares) > 0.15 and max(shares) < 0.7


def test_the_cubes_second_look_is_fitted_to_doubtful_boxes_and_sure_ones_get_none():
    rng, plain = np.random.default_rng(0), read_model(put(Path("plain.onnx"), main_finder(BUNDLED_MODEL)))
    backdrops = Backdrops([put(Path("room.jpg"), blotches(0))], rng)
    views = CubeViews([], backdrops, [], rng, [], Mix(photographs=0, harsh=1), variety=20)
    rooms = [(random_room(rng, 416, 320), Boxes.of([], [CUBE_CLASS])) for _ in range(3)]
    model = with_look(plain, [views.view(352) for _ in range(16)], [random_scene(rng, 416, 320)], rooms)
    assert all(map(len, model.objects[0].descriptions)) and not model.objects[0].crops
    looking, finder = Detector(model), Detector(plain)
    assert looking.has_looks and list(looking(frame := cube_frames(1)[0])) == list(finder(frame))
    assert not looking.find(frame)[0].needs_look.any() and not any(len(looking(room)) for room, _ in rooms)

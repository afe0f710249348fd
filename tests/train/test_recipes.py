"""The recipes of the bundled weights, at a tiny scale."""

from pathlib import Path

import numpy as np

from teachcam import Detector
from teachcam.boxes import Boxes
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.runs.schedule import Schedule
from teachcam.scoring.metrics import Evaluation
from teachcam.synthesis.backdrops import Backdrops
from teachcam.synthesis.cube.scenes import CUBE_CLASS, random_room, random_scene
from teachcam.synthesis.cube.views import CubeViews, Mix, Source
from teachcam.synthesis.decoys import scrap_of
from tests.support import CUBE, blotches, cube_frames, put
from train.recipes.cubes.assess import CHOOSING, false_alarms, threshold_for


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
    assert threshold_for({CHOOSING: pairs}) == 0.6 and threshold_for({CHOOSING: pairs[:100] + pairs[-1:]}) == 0.31

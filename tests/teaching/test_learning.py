import numpy as np
import pytest

from teachcam import Boxes, Detector
from teachcam.boxes import Box
from teachcam.errors import UserError
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.inference.objects import Model
from teachcam.inference.opening import read_model
from teachcam.synthesis.cube.scenes import CUBE_CLASS, random_room, random_scene
from teachcam.teaching.learning import learn, learn_missed, learn_mistake
from tests.drawn_objects import exactly_found, picture_of, pictures_of

NEW = range(100, 108)


@pytest.fixture(scope="module")
def ball():
    return learn(Model(), pictures_of("ball", range(10)))


def boxes_of(model, pictures, name):
    detector = Detector(model)
    return [[box for box in detector(picture) if box.label == name] for picture, _ in pictures]


def test_an_object_is_found_in_new_pictures_and_nothing_else_is(ball):
    detector, rng = Detector(ball), np.random.default_rng(0)
    assert exactly_found(detector, pictures_of("ball", NEW)) >= 7
    others = [*(picture_of(["card", "star"], seed)[0] for seed in NEW), *(random_room(rng, 416, 234) for _ in NEW)]
    assert sum(len(detector(picture)) for picture in others) <= 1


def test_a_second_object_leaves_the_first_exactly_as_it_was(ball):
    both, together = learn(ball, pictures_of("card", range(10))), [picture_of(["ball", "card"], seed) for seed in NEW]
    assert both.names == ("ball", "card") and exactly_found(Detector(both), together) >= 6
    assert boxes_of(both, together, "ball") == boxes_of(ball, together, "ball")


def test_a_look_alike_is_told_from_the_first_object_which_had_claimed_it(ball):
    alike = pictures_of("blue ball", NEW)
    assert sum(map(len, boxes_of(ball, alike, "ball"))) >= 6
    detector = Detector(learn(ball, pictures_of("blue ball", range(10, 20))))
    assert exactly_found(detector, alike) >= 6 and exactly_found(detector, pictures_of("ball", NEW)) >= 6


def test_more_pictures_join_the_object_however_its_name_is_spelled(ball):
    more = learn(
        ball,
        [
            (picture, Boxes.of(box._replace(label="Ball") for box in boxes))
            for picture, boxes in pictures_of("ball", [20])
        ],
    )
    assert more.names == ("ball",) and len(more.objects[0].crops) == len(ball.objects[0].crops) + 1


def test_one_click_teaches_an_object_beside_the_cube_which_is_found_as_before(detector):
    picture, truth = picture_of(["star"], 0)
    model = learn_missed(read_model(BUNDLED_MODEL), picture, truth.xyxy[0], "star")
    assert exactly_found(Detector(model), pictures_of("star", NEW)) >= 6
    scenes = [random_scene(np.random.default_rng(seed), 416, 234, cubes=2) for seed in range(4)]
    assert boxes_of(model, scenes, CUBE_CLASS) == [list(detector(picture)) for picture, _ in scenes]


def test_not_this_removes_a_wrong_box_keeps_the_object_and_can_be_taken_back(ball):
    picture, truth = picture_of(["blue ball"], 100)
    (wrong,) = Detector(ball)(picture)
    corrected = learn_mistake(ball, picture, np.array(wrong.xyxy), "ball")
    assert not len(Detector(corrected)(picture)) and not len(Detector(corrected)(np.roll(picture, 9, axis=1)))
    assert exactly_found(Detector(corrected), pictures_of("ball", NEW)) >= 6
    assert Detector(learn_missed(corrected, picture, truth.xyxy[0], "ball"))(picture).labels == ["ball"]


def test_a_box_that_a_trained_finder_is_sure_of_can_be_corrected_too(detector):
    picture = random_scene(np.random.default_rng(3), 416, 234, cubes=1)[0]
    (cube,) = detector(picture)
    corrected = Detector(learn_mistake(read_model(BUNDLED_MODEL), picture, np.array(cube.xyxy), "rubix cube"))
    assert not len(corrected(picture))
    scenes = [random_scene(np.random.default_rng(seed), 416, 234, cubes=1)[0] for seed in range(10, 20)]
    assert sum(len(corrected(scene)) for scene in scenes) >= sum(len(detector(scene)) for scene in scenes) - 3


def test_what_a_trained_finder_misses_is_added_through_the_general_one_with_one_box_for_each(detector):
    def as_cubes(seeds):
        return [(p, Boxes.of(b._replace(label=CUBE_CLASS) for b in boxes)) for p, boxes in pictures_of("star", seeds)]

    model = learn(read_model(BUNDLED_MODEL), as_cubes(range(6)))
    assert model.names == (CUBE_CLASS,) and exactly_found(detector, as_cubes(NEW)) == 0
    assert exactly_found(Detector(model), as_cubes(NEW)) >= 6
    scene = random_scene(np.random.default_rng(3), 416, 234, cubes=1)[0]
    assert list(Detector(model)(scene)) == list(detector(scene))


def test_what_cannot_be_learned_is_refused(ball):
    picture = picture_of([], 0)[0]
    with pytest.raises(UserError, match="too small"):
        learn_missed(ball, picture, np.array([5, 5, 9, 9]), "ball")
    with pytest.raises(UserError, match='"dot" has no box of 10 pixels'):
        learn(ball, [(picture, Boxes.of([Box("dot", (5, 5, 9, 9))]))])
    with pytest.raises(UserError, match='knows no "card"'):
        learn_mistake(ball, picture, np.array([5, 5, 90, 90]), "card")

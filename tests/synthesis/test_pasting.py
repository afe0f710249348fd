import cv2
import numpy as np
import pytest

from teachcam.boxes import Box, Boxes, pairwise_iou
from teachcam.pictures import digest_of
from teachcam.synthesis import collage
from teachcam.synthesis.backdrops import Backdrops
from teachcam.synthesis.collage import Collage, Composite
from teachcam.synthesis.direction import directed_classes
from teachcam.synthesis.pasted_views import CutOuts, Paster
from teachcam.synthesis.sprites import masked, posed, trimmed
from teachcam.synthesis.views import mirror, window
from tests.support import blotches, put


def red_box(picture):
    x, y, width, height = cv2.boundingRect(((picture[..., 2] > 25) & (picture[..., 1] < 10)).astype(np.uint8))
    return np.array([[x, y, x + width, y + height]], float)


def bar():
    return masked(np.full((40, 120, 3), (0, 0, 255), np.uint8), np.full((40, 120), 255, np.uint8))


@pytest.mark.parametrize("seed", range(10))
def test_a_windows_box_stays_on_its_object(seed):
    rng, picture = np.random.default_rng(seed), np.zeros((300, 400, 3), np.uint8)
    picture[100:180, 150:260] = (0, 0, 255)
    boxes = Boxes.of([Box("red", (150, 100, 260, 180))])
    view = window((picture, boxes), (224, 192), rng.uniform(0.5, 1.5, 2), boxes.xyxy[0], rng)
    for picture, boxes in (view, mirror(view)):
        assert picture.shape == (192, 224, 3) and pairwise_iou(boxes.xyxy, red_box(picture)) > 0.75


@pytest.mark.parametrize("seed", range(10))
def test_a_pasted_objects_box_is_tight_at_any_angle(seed, monkeypatch):
    monkeypatch.setattr(Collage, "hold", lambda *_: None)
    monkeypatch.setattr(collage.cv2, "line", lambda *_: None)
    view = Collage((np.zeros((224, 224, 3), np.uint8), Boxes.of([], ["red"])), np.random.default_rng(seed))
    view.add(bar(), (90, 150), 37 * seed, "red")
    picture, boxes = view.as_it_is()
    assert boxes.labels == ["red"] and pairwise_iou(boxes.xyxy, red_box(picture)) > 0.8


def test_decoys_get_no_box_and_cover_no_object():
    taken = Boxes.of([Box("red", (60, 60, 160, 160))])
    view = Collage((np.zeros((224, 224, 3), np.uint8), taken), np.random.default_rng(0))
    for _ in range(10):
        view.add(bar(), (30, 60), 0)
    picture, boxes = view.as_it_is()
    assert list(boxes) == list(taken) and picture.any() and not picture[75:145, 75:145].any()


def test_composites_show_objects_at_every_size_and_apart():
    rng = np.random.default_rng(0)
    paster = Paster(CutOuts(("red",), {"red": [bar()]}), Backdrops([], rng), rng)
    views = [paster.composite(224).boxes for _ in range(60)]
    sides = np.concatenate([boxes.sizes.max(axis=1) for boxes in views])
    assert sides.min() < 32 and sides.max() > 180 and any(len(boxes) == 0 for boxes in views)
    assert all(np.triu(pairwise_iou(boxes.xyxy, boxes.xyxy), 1).max(initial=0) < 0.15 for boxes in views)


@pytest.mark.parametrize("kind", [Composite, lambda *view: view])
def test_only_a_composites_false_alarms_come_back(kind):
    rng, green = np.random.default_rng(0), np.full((224, 224, 3), (0, 255, 0), np.uint8)
    backdrops = Backdrops([], rng)
    backdrops.view = backdrops.any_recent = lambda side=224: np.zeros((side, side, 3), np.uint8)
    paster = Paster(CutOuts(("red",), {}), backdrops, rng)
    for _ in range(40):
        paster.note_false_alarm(kind(green, Boxes.of()), np.array([50.0, 50, 120, 120]))
    pictures = np.array([paster.composite(224).picture for _ in range(20)], int)
    is_green = (pictures[..., 1] - pictures[..., [0, 2]].max(axis=-1) > 100).sum(axis=(1, 2)) > 1000
    assert is_green.any() == (kind is Composite)


def test_unwanted_and_damaged_backdrops_are_passed_over(tmp_path):
    good, own = put(tmp_path / "a.jpg", blotches(1)), put(tmp_path / "b.jpg", blotches(2))
    damaged = put(tmp_path / "c.jpg", "no picture")
    backdrops = Backdrops([good, own, damaged], np.random.default_rng(0), {digest_of(own)})
    assert all(backdrops.view(224).shape == (224, 224, 3) for _ in range(30))
    assert (backdrops.digests, list(backdrops.unreadable)) == ({digest_of(good)}, [damaged])


def arrows(degrees, rng, on_card=False, spread=8):
    mask = cv2.arrowedLine(np.zeros((120, 120), np.uint8), (15, 60), (105, 60), [255], 14, tipLength=0.45)
    sprite = masked(np.full((120, 120, 3), (30, 30, 200), np.uint8), mask)
    if on_card:
        sprite = masked(cv2.merge([255 - mask] * 3), np.full_like(mask, 255))
    return [posed(trimmed(sprite), rng.uniform(60, 120), degrees + rng.normal(0, spread), 0.2, rng) for _ in range(12)]


@pytest.mark.parametrize("on_card", [False, True])
@pytest.mark.parametrize("degrees", [90, 180])
def test_classes_that_differ_by_direction_are_found_by_their_look(degrees, on_card):
    rng = np.random.default_rng(0)
    ball = masked(blotches(0, (80, 80)), cv2.circle(np.zeros((80, 80), np.uint8), (40, 40), 39, [255], -1))
    sprites = {"go": arrows(0, rng, on_card), "stop": arrows(degrees, rng, on_card), "ball": [ball]}
    assert directed_classes(sprites) == {"go", "stop"}


def test_look_alikes_that_lie_at_any_angle_may_be_turned():
    rng = np.random.default_rng(0)
    assert not directed_classes({name: arrows(0, rng, spread=200) for name in ("cup", "setup")})


@pytest.mark.parametrize("name", ["thumbs_up", "ThumbsDown", "left hand", "leftarrow", "6"])
def test_a_name_can_say_that_direction_matters(name):
    assert directed_classes({name: [bar()]}) == {name}


def test_upright_classes_are_never_turned():
    rng = np.random.default_rng(0)
    paster = Paster(CutOuts(("red",), {"red": [bar()]}, {"red"}), Backdrops([], rng), rng)
    sizes = np.concatenate([paster.composite(224).boxes.sizes for _ in range(40)])
    assert (sizes[:, 0] > sizes[:, 1]).mean() > 0.95  # the rest are partly hidden

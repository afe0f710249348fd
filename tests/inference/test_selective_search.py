import cv2
import numpy as np
import pytest

from teachcam.boxes import pairwise_iou
from teachcam.dataset import read_dataset
from teachcam.inference.model_info import ModelInfo
from teachcam.inference.selective_search import network_inputs, propose
from teachcam.pictures import read_picture
from teachcam.pictures.letterbox import Letterbox
from tests.support import blotches


def test_an_object_of_many_colours_is_grouped_into_one_box():
    picture = blotches(0, (416, 256)) // 8 + 150
    stickers = np.random.default_rng(0).integers(0, 256, (3, 3, 3), np.uint8)
    picture[40:112, 250:322] = cv2.resize(stickers, (72, 72), interpolation=cv2.INTER_NEAREST)
    proposals = propose(picture, 30)
    assert len(proposals) <= 30 and pairwise_iou(np.array([[250, 40, 322, 112]]), proposals).max() > 0.7


def test_a_blank_picture_is_one_proposal():
    assert propose(np.zeros((32, 416, 3), np.uint8), 100).tolist() == [[0, 0, 416, 32]]


def test_a_network_gets_the_proposals_that_it_trained_on_and_others_get_none():
    picture = blotches(1, (416, 256))
    blob = Letterbox.fit((416, 256), (416, 416)).blob(picture)
    np.testing.assert_array_equal(network_inputs(blob, 20)[1], propose(picture, 20))
    assert len(network_inputs(blob, 0)) == 1


def test_most_real_cubes_are_proposed(data):
    samples = read_dataset(data / "rubiks-emaraic").samples[::10]
    best = [pairwise_iou(s.boxes.xyxy, propose(read_picture(s.path), 100)).max(axis=1) for s in samples]
    assert (np.concatenate(best) > 0.5).mean() > 0.8


@pytest.mark.parametrize("proposals", [0, 100])
def test_a_model_says_how_many_proposals_it_takes(proposals):
    info = ModelInfo(("mug",), proposals=proposals)
    assert ModelInfo.from_metadata(info.to_metadata()) == info


def test_too_many_proposals_are_refused():
    with pytest.raises(ValueError, match="the limit is 2000"):
        ModelInfo(("mug",), proposals=10**6)

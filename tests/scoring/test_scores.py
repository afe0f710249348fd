import base64
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import cv2
import numpy as np
import pytest

from teachcam import UserError, evaluate
from teachcam.boxes import Box, Boxes
from teachcam.colours import FALSE_COLOUR, MISSED_COLOUR, RIGHT_COLOUR
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.scoring.metrics import Evaluation
from teachcam.synthesis.cube.scenes import DemoScene
from tests.support import CUBE, MUG, blotches, put_labelled

NAMES = ("cube", "mug", "pen")


def random_pair(rng):
    def boxes(count):
        corners = rng.uniform(0, 150, (count, 2))
        return np.hstack([corners, corners + rng.uniform(20, 90, (count, 2))])

    count = rng.integers(0, 7)
    truth = Boxes(boxes(count), rng.integers(0, 3, count), np.ones(count), NAMES)
    near = rng.integers(0, count, 2 * count) if count else np.array([], int)
    strays = rng.choice([3, 400], p=[0.9, 0.1])  # enough to pass COCO's limit of 100 a class
    xyxy = np.vstack([truth.xyxy[near] + rng.normal(0, 3, (len(near), 4)), boxes(strays)])
    classes = np.append(truth.class_ids[near], rng.integers(0, 3, strays))
    scores = np.append(rng.uniform(0.1, 1, len(near)), rng.uniform(0, 0.6, strays))
    return truth, Boxes(xyxy, classes, scores, NAMES)[np.argsort(-scores)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.needs("pycocotools")
def test_map_agrees_with_pycocotools(seed):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    rng = np.random.default_rng(seed)
    pairs = [random_pair(rng) for _ in range(40)]

    def annotations(side):
        return [
            {"image_id": image, "category_id": int(c), "bbox": [*xyxy[:2], *size], "score": score, "area": size.prod()}
            for image, boxes in enumerate(pair[side] for pair in pairs)
            for xyxy, size, c, score in zip(boxes.xyxy, boxes.sizes, boxes.class_ids, boxes.scores, strict=True)
        ]

    truth = COCO()
    truth.dataset = {
        "images": [{"id": index} for index in range(len(pairs))],
        "categories": [{"id": index} for index in range(3)],
        "annotations": [item | {"id": index, "iscrowd": 0} for index, item in enumerate(annotations(0), 1)],
    }
    truth.createIndex()
    oracle = COCOeval(truth, truth.loadRes(annotations(1)), "bbox")
    oracle.evaluate()
    oracle.accumulate()
    precision, ours = oracle.eval["precision"][..., 0, -1], Evaluation(pairs)
    for class_id, expected in [(None, precision), *((index, precision[..., index]) for index in range(3))]:
        scores = ours.scores(0.5, class_id)
        assert 0.1 < scores.map50_95 < scores.map50 < 0.99
        assert (scores.map50, scores.map50_95) == pytest.approx((expected[0].mean(), expected.mean()), abs=1e-4)


def test_scores_at_a_threshold():
    loose = Box("cube", (20, 10, 90, 50), 0.9)
    pairs = [
        (Boxes.of([CUBE, MUG], NAMES), Boxes.of([loose, Box("pen", MUG.xyxy, 0.8), MUG._replace(score=0.1)], NAMES)),
        (Boxes.of([], NAMES), Boxes.of([CUBE._replace(score=0.6)], NAMES)),
    ]
    scores = Evaluation(pairs).scores(0.5)
    assert (scores.precision, scores.recall, scores.mean_iou, scores.false_alarms) == pytest.approx(
        (1 / 3, 0.5, 0.4, 1)
    )
    assert Evaluation(pairs).confusion(0.5).tolist() == [[1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0], [1, 0, 0, 0]]


def test_the_threshold_falls_midway_between_right_and_wrong():
    found = Boxes.of([CUBE._replace(score=0.8), MUG._replace(score=0.4)], NAMES)
    assert Evaluation([(Boxes.of([CUBE], NAMES), found)]).best_threshold() == pytest.approx(0.6, abs=0.02)


def test_evaluate_writes_a_self_contained_report_in_which_names_stay_text(tmp_path):
    name = '<script>alert("$x_{")</script>'
    picture, truth = DemoScene(640, 360).at(0)
    put_labelled(tmp_path / "set" / "found.jpg", [Box(name, truth.xyxy[0].tolist())], picture)
    put_labelled(tmp_path / "set" / "<img src=x>.jpg", [CUBE._replace(label=name)], np.zeros_like(picture))
    evaluate.main([str(BUNDLED_MODEL), str(tmp_path / "set"), "--json", "scores.json", "--out", "report"])

    scores = json.loads(Path("scores.json").read_text())
    assert (scores["recall"], scores["precision"], len(scores["mistakes"])) == (0.5, 1, 1)
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, values: tags.append((tag, dict(values))), texts.append
    parser.feed(Path("report", "report.html").read_text(encoding="utf-8"))
    assert not {"script", "link", "a"} & {tag for tag, _ in tags}
    assert [values["src"][:11] for tag, values in tags if tag == "img"] == ["data:image/"] * 3
    assert {name, "set/<img src=x>.jpg"} <= {text.strip() for text in texts}


def test_the_report_opens_with_plain_words_and_pictures_in_which_only_what_is_right_is_green(tmp_path):
    picture, (cube,) = DemoScene(640, 360).at(0)
    put_labelled(tmp_path / "set" / "found.jpg", [cube], picture)
    put_labelled(tmp_path / "set" / "missed.jpg", [cube], np.zeros_like(picture))
    put_labelled(tmp_path / "set" / "false.jpg", [], picture[:, ::-1].copy())
    evaluate.main([str(BUNDLED_MODEL), str(tmp_path / "set"), "--out", "report"])
    opening = Path("report", "report.html").read_text(encoding="utf-8").partition("<h2>Details")[0]
    words = " ".join(re.sub("<[^>]*>", " ", opening).split())
    assert "it found 1 of 2 objects, with 1 wrong box." in words and not re.search("mAP|IoU|recall|precision", words)
    colours = [RIGHT_COLOUR, MISSED_COLOUR, FALSE_COLOUR]
    for content, colour in zip(re.findall('base64,([^"]*)', opening), colours, strict=True):
        card = cv2.imdecode(np.frombuffer(base64.b64decode(content), np.uint8), cv2.IMREAD_COLOR_RGB)
        edge = card[round(cube.xyxy[3] * card.shape[0] / 360)].astype(int)  # the row of the box's lower side
        assert max(colours, key=lambda each: (np.abs(edge - each).sum(axis=1) < 150).sum()) == colour


def test_evaluate_refuses_a_dataset_with_no_class_in_common(tmp_path):
    put_labelled(tmp_path / "a.jpg", [CUBE, MUG], blotches(0))
    with pytest.raises(UserError, match="no class is in both"):
        evaluate.main([str(BUNDLED_MODEL), str(tmp_path)])

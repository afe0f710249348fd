from pathlib import Path

import numpy as np
import pytest

from teachcam.boxes import Boxes
from teachcam.dataset import read_dataset
from teachcam.runs.results import Comparison, Mistakes, Standing
from teachcam.scoring.before_and_after import compare, independent_groups, settle_on_composites, standing
from teachcam.scoring.generalisation import Trial
from teachcam.scoring.metrics import Evaluation
from teachcam.scoring.scores import Scored
from tests.support import CUBE, MUG, blotches, put_labelled

RIGHT, MISSED, FAINT = [CUBE], [], [CUBE._replace(score=0.4)]
WRONG, OTHER_CLASS = [CUBE, MUG._replace(label="cube")], [CUBE, MUG]


def pictures(count, stem="photo"):
    for index in range(count):
        put_labelled(Path(stem, f"{stem}-{index:03}.jpg"), [CUBE], blotches(index))
    return read_dataset(Path(stem)).samples


def scored(samples, answers, threshold=0.5, is_seen=False):
    pairs = [(Boxes.of([CUBE], ["cube", "mug"]), Boxes.of(found, ["cube", "mug"])) for found in answers]
    return Scored("", samples, Evaluation(pairs), threshold, (is_seen,) * len(samples))


@pytest.mark.parametrize(
    ("answers", "expected", "mistakes"),
    [
        ([MISSED] * 9, Standing.WORSE, Mistakes(9, 0)),
        ([WRONG] * 9, Standing.WORSE, Mistakes(0, 9)),
        ([MISSED] + [RIGHT] * 8, Standing.UNCLEAR, Mistakes(1, 0)),
        ([OTHER_CLASS] * 9, Standing.UNCLEAR, Mistakes(0, 0)),
    ],
)
def test_misses_and_wrong_boxes_both_count(answers, expected, mistakes):
    samples = pictures(9, "take")
    new, perfect = scored(samples, answers), scored(samples, [RIGHT] * 9)
    comparison = compare(new, perfect, "it")
    assert (comparison.standing, comparison.mistakes) == (expected, mistakes)
    assert (compare(perfect, new, "it").standing is Standing.BETTER) == (expected is Standing.WORSE)


@pytest.mark.parametrize(("frames", "expected"), [(2, Standing.UNCLEAR), (3, Standing.WORSE)])
def test_a_short_take_shows_a_complete_failure(frames, expected):
    samples = pictures(frames, "take")
    assert compare(scored(samples, [MISSED] * frames), scored(samples, [RIGHT] * frames), "it").standing is expected


def test_each_model_has_its_own_threshold_and_an_unfair_advantage_is_named():
    samples = pictures(5)
    comparison = compare(scored(samples, [FAINT] * 5), scored(samples, [FAINT] * 5, 0.3, is_seen=True), "it")
    assert comparison.headline.startswith("Worse than it") and "had trained on 5" in comparison.figures


@pytest.mark.parametrize(("stem", "expected"), [("take", Standing.UNCLEAR), ("photo", Standing.WORSE)])
def test_six_neighbouring_frames_are_less_evidence_than_six_photos(stem, expected):
    samples = pictures(36, stem)
    new = scored(samples, [MISSED] * 6 + [RIGHT] * 30)
    assert compare(new, scored(samples, [RIGHT] * 36), "it").standing is expected


def test_equal_models_whose_mistakes_last_for_frames_are_seldom_told_apart():
    groups, rng = independent_groups(pictures(36, "take")), np.random.default_rng(0)

    def mistakes():
        return np.repeat(rng.random(10) < 0.25, 4)[rng.integers(4) :][:36].astype(int)

    gains = [mistakes() - mistakes() for _ in range(1000)]
    assert sum(standing(each, groups) is Standing.WORSE for each in gains) < 50 + 3 * 7  # 5%, and sampling error
    assert sum(standing(each, [[index] for index in range(36)]) is Standing.WORSE for each in gains) > 120


class AlwaysRight:
    conf = 0.5

    def __call__(self, picture):
        return Boxes.of([CUBE._replace(label="Cube"), MUG])


@pytest.mark.parametrize(
    ("earlier_missed", "answers", "expected"),
    [
        (0, [MISSED, RIGHT] * 18, Standing.WORSE),
        (1, [MISSED, RIGHT] * 18, Standing.UNCLEAR),  # the new one did better on a real picture
        (0, ([MISSED] + [RIGHT] * 8) * 4, Standing.UNCLEAR),
        (0, [RIGHT] * 36, Standing.UNCLEAR),
    ],
)
def test_composites_decide_what_the_real_pictures_cannot(earlier_missed, answers, expected):
    truth = Boxes.of([CUBE])
    trial = Trial(turned=[(truth, Boxes.of(found, truth.names)) for found in answers], composites=[(None, truth)] * 36)
    unclear = Comparison("it", Standing.UNCLEAR, 3, Mistakes(0, 0), Mistakes(earlier_missed, 0))
    settled = settle_on_composites(unclear, trial, 0.5, AlwaysRight())
    assert settled.standing is expected and ("composites" in settled.figures) == (expected is Standing.WORSE)

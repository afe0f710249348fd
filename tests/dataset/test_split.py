from collections import Counter

import numpy as np
import pytest

from teachcam import UserError, convert
from teachcam.dataset import likeness, read_dataset
from teachcam.dataset.split import split
from tests.support import CUBE, MUG, blotches, contents, put, put_labelled


def put_take(folder, name, seed, boxes, frames=12):
    """A slow pan: neighbours are alike, and its two ends are not."""
    scene = np.hstack([blotches(seed), blotches(seed + 100)])
    for index in range(frames):
        put_labelled(folder / f"{name}{index}.jpg", boxes, scene[:, 6 * index : 6 * index + 200])


def takes_in(samples):
    return {sample.path.stem.rstrip("0123456789") for sample in samples}


def test_takes_stay_whole_and_every_class_is_on_both_sides(tmp_path):
    for seed, name in enumerate("abcdef"):
        put_take(tmp_path, name, seed, [CUBE if seed < 4 else MUG])
    samples = read_dataset(tmp_path).samples
    result = split(samples)
    assert not takes_in(result.parts["train"]) & takes_in(result.parts["val"])
    for part in ("train", "val"):
        assert {sample.boxes.labels[0] for sample in result.parts[part]} == {"cube", "mug"}
    assert not result.is_optimistic
    assert split(samples).parts == result.parts


def test_near_duplicates_with_unrelated_names_stay_together(tmp_path):
    for seed in range(30):
        put_labelled(tmp_path / f"photo-{seed}.jpg", [CUBE], blotches(seed))
        put_labelled(tmp_path / f"{seed}-darker.jpg", [CUBE], (blotches(seed) * 0.7).astype(np.uint8))
    held = [sample.path.stem.removeprefix("photo-").removesuffix("-darker") for sample in validation_of(tmp_path)]
    assert 6 <= len(held) == 2 * len(set(held)) <= 14


def validation_of(folder, seen=frozenset()):
    return split(read_dataset(folder).samples, seen).parts["val"]


def test_a_negative_inside_a_take_does_not_force_a_cut(tmp_path):
    put_take(tmp_path, "a", 0, [CUBE], frames=20)
    put_take(tmp_path, "b", 1, [CUBE])
    put_take(tmp_path, "b", 1, [], frames=1)
    assert takes_in(validation_of(tmp_path)) == {"b"}


def test_one_background_take_does_not_tie_the_other_takes_together(tmp_path):
    for seed in range(3):
        put_take(tmp_path, f"take-00{seed}_", seed, [CUBE])
        put_labelled(tmp_path / f"take-009_{seed}.jpg", [], blotches(seed) // 2)
    result = split(read_dataset(tmp_path).samples)
    assert len(takes_in(result.parts["val"])) == 1 and not result.is_optimistic


def test_roboflows_versions_of_one_photo_stay_together(tmp_path):
    for seed in range(60):
        put_labelled(tmp_path / f"IMG{seed // 3}_jpg.rf.{seed}f.jpg", [CUBE], blotches(seed))
    held = [sample.path.name.partition("_")[0] for sample in validation_of(tmp_path)]
    assert 0 < len(held) == 3 * len(set(held))


def test_one_take_is_split_with_a_warning(tmp_path):
    put_take(tmp_path, "frame", 0, [CUBE], frames=20)
    result = split(read_dataset(tmp_path).samples)
    assert result.parts["val"] and result.is_optimistic and "only one take" in result.findings[0].title


@pytest.mark.parametrize("frames", [(60, 60), (100, 7), (25, 300, 12)])
@pytest.mark.parametrize("is_first_seen", [False, True])
def test_within_takes_every_take_is_on_both_sides(frames, is_first_seen, tmp_path):
    for seed, count in enumerate(frames):
        scene = np.hstack([blotches(seed + 100 * part) for part in range(3)])
        for index in range(count):
            put_labelled(tmp_path / f"take-00{seed}_{index:04}.jpg", [CUBE], scene[:, index : index + 200])
    put_take(tmp_path, "take-009_", 9, [])
    samples = read_dataset(tmp_path).samples
    seen = {sample.facts.digest for sample in samples[: frames[0] * is_first_seen]}
    result = split(samples, seen, within_takes=True)
    held = Counter(sample.path.name[:8] for sample in result.parts["val"])
    for name, count in Counter(sample.path.name[:8] for sample in samples).items():
        assert 0.1 <= held[name] / count <= 0.2
    assert result.spare == result.parts["val"] and result.is_optimistic


def test_within_takes_loose_photos_are_split_as_ever_and_a_named_part_is_never_spare(tmp_path):
    for seed in range(20):
        put_labelled(tmp_path / "train" / f"{seed}.jpg", [CUBE], blotches(seed))
    samples = read_dataset(tmp_path).samples
    assert split(samples, within_takes=True) == split(samples) and len(split(samples).spare) == 3
    put_labelled(tmp_path / "val" / "mine.jpg", [CUBE], blotches(99))
    result = split(read_dataset(tmp_path).samples, within_takes=True)
    assert len(result.parts["val"]) == 1 and result.spare == []


def test_pictures_that_the_base_has_seen_stay_out_of_validation(tmp_path):
    for seed in range(40):
        put_labelled(tmp_path / f"{seed}.jpg", [CUBE], blotches(seed))
    first_choice = {sample.facts.digest for sample in validation_of(tmp_path)}
    second_choice = {sample.facts.digest for sample in validation_of(tmp_path, first_choice)}
    assert second_choice and not first_choice & second_choice


def test_existing_parts_are_kept_and_a_leak_between_them_is_named(tmp_path):
    for part, seed in (("train", 0), ("val", 1), ("test", 0)):
        put_labelled(tmp_path / part / f"{part}.jpg", [CUBE], blotches(seed))
    result = split(read_dataset(tmp_path).samples)
    assert all([sample.path.stem for sample in samples] == [part] for part, samples in result.parts.items())
    assert result.findings[0].items == ("test.jpg",)


def test_near_duplicates_are_found_beyond_one_block():
    vectors = np.random.default_rng(0).normal(size=(3 * likeness.BLOCK, 64))
    vectors[-100:] = vectors[:100] + np.random.default_rng(1).normal(0, 0.1, (100, 64))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    groups = likeness.groups_of(len(vectors), likeness.near_duplicates(vectors))
    assert sorted(g for g in groups if len(g) > 1) == [[index, len(vectors) - 100 + index] for index in range(100)]


@pytest.mark.needs("train")
def test_ultralytics_finds_every_converted_box(tmp_path, monkeypatch):
    from ultralytics.data.dataset import YOLODataset
    from ultralytics.data.utils import check_det_dataset

    monkeypatch.setattr("ultralytics.data.utils.check_font", lambda *_: None)  # it would download one
    for seed in range(10):
        put_labelled(tmp_path / "set" / str(seed % 2) / f"{seed // 2}.jpg", [CUBE, MUG][: seed % 3], blotches(seed))
    convert.main([str(tmp_path / "set"), "--out", str(tmp_path / "out")])
    config = check_det_dataset(str(tmp_path / "out" / "data.yaml"), autodownload=False)
    labels = [label for part in ("train", "val") for label in YOLODataset(config[part], data=config).labels]
    assert (len(labels), sum(len(label["cls"]) for label in labels)) == (10, 9)


@pytest.mark.parametrize("out", ["set/converted", "taken"])
def test_convert_writes_neither_into_the_dataset_nor_over_anything(out, tmp_path):
    put_labelled(tmp_path / "set" / "a.jpg", [CUBE])
    put(tmp_path / "taken" / "data.yaml", "mine")
    before = contents(tmp_path)
    with pytest.raises(UserError, match="never"):
        convert.main([str(tmp_path / "set"), "--out", str(tmp_path / out)])
    assert contents(tmp_path) == before

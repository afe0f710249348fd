import cv2
import numpy as np
import platformdirs
import pytest

from teachcam.synthesis.outlines import OutlineCache, if_sound, rough_outline

BOX = np.array([60.0, 40, 200, 180])


def ring():
    """A picture, and the true outline over BOX."""
    mask = np.zeros((240, 320), np.uint8)
    cv2.circle(mask, (130, 110), 56, 255, 28)
    picture = np.random.default_rng(0).normal(170, 6, (240, 320, 3)).astype(np.uint8)
    picture[mask > 0] //= np.uint8([5, 4, 1])
    return picture, mask[40:180, 60:200]


def agreement(mask, truth):
    return ((mask > 127) & (truth > 127)).sum() / ((mask > 127) | (truth > 127)).sum()


def test_a_rough_outline_keeps_a_hole():
    picture, truth = ring()
    assert agreement(rough_outline(picture, BOX + 0.3), truth) > 0.9


@pytest.mark.parametrize(
    "box", [(0, 0, 320, 240), (-9, -9, 400, 400), (5, 5, 8, 90), (400, 0, 500, 50), (0, 0, 320, 7)]
)
def test_a_box_with_no_surroundings_or_no_object_has_no_outline(box):
    assert rough_outline(ring()[0], np.array(box, float)) is None


def test_outlines_in_fragments_or_short_of_their_box_are_bad_and_specks_are_dropped():
    whole = ring()[1]
    specked, halves, short = whole.copy(), whole.copy(), whole.copy()
    specked[:3, :3], halves[65:75], short[:60] = 255, 0, 0
    assert np.array_equal(if_sound(specked), whole)
    assert if_sound(halves) is None and if_sound(short) is None and if_sound(0 * whole) is None


def test_the_cache_finds_a_rounded_box_in_the_same_picture_only():
    mask = ring()[1]
    OutlineCache().put("a", BOX + 0.4, mask)
    OutlineCache().put("a", BOX + 20, 0 * mask)
    cache = OutlineCache()
    assert np.array_equal(cache.get("a", BOX + np.array([2, -2, 0, 1])), mask)
    assert not cache.get("a", BOX + 20).any()
    assert cache.get("b", BOX) is None and cache.get("a", BOX + 8) is None


def test_the_cache_forgets_the_oldest(monkeypatch):
    monkeypatch.setattr(OutlineCache, "MAX_OUTLINES", 2)
    cache = OutlineCache()
    for digest in "abc":
        cache.put(digest, BOX, ring()[1])
    assert [cache.get(digest, BOX) is not None for digest in "abc"] == [False, True, True]


def test_a_damaged_cache_starts_again_and_an_unwritable_one_stays_empty():
    path = platformdirs.user_cache_path("teachcam") / "outlines.sqlite"
    path.write_bytes(b"litter" * 999)
    cache = OutlineCache()
    assert cache.get("a", BOX) is None
    cache.put("a", BOX, ring()[1])
    assert cache.get("a", BOX) is not None
    path.unlink()
    path.mkdir()
    cache.put("a", BOX, ring()[1])
    assert cache.get("a", BOX) is None

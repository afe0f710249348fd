from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from teachcam import UserError
from tests.synthesis.test_outlines import BOX, agreement, ring
from train.segmenter.outlines import Outliner


def test_two_threads_get_the_same_outline_with_its_hole(segmenter_folder):
    outliner, (picture, truth) = Outliner(segmenter_folder), ring()
    with ThreadPoolExecutor() as pool:
        first, second, outside = pool.map(lambda box: outliner(picture, box), [BOX, BOX, BOX + 999])
    assert agreement(first, truth) > 0.9 and np.array_equal(first, second) and outside is None


def test_damaged_weights_are_named(segmenter):
    (segmenter / "model.safetensors").write_bytes(b"litter" * 999)
    with pytest.raises(UserError, match=r"damaged.*teachcam fetch segmenter"):
        Outliner(segmenter)

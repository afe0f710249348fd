"""Objects that cost no learning, for tests of how they are kept."""

from dataclasses import replace

import numpy as np

from teachcam.inference.crops import crop_of
from teachcam.inference.objects import Head, KnownObject
from teachcam.inference.shipped import DESCRIPTION_LENGTH, FEATURE_LENGTH
from teachcam.teaching.collection import Taught
from tests.support import blotches

BLIND = Head(ranking=np.float32([0] * (FEATURE_LENGTH + 1) + [-9]), look=np.zeros(DESCRIPTION_LENGTH + 1, np.float32))


def one_more_crop(name, **how):
    """Work for `Collection.teach`. The number of an object's crops then tells its version."""

    def work(model):
        known = (model.named(name) or KnownObject(name)).with_head(BLIND)
        crops = (*known.crops, crop_of(blotches(0), np.float32([[20, 20, 60, 60]])))
        return Taught(model.with_object(replace(known, crops=crops)), f"crop {len(crops)}", "Learned.", (name,), **how)

    return work

"""Small labelled folders, and what is read from them."""

import json

import numpy as np

from teachcam.boxes import Boxes
from teachcam.dataset import read_dataset
from tests.support import blotches, put


def boxes_in(folder, **options):
    return {
        sample.path.relative_to(folder.resolve()).as_posix(): [(b.label, tuple(np.round(b.xyxy))) for b in sample.boxes]
        for sample in read_dataset(folder, **options).samples
    }


def said_about(folder, **options):
    return "\n".join(finding.text() for finding in read_dataset(folder, **options).findings)


def put_pictures(folder, *names):
    for seed, name in enumerate(names):
        put(folder / name, blotches(seed))


def coco(pictures, **fields):
    """`pictures` has the boxes of each name, and `fields` are added to every annotation."""
    names = Boxes.of(box for boxes in pictures.values() for box in boxes).names
    annotations = [
        {"image_id": index, "category_id": 3 * names.index(label), "bbox": [x0, y0, x1 - x0, y1 - y0], **fields}
        for index, boxes in enumerate(pictures.values())
        for label, (x0, y0, x1, y1), *_ in boxes
    ]
    images = [{"id": index, "file_name": name} for index, name in enumerate(pictures)]
    categories = [{"id": 3 * index, "name": name} for index, name in enumerate(names)]
    return json.dumps({"images": images, "categories": categories, "annotations": annotations})

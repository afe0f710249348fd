import numpy as np
import pytest

from teachcam.boxes import Box, Boxes
from teachcam.pictures import encode_jpeg
from teachcam.runs.schedule import Schedule
from teachcam.synthesis.views import DatasetViews, LabelledFiles


@pytest.mark.parametrize(
    ("object_side", "epochs_done", "epochs", "usual_side"),
    [(380, 10, 1000, 224), (380, 60, 1000, 416), (380, 8, 10, 416), (60, 60, 1000, 224), (60, 8, 10, 256)],
)
def test_views_grow_late_in_a_run_or_once_large_objects_have_been_shrunken_for_long(
    tmp_path, object_side, epochs_done, epochs, usual_side
):
    (path := tmp_path / "a.jpg").write_bytes(encode_jpeg(np.zeros((416, 416, 3), np.uint8)))
    boxes = Boxes.of([Box("thing", (0, 0, object_side, object_side))], ["thing"])
    views = DatasetViews(LabelledFiles([path], [boxes]), np.array([object_side]))
    schedule = Schedule(views=epochs, views_done=epochs_done)

    assert np.median([len(views.batch(2, schedule)[0][0]) for _ in range(31)]) == usual_side


@pytest.mark.parametrize(
    ("name", "is_mirrored"),
    [
        *((name, False) for name in ("left arrow", "ArrowRight", "leftarrow", "turn_left", "←", "b", "Pfeil links")),
        *((name, True) for name in ("mug", "thumbs up", "leftovers", "bright lamp", "a mug")),
    ],
)
def test_one_class_is_mirrored_unless_its_name_says_that_this_changes_it(tmp_path, name, is_mirrored):
    picture = np.zeros((64, 64, 3), np.uint8)
    picture[:, :32, 2] = picture[:, 32:, 0] = 255  # red on the left, and blue on the right
    (path := tmp_path / "a.jpg").write_bytes(encode_jpeg(picture))
    views = DatasetViews(LabelledFiles([path], [Boxes.of([Box(name, (0, 0, 64, 64))], [name])]), np.array([64]), 64)
    redness = [
        (view[..., 2].astype(int) - view[..., 0]).sum(axis=0) for view, _ in (views.view(128, 1) for _ in range(12))
    ]
    assert any(columns.argmax() > columns.argmin() for columns in redness) == is_mirrored

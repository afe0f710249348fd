"""The segmenter's process, with the real model."""

import subprocess

import numpy as np
import pytest

from teachcam import UserError
from teachcam.boxes import Box, overlaps
from teachcam.dataset.editing.workspace import Workspace
from teachcam.downloads.extras import Extra
from teachcam.labelling import segmenter as client
from teachcam.labelling.carrying.suggestions import carry_through
from teachcam.labelling.segmenter import Click, Segmenter
from teachcam.pictures import inspect_picture
from teachcam.synthesis.cube.scenes import DemoScene
from teachcam.synthesis.outlines import OutlineCache
from teachcam.system.processes import module_command
from teachcam.system.progress import progress_bar
from tests.labelling.test_carrying import clip, iou, moving_object, thing
from tests.support import PATIENCE, put, put_labelled


@pytest.mark.needs("train")
def test_without_the_download_it_says_how_to_get_it():
    with pytest.raises(UserError, match="teachcam fetch segmenter"):
        Segmenter()


@pytest.mark.needs("train")
def test_a_process_that_dies_is_reported_with_its_last_words(tmp_path, monkeypatch):
    monkeypatch.setattr(Extra, "is_present", True)
    monkeypatch.setattr(client, "module_command", lambda *_: module_command("no_such_module"))
    with Segmenter() as segmenter, pytest.raises(UserError, match=r"stopped \(.*no_such_module"):
        segmenter.show(tmp_path / "a.jpg")
    segmenter.close()  # once more
    with pytest.raises(UserError, match="closed"):
        segmenter.show(tmp_path / "a.jpg")


@pytest.mark.needs("train")
def test_the_process_ends_with_its_input(segmenter_folder):
    command = module_command("train.segment", segmenter_folder)
    assert subprocess.run(command, input=b"", timeout=5 * PATIENCE).returncode == 0


@pytest.mark.needs("train")
def test_clicking_carrying_and_loose_photos(segmenter, tmp_path):
    """In one test, as the process is slow to start."""
    with Segmenter() as model:
        model.warm_up()
        with pytest.raises(UserError, match=r"text\.jpg"):
            model.show(put(tmp_path / "text.jpg", "hello"))

        picture, boxes = DemoScene(640, 360).at(0)
        path, cube = put(tmp_path / "cube.jpg", picture), next(iter(boxes))
        centre = np.reshape(cube.xyxy, (2, 2)).mean(axis=0)
        picked = model.pick(path, [Click(*centre + 9)])
        assert iou(picked.xyxy, cube.xyxy) > 0.85
        assert OutlineCache().get(inspect_picture(path).digest, np.round(picked.xyxy)).any()
        assert iou(model.pick(path, [Click(*centre + 9), Click(3, 3, on_object=False)]).xyxy, cube.xyxy) > 0.85
        assert model.pick(path, [Click(*centre, on_object=False)]) is None

        workspace = clip(tmp_path / "clip", 5, {1: [thing(1)]}, hidden=[3])
        found = list(carry_through(workspace, workspace.entries, progress_bar, model).values())
        assert [(len(boxes), missing) for boxes, missing in found] == [(1, 0), (0, 0), (1, 0), (0, 1), (1, 0)]
        assert iou(found[4].boxes[0].xyxy, thing(4).xyxy) > 0.8

        pair = np.hstack([moving_object(20)[0][:, :300]] * 2)
        twins = [thing(20), Box("thing", tuple(np.add(thing(20).xyxy, (300, 0, 300, 0)).tolist()))]
        put_labelled(tmp_path / "twins" / "0.jpg", twins, pair)
        put(tmp_path / "twins" / "1.jpg", pair)
        workspace = Workspace(tmp_path / "twins")
        _, (carried, missing) = carry_through(workspace, workspace.entries, progress_bar, model).values()
        assert not missing and all(overlaps(twin, carried, 0.8) for twin in twins)

        put_labelled(tmp_path / "photos" / "a.jpg", [cube], picture)
        put(tmp_path / "photos" / "b.jpg", picture[:, ::-1].copy())
        put(tmp_path / "photos" / "c.jpg", np.full_like(picture, 99))
        workspace = Workspace(tmp_path / "photos")
        _, mirrored, blank = carry_through(workspace, workspace.entries[:1], progress_bar, model).values()
        assert iou(mirrored.boxes[0].xyxy, boxes.mirrored(640).xyxy[0]) > 0.8 and not blank.boxes

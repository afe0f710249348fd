"""Carrying boxes, the marks that it leaves, and `teachcam propagate`."""

import json
from pathlib import Path

import pytest

from app import propagate
from teachcam import UserError
from teachcam.dataset import read_dataset
from teachcam.dataset.editing.document import Document
from teachcam.dataset.editing.entry import State
from teachcam.dataset.editing.workspace import Workspace
from teachcam.dataset.formats import voc
from teachcam.labelling.carrying.suggestions import carry_takes, note_carried
from teachcam.system.progress import progress_bar
from tests.labelling.footage import POSTER, clip, iou, moving_object, thing
from tests.support import CUBE, MUG, blotches, contents, json_lines, put, put_labelled, write_video

pytestmark = pytest.mark.usefixtures("knowing_segmenter")


def carry(workspace):
    found = carry_takes(workspace, [workspace.entries], progress_bar)
    note_carried(workspace, found)
    return list(found.values())


def test_one_box_is_carried_both_ways_follows_size_and_stops_where_the_object_is_lost(tmp_path):
    clip(tmp_path, 50, {15: [thing(15)]})
    before = contents(tmp_path)
    propagate.main([str(tmp_path), "--jsonl", "out.jsonl"])
    lines = json_lines(Path("out.jsonl"))
    assert [(len(line["detections"]), line["unsure"]) for line in lines] == [(1, False)] * 40 + [(0, True)] * 10
    assert min(iou(line["detections"][0]["box"], thing(line["frame"]).xyxy) for line in lines[:40]) > 0.8
    assert contents(tmp_path) == before

    propagate.main([str(tmp_path)])
    assert sum(entry.state is State.SUGGESTED for entry in Workspace(tmp_path).entries) == 39
    assert len(read_dataset(tmp_path).samples) == 1  # suggestions are not trained on


def test_a_second_object_is_carried_through_frames_that_have_the_first(tmp_path):
    workspace = clip(tmp_path, 6, {index: [thing(index)] for index in range(6)} | {2: [thing(2), POSTER]})
    assert [[box.label for box in boxes] for boxes, _ in carry(workspace)] == [["poster"]] * 2 + [[]] + [["poster"]] * 3


def test_a_lost_object_stops_no_other_and_keeps_its_frames_out_of_training_until_it_is_found(tmp_path):
    workspace = clip(tmp_path, 10, {0: [thing(0), POSTER]}, hidden=range(4, 10))
    assert [(len(boxes), missing) for boxes, missing in carry(workspace)[1:]] == [(2, 0)] * 3 + [(1, 1)] * 6
    for entry in workspace.entries[1:]:
        with workspace.editing():
            Document(entry).decide(entry.suggestions, [])
    assert len(read_dataset(tmp_path).samples) == 4

    for index in range(5, 10):
        put(tmp_path / f"frame{index}.jpg", moving_object(index)[0])
    assert [missing for _, missing in carry(workspace)] == [0] * 4 + [1] + [0] * 5
    assert [entry.note.boxes_missing for entry in Workspace(tmp_path).entries] == [0] * 4 + [1] + [0] * 5


def test_carrying_again_keeps_the_mark_of_a_rejected_box(tmp_path):
    workspace = clip(tmp_path, 3, {0: [thing(0), POSTER]})
    carry(workspace)
    entry = workspace.entries[2]
    with workspace.editing():
        Document(entry).decide(entry.suggestions[:1], entry.suggestions[1:])
    carry(workspace)
    assert (entry.suggestions, entry.state) == ([], State.PARTLY_LABELLED)


def test_a_picture_marked_empty_gets_nothing(tmp_path):
    found = carry(clip(tmp_path, 5, {0: [thing(0)], 2: []}))
    assert [(len(boxes), missing) for boxes, missing in found] == [(0, 0), (1, 0), (0, 0), (0, 1), (0, 1)]


def test_unrelated_photos_do_not_mark_each_other_incomplete(tmp_path):
    put_labelled(tmp_path / "1.jpg", [CUBE])
    put_labelled(tmp_path / "2.jpg", [MUG])
    assert carry(Workspace(tmp_path)) == [([], 0), ([], 0)]


def test_propagate_refuses_a_labelled_frame_that_it_cannot_read(tmp_path):
    put(tmp_path / "1.jpg", blotches(0))
    put(put_labelled(tmp_path / "0.jpg", [CUBE]), "hello")
    with pytest.raises(UserError, match=r"0\.xml"):
        propagate.main([str(tmp_path)])


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "clip.mp4", [moving_object(index)[0] for index in range(6)])


def test_a_video_takes_boxes_on_any_frame(video, capsys):
    edges = ",".join(map(str, thing(3).xyxy))
    propagate.main([str(video), "--box", f"red thing={edges}@3", "--box", "380,10,470,50", "--jsonl", "-"])
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(line["source"], line["frame"]) for line in lines] == [(str(video), index) for index in range(6)]
    for line in lines:
        boxes = {box["label"]: box["box"] for box in line["detections"]}
        assert iou(boxes["red thing"], thing(line["frame"]).xyxy) > 0.8 and iou(boxes["object"], POSTER.xyxy) > 0.8


def test_a_video_with_an_xml_becomes_a_dataset_and_never_replaces_one(video):
    put(video.with_suffix(".xml"), voc.to_xml(video, (480, 270), [thing(0)]))
    propagate.main([str(video)])
    assert [entry.state for entry in Workspace(Path("clip-frames")).entries] == [State.LABELLED] + [State.SUGGESTED] * 5
    with pytest.raises(UserError, match="already exists"):
        propagate.main([str(video)])
    propagate.main(["clip-frames", "--accept"])
    assert {entry.state for entry in Workspace(Path("clip-frames")).entries} == {State.LABELLED}


@pytest.mark.parametrize(
    ("options", "cause"),
    [([], "--box"), (["--box", "1,1,50,50@6"], "last frame is 5"), (["--box", "500,0,600,50"], "outside the 480×270")],
)
def test_a_video_without_a_usable_box_leaves_nothing_behind(video, options, cause):
    with pytest.raises(UserError, match=cause):
        propagate.main([str(video), *options])
    assert not list(Path().glob("*frames*"))


@pytest.mark.parametrize("box", ["1,2,3", "100,100,40,40", "a,b,c,d", "1,1,9,9@-1"])
def test_a_malformed_box_is_refused(video, box, capsys):
    with pytest.raises(SystemExit):
        propagate.main([str(video), "--box", box])
    assert box in capsys.readouterr().err

"""Accepting takes, background, the hints on places, and a take's lead-in."""

from teachcam.dataset import read_dataset
from teachcam.dataset.editing import bulk
from teachcam.dataset.editing.document import Document
from teachcam.dataset.editing.entry import State
from teachcam.dataset.editing.workspace import Workspace
from teachcam.labelling import checking
from teachcam.labelling.checking import Standing, TakeCheck
from teachcam.labelling.collect import Take
from teachcam.labelling.hints import hints, suggestion_notes
from teachcam.labelling.importing import import_files
from teachcam.system.progress import progress_bar
from tests.support import CUBE, MUG, blotches, put, put_labelled, write_video


def take_of(folder, first_labels, suggestions):
    put_labelled(folder / "take-001_0.jpg", first_labels)
    for index in range(1, len(suggestions) + 1):
        put(folder / f"take-001_{index}.jpg", blotches(index))
    workspace = Workspace(folder)
    for entry, boxes in zip(workspace.entries[1:], suggestions, strict=True):
        entry.suggest(boxes)
    return workspace


def accepted(workspace, wrong=()):
    check = checking.TakeCheck(frames := workspace.entries)
    check.toggle_wrong(workspace, [frames[index] for index in wrong])
    assert not checking.accept_take(workspace, frames, lambda _: None, progress_bar)
    return [int(sample.path.stem[-1]) for sample in read_dataset(workspace.root).samples]


def test_accepting_leaves_out_what_is_unsure_bare_or_wrong(tmp_path):
    workspace = take_of(tmp_path, [CUBE], [[CUBE], [CUBE], [], [CUBE], [CUBE]])
    workspace.entries[2].note = workspace.entries[2].note.missing(1)
    assert accepted(workspace, wrong=[0, 4]) == [1, 5]
    assert accepted(Workspace(tmp_path)) == [1, 5]


def standings(check):
    return [check.standing(entry) for entry in check.frames]


def with_background(folder):
    """Two frames with a cube and three of background, as a restart finds them."""
    take_of(folder / "images", [CUBE], [[]])
    workspace = Workspace(folder)
    workspace.entries[1].suggest([CUBE])
    take = Take(workspace, background=True)
    for seconds in range(3):
        take.add(blotches(7 + seconds), seconds)
    take.finish()
    workspace.save_notes()
    return Workspace(folder)


def test_filmed_background_is_trained_on_only_once_a_check_has_shown_it(tmp_path):
    workspace = with_background(tmp_path)
    assert len(read_dataset(tmp_path).samples) == 1
    assert "3 background frames" in hints(workspace)[0] and "3 background frames" in suggestion_notes(workspace)[1]
    assert not any(hint.startswith("Negatives") for hint in hints(workspace))
    takes = workspace.takes()
    check = TakeCheck(checking.frames_to_check(takes, takes[0]))
    assert standings(check) == [Standing.WHOLE] * 2 + [Standing.BACKGROUND] * 3
    accepted(workspace, wrong=[2])
    assert [entry.boxes for entry in Workspace(tmp_path).entries] == [[CUBE], [CUBE], None, [], []]
    assert checking.frames_to_check(takes, takes[0]) == takes[0] and not suggestion_notes(workspace)


def test_unchecked_background_with_a_box_in_one_frame_is_never_accepted(tmp_path):
    workspace = with_background(tmp_path)
    Document(workspace.entries[3]).add(CUBE)
    accepted(workspace)
    assert [entry.boxes for entry in Workspace(tmp_path).entries[2:]] == [None, [CUBE], None]


def test_a_box_in_checked_background_takes_the_rest_out_at_once(tmp_path):
    accepted(workspace := with_background(tmp_path))
    check = TakeCheck(workspace.entries)
    Document(workspace.entries[3]).add(CUBE)
    check.note_edit(workspace)
    assert all(len(sample.boxes) for sample in read_dataset(tmp_path).samples)


def test_marks_outlast_a_restart_and_taking_one_back_makes_no_flagged_frame_whole(tmp_path):
    workspace = take_of(tmp_path, [CUBE], [[CUBE], [CUBE]])
    workspace.entries[2].note = workspace.entries[2].note.missing(1)
    check = TakeCheck(workspace.entries)
    for expected in ([Standing.WRONG] * 3, [Standing.WHOLE] * 2 + [Standing.DOUBTFUL], [Standing.WRONG] * 3):
        check.toggle_wrong(workspace, check.frames)
        assert standings(TakeCheck(Workspace(tmp_path).entries)) == standings(check) == expected
    check = TakeCheck((workspace := Workspace(tmp_path)).entries)
    check.toggle_wrong(workspace, check.frames[2:])
    assert standings(check) == [Standing.WRONG] * 2 + [Standing.DOUBTFUL]


def test_an_object_that_was_boxed_and_never_carried_keeps_its_neighbours_out(tmp_path):
    assert accepted(take_of(tmp_path, [CUBE, MUG], [[CUBE], [CUBE], [CUBE, MUG]])) == [0, 3]


def test_an_object_may_leave_by_an_edge_but_not_vanish(tmp_path):
    leaving = MUG._replace(xyxy=(160, 50, 200, 110))
    assert accepted(take_of(tmp_path / "a", [CUBE, MUG], [[CUBE, leaving], [CUBE], [CUBE]])) == [0, 1, 2, 3]
    assert accepted(take_of(tmp_path / "b", [CUBE, MUG], [[CUBE, MUG], [CUBE], [CUBE]])) == [0, 1]


def test_imports_and_takes_can_be_background_but_no_box_is_lost(tmp_path):
    workspace = take_of(tmp_path / "set", [CUBE], [[CUBE]])
    files = [write_video(tmp_path / "v.mp4", [blotches(7), blotches(8)], fps=1), put(tmp_path / "p.jpg", blotches(9))]
    assert not import_files(workspace, files, progress_bar, background=True)
    assert [entry.state for entry in workspace.entries[1:]] == [State.SUGGESTED] + [State.EMPTY] * 3
    (skipped,) = bulk.mark_as_background(workspace, workspace.entries[:2], progress_bar)
    assert "has a box" in skipped and [entry.boxes for entry in workspace.entries[:2]] == [[CUBE], []]


def test_places_are_counted_for_each_class(tmp_path):
    for number, boxes in enumerate([[CUBE], [CUBE], [CUBE, MUG]]):
        put_labelled(tmp_path / f"take-00{number}_1.jpg", boxes)
    assert hints(Workspace(tmp_path))[0].startswith("Places: mug is in 1 of 3 takes.")


def test_a_waiting_take_keeps_one_picture_and_a_short_trail_of_what_moves(tmp_path):
    workspace = Workspace(tmp_path)
    take = Take(workspace)
    take.open_with(blotches(0))
    take.lead_in_frames = 3
    for seconds, seed in enumerate([1, 1, 1, 2, 3, 4, 5]):
        take.add(blotches(seed), seconds)
    take.finish()
    assert (take.kept, take.seconds, len(workspace.with_trail(take.entries))) == (1, 0, 4)

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from teachcam import Detector, UserError
from teachcam.dataset.editing.workspace import Workspace
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.inference.opening import read_model
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from teachcam.system.progress import progress_bar
from teachcam.teaching import collection as module
from teachcam.teaching.collection import Collection
from teachcam.teaching.publishing import save_model
from tests.support import MUG, contents, cube_frames, put_labelled
from tests.teaching.plain_objects import one_more_crop


def crops(collection):
    return {known.name: len(known.crops) for known in read_model(collection.model_file()).objects}


@pytest.fixture
def mugs():
    """Without the cube, whose finder is slow to save."""
    collection = Collection()
    collection.teach(one_more_crop("mug"))
    collection.delete(CUBE_CLASS)
    return collection


def test_it_starts_as_the_bundled_model_and_writes_nothing():
    collection = Collection()
    assert collection.model_file() == BUNDLED_MODEL and not collection.folder.exists()
    assert tuple(card.name for card in collection.cards()) == Detector().info.names


def test_versions_are_bounded_and_the_one_in_use_is_never_dropped(mugs, monkeypatch):
    monkeypatch.setattr("teachcam.teaching.cards.MAX_VERSIONS", 3)
    second = mugs.teach(one_more_crop("mug"))
    third = mugs.teach(one_more_crop("mug"))
    with pytest.raises(UserError, match="no longer be undone"):
        mugs.undo(second)
    mugs.undo(third)
    mugs.use_version("mug", mugs.cards()[0].previous.file)
    for _ in range(4):
        worse = mugs.teach(one_more_crop("mug", is_held_back=True))
    assert crops(mugs) == {"mug": 1}
    assert len(mugs.cards()[0].versions) == len(list(mugs.folder.glob("versions/*"))) == 3
    mugs.use_held_back(worse)
    assert crops(mugs) == {"mug": 2}


def test_undoing_a_new_object_removes_it_and_the_last_cannot_go(mugs):
    mugs.undo(mugs.teach(one_more_crop("keys")))
    with pytest.raises(UserError, match="last object"):
        mugs.delete("mug")
    assert crops(mugs) == {"mug": 1}


def test_two_windows_lose_none_of_each_others_changes(mugs):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda name: Collection().teach(one_more_crop(name)), ["mug", "keys"] * 3))
    assert crops(mugs) == {"mug": 4, "keys": 3}


@pytest.mark.parametrize(("writes", "expected"), [(0, 1), (1, 2), (2, 2)])
def test_a_kill_at_any_write_leaves_the_old_objects_or_the_new(writes, expected, mugs, monkeypatch):
    def dying(path, content, left=iter([True] * writes), write=module.write_atomically):  # noqa: B008
        if not next(left, False):
            raise KeyboardInterrupt
        write(path, content)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(module, "write_atomically", dying)
        mugs.teach(one_more_crop("mug"))
    assert crops(Collection()) == {"mug": expected}


def test_a_model_file_that_is_lost_or_cut_short_is_made_again(mugs):
    for damage in (mugs.file.unlink, lambda: mugs.file.write_bytes(b"half")):
        damage()
        assert crops(Collection()) == {"mug": 1}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda saved: saved.update(format_version=2), "newer teachcam"),
        (lambda saved: saved.update(objects=[]), "damaged"),
        (lambda saved: saved["objects"][0].update(name=3), "damaged"),
        (lambda saved: saved["objects"][0].update(current="other"), "damaged"),
    ],
)
def test_a_list_that_cannot_be_read_is_named_and_never_overwritten(damage, cause, mugs):
    damage(saved := json.loads(mugs.index.read_bytes()))
    mugs.index.write_text(json.dumps(saved))
    before = contents(mugs.folder)
    for use in (Collection().model_file, lambda: mugs.teach(one_more_crop("keys"))):
        with pytest.raises(UserError, match=f"objects.json.*{cause}"):
            use()
    assert contents(mugs.folder) == before


def test_the_cube_follows_a_new_release_and_keeps_its_corrections(monkeypatch):
    Collection().teach(one_more_crop(CUBE_CLASS))
    Collection().rename(CUBE_CLASS, "my cube", progress_bar)
    bundled = read_model(BUNDLED_MODEL)
    assert Detector(Collection().model_file())(cube_frames(1)[0]).labels == ["my cube"]
    finder = bundled.finders[0]._replace(info=replace(bundled.finders[0].info, threshold=0.123))
    save_model(replace(bundled, finders=(finder,)), newer := Path("cubes.onnx"))
    monkeypatch.setattr(module, "BUNDLED_MODEL", newer)
    model = read_model(Collection().model_file())
    assert [each.info.threshold for each in model.finders] == [0.123]
    assert len(model.named("my cube").crops) == len(bundled.objects[0].crops) + 1


def test_a_friends_object_never_takes_the_place_of_mine_unasked(mugs):
    friend = Collection(Path("friend"))
    for _ in range(2):
        friend.teach(one_more_crop("Mug"))
    friend.export(["Mug"], file := Path("mug.onnx"))
    shutil.rmtree(friend.folder)
    mugs.add(read_model(file), file, replacing=False)
    assert crops(mugs) == {"mug": 1, "Mug 2": 2}
    replaced = mugs.add(read_model(file), file, replacing=True)
    assert crops(mugs) == {"mug": 2, "Mug 2": 2}
    mugs.undo(replaced)
    assert crops(mugs) == {"mug": 1, "Mug 2": 2}


def test_a_friends_cube_is_not_added_beside_mine_if_it_is_only_the_bundled_one():
    friend, mine = Collection(Path("friend")), Collection()
    friend.teach(one_more_crop("keys"))
    mine.add(mine.news_in(read_model(friend.file)), friend.file, replacing=False)
    assert list(crops(mine)) == [CUBE_CLASS, "keys"]


def test_renaming_reaches_the_labels_and_refuses_a_name_that_is_taken(mugs):
    folder = put_labelled(Path("mug", "a.jpg"), [MUG]).parent.absolute()
    mugs.teach(one_more_crop("mug", dataset=folder))
    mugs.teach(one_more_crop("keys"))
    for name, cause in {"KEYS": "already", " ": "short name"}.items():
        with pytest.raises(UserError, match=cause):
            mugs.rename("mug", name, progress_bar)
    mugs.rename("mug", "cup", progress_bar)
    mugs.teach(one_more_crop("mug"))
    mugs.teach(one_more_crop("cup"))
    assert crops(mugs) == {"cup": 3, "keys": 1, "mug": 1} and Workspace(folder).classes == ["cup"]

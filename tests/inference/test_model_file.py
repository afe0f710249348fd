import base64
import hashlib
import json
from pathlib import Path

import numpy as np
import onnx
import pytest
import safetensors.numpy

from teachcam import Detector
from teachcam.errors import UserError
from teachcam.inference import shipped
from teachcam.inference.model_file import ARRAYS_KEY, OBJECTS_KEY
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.inference.objects import MAX_FINDERS, Finder, Model
from teachcam.inference.onnx_network import OnnxNetwork
from teachcam.inference.opening import read_model
from teachcam.synthesis.cube.scenes import CUBE_CLASS, random_scene
from teachcam.teaching.learning import learn, learn_mistake
from teachcam.teaching.publishing import save_model
from tests.drawn_objects import exactly_found, picture_of, pictures_of

PATH = Path("model.onnx")
CUBE = random_scene(np.random.default_rng(3), 416, 234, cubes=1)[0]
BALL, NOT_BALL = picture_of(["ball"], 100)[0], picture_of(["blue ball"], 101)


@pytest.fixture(scope="module")
def model():
    taught = learn(read_model(BUNDLED_MODEL), pictures_of("ball", range(6)))
    return learn_mistake(taught, NOT_BALL[0], NOT_BALL[1].xyxy[0], "ball")


def edited(model, edit):
    save_model(model, PATH)
    graph = onnx.load(PATH)
    metadata = {entry.key: entry.value for entry in graph.metadata_props}
    saved, arrays = json.loads(metadata[OBJECTS_KEY]), safetensors.numpy.load(base64.b64decode(metadata[ARRAYS_KEY]))
    edit(saved, arrays)
    packed = base64.b64encode(safetensors.numpy.save(arrays)).decode()
    onnx.helper.set_model_props(graph, metadata | {OBJECTS_KEY: json.dumps(saved), ARRAYS_KEY: packed})
    onnx.save(graph, PATH)
    return PATH


def test_a_saved_model_finds_the_same_and_its_graph_is_still_the_plain_finder(model, detector):
    save_model(model, PATH)
    save_model(read_model(PATH), PATH)
    for picture, labels in ((CUBE, [CUBE_CLASS]), (BALL, ["ball"]), (NOT_BALL[0], [])):
        assert Detector(PATH)(picture).labels == labels and list(Detector(PATH)(picture)) == list(
            Detector(model)(picture)
        )
    plain = OnnxNetwork(PATH).info
    assert (plain.names, plain.threshold) == ((CUBE_CLASS,), detector.conf)


def test_objects_are_renamed_removed_and_joined_with_their_finders(model):
    save_model(model.only(["ball"]).renamed("ball", "Kügel"), PATH)
    assert PATH.stat().st_size < 2e6 and Detector(PATH)(BALL).labels == ["Kügel"]
    cube = model.only([CUBE_CLASS])
    assert len(read_model(PATH).joined(cube).joined(cube.renamed(CUBE_CLASS, "twin")).finders) == 1

    (finder,) = cube.finders
    others = [
        Model(cube.objects, (Finder(finder.onnx + b"\x08\x08" * n, finder.info),)) for n in range(1, MAX_FINDERS + 1)
    ]
    save_model(both := model.joined(others[0].renamed(CUBE_CLASS, "twin")), PATH)
    assert sorted(Detector(PATH)(CUBE).labels) == [CUBE_CLASS, "twin"]
    with pytest.raises(UserError, match=f"up to {MAX_FINDERS} trained finders"):
        for number, other in enumerate(others):
            both = both.joined(other.renamed(CUBE_CLASS, str(number)))
    with pytest.raises(UserError, match='already an object called "ball"'):
        model.renamed(CUBE_CLASS, "Ball")


def test_with_other_shipped_networks_the_heads_are_fitted_again_from_the_crops_and_the_file_is_left(model):
    def from_another_release(saved, arrays):
        saved["edition"] = "0123456789abcdef"
        arrays |= {name: np.ones(7, np.float32) for name in arrays if "crop" not in name}

    before = edited(model, from_another_release).read_bytes()
    detector = Detector(PATH)
    assert exactly_found(detector, pictures_of("ball", range(100, 108))) >= 6 and not len(detector(NOT_BALL[0]))
    assert detector(CUBE).labels == [CUBE_CLASS] and PATH.read_bytes() == before


@pytest.mark.parametrize(
    "edit",
    [
        lambda saved, _: saved.update(objects=[]),
        lambda saved, _: saved.update(finders=3),
        lambda saved, _: saved["objects"][1].update(name=CUBE_CLASS),
        lambda saved, _: saved["objects"][0]["heads"][0].update({"class": 1}),
        lambda saved, _: saved["objects"][1]["heads"][0].update(gate=None),
        lambda saved, _: saved["objects"][1]["crops"][0].update(boxes=[[0, 0, 1e9, 0]]),
        lambda _, arrays: arrays.pop("1.ranking0"),
        lambda _, arrays: arrays.update({"1.look0": arrays["1.look0"] * np.nan}),
        lambda saved, arrays: (saved.update(edition=""), arrays.update({"1.crop0": np.zeros(9, np.uint8)})),
    ],
)
def test_damaged_objects_are_refused_by_the_files_name(model, edit):
    with pytest.raises(UserError, match=r"model\.onnx: not a usable detector: .* damaged"):
        Detector(edited(model, edit))


def test_the_edition_names_the_shipped_files():
    digest = hashlib.sha256()
    with np.load(shipped.WORLD) as world:
        for path, rows in ((shipped.GENERAL_FINDER, "features"), (shipped.SECOND_LOOK, "descriptions")):
            digest.update(path.read_bytes() + world[rows].tobytes())
    assert digest.hexdigest().startswith(shipped.edition())

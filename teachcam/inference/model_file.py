"""Reading and writing a model's objects and finders. docs/developers/models.md describes the format."""

import base64
import json
import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from teachcam.errors import UserError
from teachcam.inference.model_info import ModelInfo
from teachcam.inference.objects import (
    GENERAL,
    MAX_CROP_SIDE,
    MAX_FINDERS,
    MAX_TAUGHT,
    Crop,
    Examples,
    Head,
    KnownObject,
    Model,
)
from teachcam.inference.shipped import DESCRIPTION_LENGTH, FEATURE_LENGTH, edition

OBJECTS_KEY, ARRAYS_KEY = "teachcam_objects", "teachcam_arrays"  # in a model's metadata
MAX_CROPS, MAX_ROWS = 200, 5000  # for an object
_EXAMPLES = {"features": FEATURE_LENGTH, "descriptions": DESCRIPTION_LENGTH}


class Contents(NamedTuple):
    objects: tuple[KnownObject, ...]
    has_main_finder: bool  # as the file's graph
    further_finders: list[bytes]
    scores: dict[str, float]
    trained_on: frozenset[str]
    edition: str


def model_bytes(model: Model) -> bytes:
    """The graph is the first trained finder's, so that other programs can run that."""
    import onnx  # slow to import, and running a model does not need it

    if model.finders:
        graph, info = onnx.load_from_string(model.finders[0].onnx), model.finders[0].info
        names = {head.class_id: o.name for o in model.objects if (head := o.trained_head) and head.finder == 0}
        info = replace(info, names=tuple(names.get(class_id, name) for class_id, name in enumerate(info.names)))
    else:
        text = '<ir_version: 8, opset_import: ["": 17]> needs_teachcam (float[1] x) => (float[1] y) { y = Identity(x) }'
        graph, info = onnx.parser.parse_model(text), model.info
    arrays = {f"finder{number}": _array(finder.onnx) for number, finder in enumerate(model.finders) if number}
    contents = {
        "objects": [_pack(known, f"{number}.", arrays) for number, known in enumerate(model.objects)],
        "finders": len(model.finders),
        "scores": model.scores,
        "trained_on": sorted(model.trained_on - info.trained_on if model.finders else []),
        "edition": edition(),
    }
    metadata = {entry.key: entry.value for entry in graph.metadata_props} | info.to_metadata()
    metadata[OBJECTS_KEY] = json.dumps(contents)
    metadata[ARRAYS_KEY] = base64.b64encode(safetensors.numpy.save(arrays)).decode()
    onnx.helper.set_model_props(graph, metadata)
    return graph.SerializeToString()


def main_finder(path: Path) -> bytes:
    """The file without its objects."""
    import onnx

    graph = onnx.load(path, "protobuf")
    kept = {entry.key: entry.value for entry in graph.metadata_props if entry.key not in (OBJECTS_KEY, ARRAYS_KEY)}
    onnx.helper.set_model_props(graph, kept)
    return graph.SerializeToString()


def read_contents(path: Path, metadata: Mapping[str, str]) -> Contents | None:
    """None for a plain YOLO."""
    if OBJECTS_KEY not in metadata:
        return None
    try:
        info = ModelInfo.from_metadata(dict(metadata))
    except ValueError as error:
        raise UserError(f"{path}: not a usable detector: {error}") from None
    try:
        saved = json.loads(metadata[OBJECTS_KEY])
        arrays = safetensors.numpy.load(base64.b64decode(metadata[ARRAYS_KEY], validate=True))
        finders, is_current = int(saved["finders"]), saved["edition"] == edition()
        objects = tuple(_unpack(each, f"{n}.", arrays, is_current) for n, each in enumerate(saved["objects"]))
        _require(0 <= finders <= MAX_FINDERS and len({known.name for known in objects}) == len(objects) > 0)
        _require(sum(bool(known.crops) for known in objects) <= MAX_TAUGHT)
        _require(all(GENERAL <= head.finder < finders for known in objects for head in known.heads))
        return Contents(
            objects,
            finders > 0,
            [arrays[f"finder{number}"].tobytes() for number in range(1, finders)],
            _scores(saved["scores"]),
            info.trained_on.union(map(str, saved["trained_on"])),
            str(saved["edition"]),
        )
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        safetensors.SafetensorError,
    ):
        raise damaged(path) from None


def damaged(path: Path) -> UserError:
    return UserError(f"{path}: not a usable detector: what it holds of its objects is damaged")


def _array(content: bytes) -> np.ndarray:
    return np.frombuffer(content, np.uint8)


def _pack(known: KnownObject, prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    own = {"vetoes": known.vetoes.astype(np.float16)}
    for kind in _EXAMPLES:
        own |= {f"{kind}.{side}": rows.astype(np.float16) for side, rows in getattr(known, kind)._asdict().items()}
    for number, head in enumerate(known.heads):
        own |= {f"ranking{number}": head.ranking, f"look{number}": head.look}
    own |= {f"crop{number}": _array(crop.jpeg) for number, crop in enumerate(known.crops)}
    arrays |= {prefix + name: np.ascontiguousarray(array) for name, array in own.items()}
    heads = [
        {"finder": h.finder, "class": h.class_id, "finder_share": h.finder_share, "gate": h.gate}
        | ({"sure": h.sure} if math.isfinite(h.sure) else {})
        for h in known.heads
    ]
    crops = [{"boxes": crop.xyxy.tolist(), "is_object": crop.is_object} for crop in known.crops]
    return {"name": known.name, "heads": heads, "crops": crops, "may_turn": known.may_turn, "scores": known.scores}


def _unpack(saved: dict[str, Any], prefix: str, arrays: Mapping[str, np.ndarray], is_current: bool) -> KnownObject:
    """Of another edition's, only what does not depend on the shipped networks."""

    def weights(name: str, *lengths: int) -> np.ndarray:
        array = arrays[prefix + name].astype(np.float32)
        _require(array.ndim == 1 and len(array) in lengths and np.isfinite(array).all())
        return array

    def rows(name: str, length: int) -> np.ndarray:
        array = arrays[prefix + name].astype(np.float32)
        _require(array.shape[1:] == (length,) and len(array) <= MAX_ROWS and np.isfinite(array).all())
        return array

    def head(number: int, fields: dict[str, Any]) -> Head:
        plain = Head(int(fields["finder"]), int(fields["class"]), sure=float(fields.get("sure", math.inf)))
        if not is_current:
            return plain
        ranking = weights(f"ranking{number}", FEATURE_LENGTH + 2 if plain.finder == GENERAL else 0)
        share, gate = float(fields["finder_share"]), float(fields["gate"])
        _require(math.isfinite(share + gate))
        look = weights(f"look{number}", 0, DESCRIPTION_LENGTH + 1)
        return replace(plain, ranking=ranking, look=look, finder_share=share, gate=gate)

    def crop(number: int, fields: dict[str, Any]) -> Crop:
        xyxy = np.array(fields["boxes"], np.float32).reshape(-1, 4)
        _require(len(xyxy) > 0 and (xyxy[:, 2:] > xyxy[:, :2]).all() and np.abs(xyxy).max() <= MAX_CROP_SIDE)
        return Crop(arrays[f"{prefix}crop{number}"].tobytes(), xyxy, bool(fields["is_object"]))

    _require(isinstance(saved["name"], str) and 1 <= len(saved["heads"]) <= 2 and len(saved["crops"]) <= MAX_CROPS)
    heads = tuple(head(*each) for each in enumerate(saved["heads"]))
    crops = tuple(crop(*each) for each in enumerate(saved["crops"]))
    known = KnownObject(saved["name"], heads, crops, may_turn=bool(saved["may_turn"]), scores=_scores(saved["scores"]))
    _require(bool(known.own_crops) or not known.general_head)
    if not is_current:
        return known
    features, descriptions = (
        Examples(rows(f"{kind}.right", length), rows(f"{kind}.wrong", length)) for kind, length in _EXAMPLES.items()
    )
    return replace(known, features=features, descriptions=descriptions, vetoes=rows("vetoes", DESCRIPTION_LENGTH))


def _scores(saved: dict[str, Any]) -> dict[str, float]:
    """One that was not measured is None."""
    _require(all(value is None or math.isfinite(value) for value in saved.values()))
    return dict(saved)


def _require(is_sound: bool | np.bool_) -> None:
    if not is_sound:
        raise ValueError

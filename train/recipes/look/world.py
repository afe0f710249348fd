"""What the rest of the world looks like: the features of the finder's boxes in photographs and in composites."""

import hashlib
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
from tqdm import tqdm

from teachcam.boxes import Boxes
from teachcam.dataset import read_dataset
from teachcam.inference import shipped
from teachcam.inference.onnx_network import open_session
from teachcam.pictures import files_under, read_picture
from teachcam.pictures.letterbox import INPUT_SIZE
from teachcam.synthesis.backdrops import Backdrops, is_held_out
from teachcam.synthesis.collage import Collage
from teachcam.synthesis.views import any_of
from teachcam.system.files import write_atomically
from train.families.nano.bases import GENERAL_BASE
from train.recipes.cubes.data import FACES_TRAINED_ON, cube_free, faces
from train.recipes.general.material import DRAWN_THINGS, INDOORS, NAMES, prepare_material
from train.recipes.general.scenes import GeneralViews
from train.recipes.look import networks

PHOTOS_INDOORS, PHOTOS_OUTDOORS, FACES, COUNTED_EVERYDAY = 220, 140, 40, 70
COMPOSITES = {"cut from photographs": 140, "cut-outs": 40, "drawn": 80}
THINGS_A_COMPOSITE, THING_SIZES = 9, (45, 170)
WHITENING = 0.25  # 0.5 would give every axis the same spread, the faint and noisy ones too


def make_files(data: Path, material_folder: Path, out: Path) -> None:
    material, rng = prepare_material(data, material_folder), np.random.default_rng(0)
    graphs = networks.general_finder(GENERAL_BASE, GeneralViews(material, rng)), networks.second_look()
    find = shipped.GeneralFinder(open_session(graphs[0].SerializeToString(), 1))
    look = shipped.SecondLook(open_session(graphs[1].SerializeToString(), 1))

    fitted, counted, backdrops = _photos(data)
    pictures = [*map(read_picture, fitted), *_composites(data, material.sprites, backdrops, rng)]
    fitted_pictures = len(pictures)
    pictures += map(read_picture, counted)
    proposals = [find(picture) for picture in pictures]
    described = [look(p, its.xyxy, None) for p, its in zip(tqdm(pictures, mininterval=5), proposals, strict=True)]

    numbers = np.repeat(np.arange(len(pictures), dtype=np.int16), [len(its.xyxy) for its in proposals])
    arrays = {"pictures": numbers, "logits": np.concatenate([its.logits for its in proposals])}
    arrays["fitted_rows"] = np.array(np.searchsorted(numbers, fitted_pictures))
    kinds = (
        ("features", [its.features for its in proposals], shipped.FEATURE_LENGTH, shipped.GENERAL_FINDER),
        ("descriptions", described, shipped.DESCRIPTION_LENGTH, shipped.SECOND_LOOK),
    )
    digest = hashlib.sha256()
    for graph, (name, rows, length, path) in zip(graphs, kinds, strict=True):
        projected = _condensed(np.concatenate(rows), length, graph)
        arrays[f"{name}_steps"] = steps = np.abs(projected).max(axis=0) / 127
        arrays[name] = np.rint(projected / steps).astype(np.int8)
        write_atomically(out / path.name, content := graph.SerializeToString())
        digest.update(content + arrays[name].tobytes())
    np.savez(buffer := io.BytesIO(), allow_pickle=False, edition=digest.hexdigest()[:16], **arrays)
    write_atomically(out / shipped.WORLD.name, buffer.getvalue())


def _photos(data: Path) -> tuple[list[Path], list[Path], list[Path]]:
    """Those that heads are fitted against, those that only count false alarms, and backdrops. None is reserved."""
    held_out = cube_free(data)
    rooms, scenes = (
        [path for path in files_under(data / "no-cube" / name) if path not in held_out["no-cube"]]
        for name in ("rooms", "everyday")
    )
    everyday = [sample for sample in read_dataset(data / "everyday").samples if not is_held_out(sample.path)]
    indoors = [sample.path for sample in everyday if INDOORS & set(sample.boxes.labels)]
    outdoors = [sample.path for sample in everyday if not INDOORS & set(sample.boxes.labels)]
    half = len(rooms) // 2  # a house's rooms stay together
    fitted = [*rooms[:half], *scenes, *_spread(indoors, PHOTOS_INDOORS), *_spread(outdoors, PHOTOS_OUTDOORS)]
    fitted += _spread(faces(data)[:FACES_TRAINED_ON], FACES)
    return fitted, rooms[half:] + _spread(held_out["everyday"][::2], COUNTED_EVERYDAY), rooms[:half] + indoors


def _spread(paths: Sequence[Path], count: int) -> list[Path]:
    return list(paths[:: len(paths) // count][:count])


def _composites(
    data: Path, sprites: list[np.ndarray], photos: list[Path], rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """The photographs lack household things seen close up, and hands that hold them."""
    cut_outs, backdrops = len(files_under(data / "cut-outs")), Backdrops(photos, rng)
    sources = sprites[cut_outs:-DRAWN_THINGS], sprites[:cut_outs], sprites[-DRAWN_THINGS:]
    for source, count in zip(sources, COMPOSITES.values(), strict=True):
        clear = [sprite for sprite in source if max(sprite.shape[:2]) >= THING_SIZES[0]]
        for _ in range(count):
            collage = Collage((backdrops.view(INPUT_SIZE)[:320], Boxes.of([], NAMES)), rng)
            for _ in range(THINGS_A_COMPOSITE):
                degrees = rng.uniform(0, 360) if rng.random() < 0.4 else rng.normal(0, 8)
                collage.add(any_of(clear, rng), THING_SIZES, degrees, NAMES[0])
            yield collage.through_a_camera(harsh=0.05)[0]


def _condensed(rows: np.ndarray, length: int, graph: onnx.ModelProto) -> np.ndarray:
    """The rows along their principal axes, with a mean square length of one. The graph is made to give the same."""
    mean = rows.mean(axis=0)
    centred = rows - mean
    variances, axes = (each[..., ::-1][..., :length] for each in np.linalg.eigh(centred.T @ centred / len(rows)))
    scales = variances**-WHITENING
    axes = (axes * scales / np.sqrt(variances @ scales**2)).astype(np.float16)
    networks.project_last_output(graph, mean, axes)
    return centred @ axes.astype(np.float32)

"""Writing SAM 2.1's parts as ONNX files with 8-bit weights, and checking their masks against torch's."""

import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from transformers import Sam2VideoConfig, Sam2VideoModel

from teachcam.errors import UserError
from teachcam.labelling.sam.network import (
    ALL,
    BOTTOM_RIGHT,
    INSIDE,
    OUTSIDE,
    OVERVIEW,
    SINGLE,
    TOP_LEFT,
    Masks,
    Sam,
    Trace,
)
from teachcam.labelling.sam.outlines import close_window
from teachcam.synthesis.cube.scenes import DemoScene
from teachcam.system.files import move, require_unused, scratch_folder
from train.recipes.segmenter.parts import MEMORY_CELLS, PARTS, Part

SOURCE, REVISION = "facebook/sam2.1-hiera-tiny", "de431c4043854a71d8101e17995dfe596bf101a5"
LARGE = 16_384  # weights in a matrix; smaller ones, such as the position codes', stay exact
SCENES = 6
LEAST_AGREEMENT = 0.9  # the IoU of a mask with torch's


class TorchSam(Sam):
    """The same parts in torch, with the publisher's weights. It notes each one's latest inputs, to trace it with."""

    def __init__(self, source: str) -> None:
        super().__init__()
        config = Sam2VideoConfig.from_pretrained(source, revision=REVISION)
        config.memory_attention_rope_feat_sizes = [MEMORY_CELLS, MEMORY_CELLS]
        model = Sam2VideoModel.from_pretrained(source, revision=REVISION, config=config, attn_implementation="eager")
        self.parts = {name: part(model.requires_grad_(False)).eval() for name, part in PARTS.items()}
        self.inputs: dict[str, dict[str, torch.Tensor]] = {}

    def run(self, part: str, **inputs: np.ndarray) -> list[np.ndarray]:
        self.inputs[part] = {name: torch.tensor(array) for name, array in inputs.items()}
        return [output.numpy() for output in self.parts[part](**self.inputs[part])]


def make_segmenter(source: str, out: Path, report: Callable[[str], object]) -> None:
    require_unused(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    original = TorchSam(source)
    expected = list(_answers(original))
    with scratch_folder(out.parent) as scratch:
        (folder := scratch / "checked").mkdir()
        for name, part in original.parts.items():
            _export(part, original.inputs[name], scratch / "floats.onnx")
            _quantise(scratch / "floats.onnx", folder / f"{name}.onnx")
        agreements = [_agreement(*pair) for pair in zip(expected, _answers(Sam(folder=folder)), strict=True)]
        summary = f"an IoU of {np.median(agreements):.3f} at the median, and {min(agreements):.3f} at worst"
        if min(agreements) < LEAST_AGREEMENT:
            raise UserError(f"Nothing was kept, as the masks differ from torch's: {summary}.")
        report(f"{len(agreements)} masks agree with torch's, by {summary}.")
        if out.exists():
            out.rmdir()
        move(folder, out)


def _export(part: Part, inputs: dict[str, torch.Tensor], path: Path) -> None:
    with warnings.catch_warnings(action="ignore"):  # of what tracing may get wrong, which the check would show
        torch.onnx.export(
            part,
            tuple(inputs.values()),
            path,
            input_names=list(inputs),
            output_names=list(part.outputs),
            dynamic_axes=part.open_axes,
            opset_version=17,
            dynamo=False,
        )


def _quantise(floats: Path, path: Path) -> None:
    """The weights keep to 7 bits, as a processor with AVX2 and no VNNI clips the sums of larger products."""
    model = onnx.load(floats)
    _share_constants(model.graph)
    large = {weights.name for weights in model.graph.initializer if np.prod(weights.dims) >= LARGE}
    products = [node.name for node in model.graph.node if node.op_type == "MatMul" and node.input[1] in large]
    quantize_dynamic(model, path, ["MatMul"], per_channel=True, reduce_range=True, nodes_to_quantize=products)


def _share_constants(graph: onnx.GraphProto) -> None:
    """The exporter writes one out again for each use, which doubles the size of the memory's attention."""
    first_names: dict[bytes, str] = {}
    for node in (node for node in graph.node if node.op_type == "Constant" and node.ByteSize() >= LARGE):
        if (first := first_names.setdefault(node.attribute[0].SerializeToString(), node.output[0])) != node.output[0]:
            node.CopyFrom(onnx.helper.make_node("Identity", [first], node.output))


def _answers(sam: Sam) -> Iterator[Masks]:
    """To a click, a correction and a box, and from a growing memory, as a drawn cube moves and turns."""
    scene = DemoScene(640, 360)
    traces: list[Trace] = []
    for step in range(SCENES):
        picture, boxes = scene.at(step / 2)
        box = boxes.xyxy[0]
        centre = box.reshape(2, 2).mean(axis=0)
        overview = sam.look(picture, np.array([0, 0, 640, 360]), OVERVIEW)
        yield (clicked := sam.prompt(overview, centre, [INSIDE], ALL))
        earlier = clicked.logits[clicked.qualities.argmax()]
        yield sam.prompt(overview, np.array([centre, box[:2] - 20]), [INSIDE, OUTSIDE], SINGLE, earlier)
        close_up = sam.look(picture, close_window(picture, box))
        yield (boxed := sam.prompt(close_up, box, [TOP_LEFT, BOTTOM_RIGHT], SINGLE))
        if traces:
            yield sam.recognise(close_up, traces[:1], traces[:0:-1])
        traces.append(sam.trace(close_up, boxed, 0, is_example=not traces))


def _agreement(expected: Masks, found: Masks) -> float:
    """For the answer that torch is surest of."""
    first, second = (masks.logits[expected.qualities.argmax()] > 0 for masks in (expected, found))
    return (first & second).sum() / max(1, (first | second).sum())

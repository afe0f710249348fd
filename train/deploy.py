"""Export a model for another runtime, and check that it finds the same boxes there."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from teachcam.downloads.everyday_model import located
from teachcam.errors import UserError
from teachcam.inference.model_info import MAX_INPUT_SIZE, model_path
from teachcam.inference.objects import Model
from teachcam.inference.onnx_network import OnnxNetwork
from teachcam.inference.opening import read_model
from teachcam.pictures import read_picture
from teachcam.synthesis.cube.scenes import DemoScene
from teachcam.system.extras import require_extra
from teachcam.system.failures import describe, run_command
from teachcam.system.files import move, require_writable, scratch_folder
from teachcam.teaching.versions import file_stem
from train.export.runtimes import FORMATS, Request, compare


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([0-9]{1,5})(?:[x×]([0-9]{1,5}))?", text.lower())):
        raise argparse.ArgumentTypeError(f"{text} is not a size such as 416 or 416x256")
    return int(match[1]), int(match[2] or match[1])


def _input_size(wanted: tuple[int, int] | None, network: OnnxNetwork) -> tuple[int, int]:
    size, stride = wanted or network.fixed_size or (network.info.size, network.info.size), network.info.stride
    if network.fixed_size not in (None, size):
        raise UserError("--size: this model's input is already fixed, at {}x{}".format(*network.fixed_size or ()))
    if wanted and not all(0 < side <= MAX_INPUT_SIZE and side % stride == 0 for side in size):
        raise UserError(f"--size: each side must be a multiple of {stride}, up to {MAX_INPUT_SIZE}")
    return size


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="teachcam export", description=__doc__)
    add = parser.add_argument
    add("model", metavar="MODEL", type=model_path, help="an .onnx or .pt file, bundled, or yolo11n.pt")
    add("--format", choices=FORMATS, required=True, help="ncnn suits a Raspberry Pi; onnx has a fixed input size")
    add("--out", metavar="DIR", type=Path, required=True, help="nothing in it is overwritten")
    add("--size", metavar="WxH", type=_size, help="of the input (default: a square of the model's own size)")
    add("--check", metavar="PICTURE", type=Path, nargs="+", default=[], help="also compare the boxes on these")
    arguments = parser.parse_args(argv)
    wanted = FORMATS[arguments.format]
    for module in wanted.modules:
        require_extra(arguments.format, module, f"Exporting to {wanted.title}")
    model = located(arguments.model, may_ask=True)
    whole = read_model(model)
    if not whole.finders:
        raise UserError(
            f"{model}: cannot be exported, because objects that are taught in seconds need teachcam's second look, "
            "and other runtimes lack that. Run it with teachcam, or train them with teachcam finetune."
        )
    ours = OnnxNetwork(whole.finders[0].onnx)
    if ours.info.proposals:
        raise UserError(
            f"{model}: cannot be exported, because this {ours.info.arch} model needs teachcam's selective search to "
            "propose its boxes, and other runtimes lack that. Run it with teachcam, or train another --arch."
        )
    pictures = [DemoScene().at(0)[0], *map(read_picture, arguments.check)]
    size = _input_size(arguments.size, ours)
    target = arguments.out / f"{file_stem(model)}{wanted.ending}"
    if target.exists():
        raise UserError(f"{target}: already exists, and is never overwritten; choose another folder")
    require_writable(arguments.out)

    with scratch_folder(arguments.out) as scratch:
        written, request = scratch / target.name, Request(scratch / "finder" / "model.onnx", ours.info, size)
        request.onnx.parent.mkdir()
        request.onnx.write_bytes(whole.finders[0].onnx)
        try:
            gap = compare(ours, wanted.write(request, written), request.size, pictures)
        except (OSError, MemoryError):
            raise
        except Exception as error:  # each runtime has errors of its own
            cause = describe(error).strip().splitlines()[-1]
            raise UserError(f"{model}: not exported to {wanted.title}: {cause}") from None
        move(written, target)
    width, height = request.size
    print(f"Wrote {target}, for {width}×{height} RGB input. Use a confidence threshold of {ours.info.threshold:.2f}.")
    print(f"Its {gap.boxes} best boxes are within {gap.pixels:.3f} px and {gap.score:.4f} in score of the original's.")
    _say_what_is_lost(whole)


def _say_what_is_lost(model: Model) -> None:
    kept = [known for known in model.objects if (head := known.trained_head) and head.finder == 0]
    if any(len(head.look) or len(known.vetoes) for known in kept for head in known.heads):
        print("It is the finder alone. With no second look and no corrections, it makes more mistakes.")
    if lost := [known.name for known in model.objects if known not in kept]:
        print(f"It does not find these, which use another finder: {', '.join(lost)}.")


if __name__ == "__main__":
    sys.exit(run_command(main))

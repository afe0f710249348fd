"""Pieces of the command lines of the window, `watch` and `detect`. Some may hold a URL with a password."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from teachcam import Detector
from teachcam.downloads.everyday_model import located
from teachcam.errors import UserError
from teachcam.inference.detector import DEFAULT_IOU
from teachcam.inference.model_info import BUNDLED_MODEL, model_path
from teachcam.live.analyser import MAX_MODELS
from teachcam.live.outputs.broker import PASSWORD_VARIABLE
from teachcam.live.regions import Line, Zone, distinct
from teachcam.system.addresses import looks_like_address, redact
from teachcam.system.command_line import fraction


def add_detector_options(parser: argparse.ArgumentParser, remembers: bool = False) -> None:
    default, add = "default: as last time, or else" if remembers else "default:", parser.add_argument
    models = (
        "an .onnx or .pt file, bundled, or yolo11n.pt for 80 everyday classes; repeat it to run several at once "
        f"({default} bundled, which finds Rubik's cubes)"
    )
    add("--model", dest="models", metavar="M", type=model_path, action="append", default=[], help=models)
    add("--conf", metavar="C", type=fraction, help=f"confidence threshold ({default} each model's own)")
    add("--iou", metavar="I", type=fraction, help=f"overlap that drops a weaker box ({default} {DEFAULT_IOU})")


def models_of(arguments: argparse.Namespace) -> list[Path]:
    """This may ask about a download."""
    models = list(dict.fromkeys(arguments.models))
    if len(models) > MAX_MODELS:
        raise UserError(f"at most {MAX_MODELS} models can run at once")
    return [located(model, may_ask=True) for model in models]


def open_detectors(arguments: argparse.Namespace, threads: int | None = None) -> list[Detector]:
    models = models_of(arguments) or [BUNDLED_MODEL]
    return [Detector(model, arguments.conf, arguments.iou, threads) for model in models]


def add_region_options(parser: argparse.ArgumentParser) -> None:
    zone = "count what enters this polygon, or the rectangle between two corners"
    fractions = "; in fractions of the frame, and may be repeated"
    parser.add_argument("--zone", metavar="NAME=x,y,x,y,...", action="append", default=[], help=zone + fractions)
    line = "count what crosses this line"
    parser.add_argument("--line", metavar="NAME=x0,y0,x1,y1", action="append", default=[], help=line + fractions)


def regions_of(arguments: argparse.Namespace) -> tuple[Zone | Line, ...]:
    return distinct([*map(Zone.parse, arguments.zone), *map(Line.parse, arguments.line)])


def add_json_options(parser: argparse.ArgumentParser) -> None:
    for option, subject in (("--jsonl", "frame"), ("--events", "event")):
        parser.add_argument(option, metavar="F", help=f"write a line of JSON for every {subject}; - is standard output")


def add_sender_options(parser: argparse.ArgumentParser) -> None:
    broker = f"send events and counts to mqtt://user@host:port/topic; the password may be in {PASSWORD_VARIABLE}"
    parser.add_argument("--mqtt", metavar="URL", help=broker)
    parser.add_argument("--webhook", metavar="URL", help="POST each event there, as JSON")


def add_certificate_option(parser: argparse.ArgumentParser) -> None:
    meaning = "accept whatever certificate the --source URL shows, as for your own camera's self-signed one"
    parser.add_argument("--trust-certificate", action="store_true", help=meaning)


def parse_discreetly(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> argparse.Namespace:
    """argparse would repeat all that it does not know, such as the rest of a password with a space in it."""
    arguments, unknown = parser.parse_known_args(argv)
    if unknown:
        words = sys.argv[1:] if argv is None else argv
        if not unknown[0].startswith("--") and any(map(looks_like_address, words)):
            parser.error("a word is left over; put an address in quotes if it holds a space")
        parser.error(f"unknown command or option: {redact(unknown[0]).partition('=')[0]}")
    return arguments

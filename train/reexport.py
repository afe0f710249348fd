"""`python -m train.reexport IN.pt OUT.onnx`: the child process through which the app opens a checkpoint."""

import argparse
import sys
from pathlib import Path

from teachcam.errors import UserError
from teachcam.runs.console import Console
from teachcam.runs.events import reporting_failure
from teachcam.runs.families import family_named
from teachcam.system.failures import run_command
from train.export.checkpoint import read_checkpoint
from train.families.learner import learner_type
from train.families.nano.learner import Nano
from train.families.yolo.learner import Recipe


def reexport(checkpoint: Path, onnx: Path) -> None:
    model, info = read_checkpoint(checkpoint)
    if not isinstance(model, dict):
        Nano(model, info, str(checkpoint), Recipe()).export(info, onnx)
        return
    try:
        network = learner_type(family_named(str(info.arch)))(len(info.names))
        network.load_state_dict(model)
    except (UserError, KeyError, TypeError, RuntimeError):
        raise UserError(f"{checkpoint}: damaged, or from a newer teachcam") from None
    network.export(info, onnx)


def main() -> None:
    parser = argparse.ArgumentParser(description="Export a checkpoint to ONNX.")
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("onnx", type=Path)
    arguments = parser.parse_args()
    with reporting_failure(Console(as_json=True)):
        reexport(arguments.checkpoint, arguments.onnx)


if __name__ == "__main__":
    sys.exit(run_command(main))

"""`python -m train.reexport IN.pt OUT.onnx`: the child process through which the app opens a checkpoint."""

import argparse
import sys
from pathlib import Path

from teachcam.errors import UserError, run_command
from train.engine.checkpoint import read_checkpoint
from train.export.onnx_file import export


def reexport(checkpoint: Path, onnx: Path) -> None:
    model, info = read_checkpoint(checkpoint)
    if not isinstance(model, dict):
        export(model, info, onnx)
        return
    from train.families.choose import NETWORKS
    from train.families.classic_learner import export_baseline

    try:
        network = NETWORKS[str(info.arch)](len(info.names))
        network.load_state_dict(model)
    except (KeyError, RuntimeError):
        raise UserError(f"{checkpoint}: damaged, or from a newer teachcam") from None
    export_baseline(network, info, onnx)


def main() -> None:
    parser = argparse.ArgumentParser(description="Export a checkpoint to ONNX.")
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("onnx", type=Path)
    arguments = parser.parse_args()
    reexport(arguments.checkpoint, arguments.onnx)


if __name__ == "__main__":
    sys.exit(run_command(main))

"""`python -m teachcam.inference.trial_process PROVIDER MODEL`: the child process of `trials`."""

import sys
from pathlib import Path

from teachcam.inference.onnx_network import OnnxNetwork
from teachcam.inference.trials import LOST, WON
from teachcam.runs.events import Message, reporting_failure, to_line


def trial(provider: str, model: Path) -> str:
    """Against all of the CPU's threads, as a caller that asks for one may run the model on each."""
    return WON if OnnxNetwork(model, cpu_only=True).is_beaten_by(provider, model) else LOST


def main() -> None:
    provider, model = sys.argv[1:]
    with reporting_failure(lambda event: print(f"\n{to_line(event)}")):  # a driver may leave a line unfinished
        print(f"\n{to_line(Message(trial(provider, Path(model))))}")


if __name__ == "__main__":
    main()

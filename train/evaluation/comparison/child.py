"""Training one family in a process of its own, so that no crash or lack of memory can take the others with it."""

import os
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path

from teachcam.errors import UserError
from teachcam.runs.events import Failed, Message, Progress, from_line, unexplained_end
from teachcam.runs.folder import Run
from teachcam.system.processes import module_command
from train.engine.console import Console


def train_family(arch: str, finetune_arguments: Sequence[str | Path], run: Run, stop: threading.Event) -> list[str]:
    """Returns the trainer's warnings. All that it says goes to a log beside the run."""
    # The bundled base would give ours a head start, and would change the split by the pictures that it has seen.
    options = ["--arch", arch, "--base", "imagenet", "--out", run.folder, "--events"]
    command = module_command("train.finetune", *finetune_arguments, *options)
    log_path, cause = run.folder.with_suffix(".log"), None
    warnings = []
    with (
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"TQDM_DISABLE": "1"},  # progress bars would litter the log
        ) as child,
        log_path.open("x", encoding="utf-8", errors="backslashreplace") as log,
        Console() as console,
    ):
        assert child.stdin and child.stdout
        for line in child.stdout:
            if stop.is_set():
                child.stdin.close()
            match from_line(line.rstrip("\n")):
                case Message(text, is_warning):
                    print(text, file=log, flush=True)
                    if is_warning:
                        warnings.append(text)
                case Failed(text):
                    cause = text
                case Progress() as progress:
                    console(progress)
    if child.returncode:
        raise UserError(cause or f"{unexplained_end(child.returncode)} See {log_path}")
    return [*warnings, "It was stopped early."] if run.is_unfinished else warnings

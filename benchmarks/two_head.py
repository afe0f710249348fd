"""`--arch two-head` with its defaults on caltech3, with a fifth held out.

It keeps its last weights, so the held-out pictures choose nothing that these scores depend on.
"""

import argparse
import json
import resource
import subprocess
import time
from pathlib import Path

from benchmarks.held_out import is_held_out, write_copy
from teachcam.dataset import read_dataset
from teachcam.runs.folder import Run
from teachcam.system.files import require_unused
from teachcam.system.processes import module_command


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("caltech3", type=Path)
    parser.add_argument("out", type=Path, help="a new folder, for the copy of the data and the run")
    arguments = parser.parse_args()
    require_unused(out := arguments.out)
    for sample in read_dataset(arguments.caltech3).samples:
        write_copy(sample, out / ("held" if is_held_out("caltech3", sample) else "rest") / sample.path.parent.name)
    started = time.perf_counter()
    options = "--val", out / "held", "--arch", "two-head", "--out", out / "run"
    subprocess.run(module_command("train.finetune", out / "rest", *options), check=True)
    minutes, memory = (time.perf_counter() - started) / 60, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    metrics = json.loads(Run(out / "run").metrics_file.read_bytes())
    print(
        f"{minutes:.1f} minutes, {memory:.1f} GB, class accuracy {metrics['class_accuracy']:.2%}, "
        f"box MSE {metrics['box_mse']:.2e} on {metrics['pictures']} held-out pictures"
    )


if __name__ == "__main__":
    main()

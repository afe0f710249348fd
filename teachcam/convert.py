"""Convert labelled folders to YOLO's layout, with an honest split. The input is never changed."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from teachcam.dataset import add_dataset_options, merge, read_dataset
from teachcam.dataset.reading.health import check_health, summary
from teachcam.dataset.reading.scan import dataset_folder
from teachcam.dataset.split import split
from teachcam.dataset.yolo_layout import stage
from teachcam.errors import UserError
from teachcam.system.failures import run_command
from teachcam.system.files import move, require_unused, require_writable, scratch_folder


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="teachcam convert", description=__doc__)
    parser.add_argument("datasets", metavar="DATASET", type=Path, nargs="+")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="a new or empty folder")
    add_dataset_options(parser)
    arguments = parser.parse_args(argv)
    out = arguments.out.resolve()
    require_unused(arguments.out)
    if any(out.is_relative_to(dataset_folder(path).resolve()) for path in arguments.datasets):
        raise UserError(f"{arguments.out}: inside the dataset, which is never changed; choose a folder elsewhere")

    skip_bad, unannotated = arguments.skip_bad, arguments.unannotated
    dataset = merge([read_dataset(path, skip_bad=skip_bad, unannotated=unannotated) for path in arguments.datasets])
    if not dataset.names:
        problem = f"{', '.join(map(str, arguments.datasets))}: no picture has a box, so there are no classes to write"
        raise UserError("\n".join([problem, *(finding.text() for finding in dataset.findings)]))
    parts = split(dataset.samples)
    print(summary(dataset), parts.summary(), sep="\n")
    for finding in check_health(dataset) + parts.findings:
        print(finding.text())
    for part in ("train", "val"):
        if not parts.parts[part]:
            print(f"images/{part} is empty, so Ultralytics will not train yet. Label more pictures of each class.")

    require_writable(out.parent)
    with scratch_folder(out.parent) as scratch:
        stage(parts, dataset.names, scratch)
        out.mkdir(exist_ok=True)
        for name in ("images", "labels", "data.yaml"):
            move(scratch / name, out / name)
    print(f"Wrote {arguments.out / 'data.yaml'}")


if __name__ == "__main__":
    sys.exit(run_command(main))

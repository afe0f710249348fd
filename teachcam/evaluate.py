"""Score a model on a labelled folder, and write a report."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from teachcam import Detector
from teachcam.dataset import add_dataset_options, read_dataset
from teachcam.dataset.class_match import match_classes
from teachcam.dataset.reading.health import check_health, summary
from teachcam.dataset.reading.scan import dataset_folder
from teachcam.dataset.samples import PARTS
from teachcam.errors import UserError
from teachcam.inference.model_info import model_path
from teachcam.scoring.report import write_report
from teachcam.scoring.scores import score
from teachcam.system.command_line import fraction
from teachcam.system.failures import run_command
from teachcam.system.files import claim_free_path, prepare_output, require_unused, write_atomically


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="teachcam evaluate", description=__doc__)
    parser.add_argument("model", metavar="MODEL", type=model_path, help="an .onnx or .pt file, or bundled")
    parser.add_argument("dataset", metavar="DATASET", type=Path)
    parser.add_argument("--json", metavar="F", type=Path, help="also write the scores to this file")
    parser.add_argument("--out", metavar="DIR", type=Path, help="for report.html (default: a new folder in runs/)")
    parser.add_argument("--part", choices=PARTS, help="only this part of a dataset that has parts")
    parser.add_argument("--conf", metavar="C", type=fraction, help="confidence threshold (default: the model's own)")
    add_dataset_options(parser)
    arguments = parser.parse_args(argv)
    if arguments.out:
        require_unused(arguments.out)
    if arguments.json:
        prepare_output(arguments.json, b'"map50"')
    detector = Detector(arguments.model, arguments.conf)
    dataset = read_dataset(arguments.dataset, skip_bad=arguments.skip_bad, unannotated=arguments.unannotated)
    samples = [sample for sample in dataset.samples if arguments.part in (None, sample.part)]
    if not samples:
        raise UserError(f"{arguments.dataset}: it has no {arguments.part} part")

    aliases, notes = match_classes(arguments.model, detector.info.names, arguments.dataset, dataset.names)
    scored = score(arguments.part.title() if arguments.part else "Scores", detector, samples, aliases)
    print(summary(dataset), *(finding.text() for finding in dataset.findings + notes), scored.text(), sep="\n")

    if arguments.json:
        write_atomically(arguments.json, json.dumps(scored.to_json(), indent=2))
    name = dataset_folder(arguments.dataset).resolve().name
    out = arguments.out or claim_free_path(Path("runs", f"scores-{name}"), folder=True)
    out.mkdir(parents=True, exist_ok=True)
    title = f"{arguments.model} on {name}"
    write_report(out / "report.html", title, summary(dataset), [scored], notes + check_health(dataset))
    print(f"Report: {out / 'report.html'}")


if __name__ == "__main__":
    sys.exit(run_command(main))

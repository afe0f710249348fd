"""Carry the boxes of a clip's labelled frames through its unlabelled ones, as suggestions. No label is changed."""

import argparse
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from teachcam.boxes import Boxes
from teachcam.errors import UserError, run_command
from teachcam.labelling.bulk import carry_through
from teachcam.labelling.document import Document
from teachcam.labelling.workspace import Entry, Workspace
from teachcam.live.outputs.json_lines import LINE_MARK, frame_line
from teachcam.pictures import upright_size
from teachcam.system.files import prepare_output, write_atomically
from teachcam.system.progress import progress_bar


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="teachcam propagate", description=__doc__)
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="numbered frames, at least one of them labelled")
    parser.add_argument("--jsonl", metavar="F", type=Path, help="write a line for every frame here, and nothing else")
    arguments = parser.parse_args(argv)
    workspace = Workspace(arguments.folder)
    if damaged := [f"{entry.xml}: {entry.fault}" for entry in workspace.entries if entry.fault]:
        raise UserError("\n".join(damaged))
    if not any(entry.boxes for entry in workspace.entries):
        raise UserError(f"{arguments.folder}: no frame has a box to start from; label one first")
    if arguments.jsonl:
        prepare_output(arguments.jsonl, LINE_MARK)

    lines, suggested = [], 0
    for take in workspace.takes():
        started = time.perf_counter()
        found = carry_through(workspace, take, progress_bar)
        ms = 1000 * (time.perf_counter() - started) / len(take)
        suggested += sum(entry.boxes is None for entry in found)
        for index, entry in enumerate(take):
            entry.suggest(found.get(entry, entry.suggestions))
            if arguments.jsonl:
                labels = [] if entry.boxes is None else Document(entry).boxes
                lines.append(_line(entry, index, ms, Boxes.of(labels + found.get(entry, []))))
    unlabelled = sum(entry.boxes is None for entry in workspace.entries)
    print(f"Boxes suggested for {suggested} of {unlabelled} unlabelled frames.")
    if arguments.jsonl:
        write_atomically(arguments.jsonl, "".join(lines))
    else:
        workspace.save_notes()
        print("They are not trained on until accepted: run teachcam, File > Open a dataset, and go to Label.")


def _line(entry: Entry, index: int, ms: float, boxes: Boxes) -> str:
    return frame_line(str(entry.picture), index, upright_size(entry.picture), ms, boxes, suggested=entry.boxes is None)


if __name__ == "__main__":
    sys.exit(run_command(main))

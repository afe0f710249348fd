"""Carry the boxes of a clip's labelled frames through its unlabelled ones, as suggestions."""

import argparse
import contextlib
import re
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from teachcam.boxes import Box, Boxes
from teachcam.dataset.editing.document import Document
from teachcam.dataset.editing.entry import Entry
from teachcam.dataset.editing.workspace import Workspace
from teachcam.dataset.formats.record import class_name
from teachcam.errors import UserError
from teachcam.labelling.carrying.suggestions import carry_takes, note_carried
from teachcam.labelling.checking import accept_take
from teachcam.labelling.footage import Carried
from teachcam.labelling.video_frames import unpack_video
from teachcam.live.outputs.json_lines import LINE_MARK, frame_line
from teachcam.pictures import upright_size
from teachcam.system.failures import run_command
from teachcam.system.files import move, prepare_output, require_unused, scratch_folder, write_atomically
from teachcam.system.progress import progress_bar

STANDARD_OUTPUT = Path("-")
BOX_FORM = "[CLASS=]x0,y0,x1,y1[@FRAME]"
_BOX = re.compile(r"(?:(.+)=)?" + ",".join([r"\s*(-?\d+(?:\.\d*)?)\s*"] * 4) + r"(?:@(\d+))?")


def starting_box(text: str) -> tuple[int, Box]:
    if not (match := _BOX.fullmatch(text)):
        raise argparse.ArgumentTypeError(f"{text} is not {BOX_FORM}")
    x0, y0, x1, y1 = map(float, match.group(2, 3, 4, 5))
    if x1 <= x0 or y1 <= y0:
        raise argparse.ArgumentTypeError(f"in {text}, x1,y1 must be the bottom right corner, and not a size")
    return int(match[6] or 0), Box(class_name(match[1] or "object"), (x0, y0, x1, y1))


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="teachcam propagate", description=__doc__)
    add = parser.add_argument
    add("source", metavar="FOLDER|VIDEO", type=Path, help="numbered frames, at least one of them labelled, or a video")
    add(
        "--jsonl",
        metavar="F",
        type=Path,
        help="write a line for every frame here, and nothing else; - is standard output",
    )
    boxes = f"for a video: {BOX_FORM}, in pixels, on frame 0 unless stated; may be repeated"
    add("--box", type=starting_box, action="append", default=[], help=boxes)
    add("--out", metavar="DIR", type=Path, help="for a video: a new folder for its frames (default: NAME-frames)")
    add("--accept", action="store_true", help="make the suggestions labels unseen, but for frames in doubt")
    arguments = parser.parse_args(argv)
    if arguments.source.is_dir() and (arguments.box or arguments.out):
        parser.error("--box and --out are for a video; a folder's boxes come from its labels")
    if arguments.jsonl and (arguments.out or arguments.accept):
        parser.error("--jsonl stores nothing else, so it does not go with --out or --accept")
    return arguments


def main(argv: Sequence[str] | None = None) -> None:
    arguments = _parse(argv)
    video, jsonl = arguments.source if arguments.source.is_file() else None, arguments.jsonl
    if jsonl and jsonl != STANDARD_OUTPUT:
        prepare_output(jsonl, LINE_MARK)
    out = arguments.out or Path(f"{video.stem}-frames") if video and not jsonl else None
    with _unpacked(video, arguments.box, out) if video else contextlib.nullcontext(arguments.source) as folder:
        workspace = Workspace(folder)
        if damaged := [f"{entry.xml}: {entry.fault}" for entry in workspace.entries if entry.fault]:
            raise UserError("\n".join(damaged))
        if not any(entry.boxes for entry in workspace.entries):
            raise UserError(f"{folder}: no frame has a box to start from; label one first")
        started = time.perf_counter()
        labelled = [take for take in workspace.takes() if any(entry.boxes for entry in take)]
        found = carry_takes(workspace, labelled, progress_bar)
        ms = 1000 * (time.perf_counter() - started) / len(workspace.entries)
        report = _report(workspace, found)
        if not jsonl:
            note_carried(workspace, found)
            report.append(_accept(workspace, labelled) if arguments.accept else _how_to_accept(out or folder))
        elif jsonl == STANDARD_OUTPUT:
            sys.stdout.writelines(_lines(workspace, found, video, ms))
        else:
            write_atomically(jsonl, "".join(_lines(workspace, found, video, ms)))
    print(*report, sep="\n", file=sys.stderr if jsonl == STANDARD_OUTPUT else sys.stdout)


@contextlib.contextmanager
def _unpacked(video: Path, boxes: list[tuple[int, Box]], out: Path | None) -> Iterator[Path]:
    """A scratch folder with the video's frames, which becomes `out` if all goes well."""
    by_frame: dict[int, list[Box]] = {}
    for frame, box in boxes:
        by_frame.setdefault(frame, []).append(box)
    if out:
        require_unused(out)
        out.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(out.parent if out else None) as scratch:
        (folder := scratch / "frames").mkdir()
        unpack_video(video, by_frame, folder, progress_bar)
        yield folder
        if out:
            if out.exists():
                out.rmdir()
            move(folder, out)


def _lines(workspace: Workspace, found: Mapping[Entry, Carried], video: Path | None, ms: float) -> Iterator[str]:
    for take in workspace.takes():
        for index, entry in enumerate(take):
            boxes, missing = found.get(entry, Carried([], 0))
            labels = [] if entry.boxes is None else Document(entry).boxes
            source, size = str(video or entry.picture), upright_size(entry.picture)
            yield frame_line(
                source, index, size, ms, Boxes.of(labels + boxes), suggested=entry.boxes is None, unsure=missing > 0
            )


def _report(workspace: Workspace, found: Mapping[Entry, Carried]) -> list[str]:
    suggested = sum(entry.boxes is None for entry, result in found.items() if result.boxes)
    unlabelled = sum(entry.boxes is None for entry in workspace.entries)
    lines = [f"Boxes suggested for {suggested} of {unlabelled} unlabelled frames."]
    if unsure := sum(result.missing > 0 for result in found.values()):
        lines.append(f"In {unsure} frames an object was lost and may be visible, so they count as incomplete.")
    return lines


def _how_to_accept(folder: Path) -> str:
    return f"They are not trained on until accepted: run teachcam, open {folder}, and go to Label."


def _accept(workspace: Workspace, takes: Sequence[list[Entry]]) -> str:
    skipped = [fault for take in takes for fault in accept_take(workspace, take, lambda _: None, progress_bar)]
    if skipped:
        raise UserError("\n".join(skipped))
    left = sum(bool(entry.suggestions) for take in takes for entry in take)
    return f"They are labels now, but for {left} frames in doubt." if left else "They are labels now."


if __name__ == "__main__":
    sys.exit(run_command(main))

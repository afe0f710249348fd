"""Find objects in pictures, folders, videos or a text file of paths, with no window."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

from tqdm import tqdm

from teachcam import Detector
from teachcam.errors import UserError, describe, run_command
from teachcam.live.analyser import Analyser, Tuning
from teachcam.live.frames import Frame, Result
from teachcam.live.outputs.json_lines import LINE_MARK, frame_line
from teachcam.live.outputs.recorder import Recorder
from teachcam.live.outputs.snapshots import annotated_view
from teachcam.live.sources.base import without_password
from teachcam.live.sources.video import VIDEO_SUFFIXES, VideoFile, read_video
from teachcam.pictures import PICTURE_SUFFIXES, encode_jpeg, files_under, read_picture
from teachcam.system.command_line import add_detector_options
from teachcam.system.files import claim_free_path, prepare_output, write_new
from teachcam.system.quit_signals import on_quit_signals
from teachcam.system.text import read_text

FRAME_SECONDS = 1 / 30  # when pictures are tracked as the frames of a clip


def expand(text: str) -> list[Path]:
    """The files that one INPUT stands for."""
    path = Path(text)
    if "://" in text:
        raise UserError(f"{without_password(text)}: detect reads files; for a stream, use teachcam watch --source")
    if path.is_dir():
        paths = files_under(path, PICTURE_SUFFIXES | VIDEO_SUFFIXES)
    elif path.suffix.lower() == ".txt":
        lines = [line.strip().strip('"') for line in read_text(path).splitlines()]  # Windows copies paths quoted
        listed = [line if Path(line).exists() else line.replace("\\", "/") for line in lines if line]
        paths = [path.parent / line if (path.parent / line).exists() else Path(line) for line in listed]
    else:
        return [path]
    if not paths:
        raise UserError(f"{path}: no pictures or videos in it")
    return paths


class Batch:
    def __init__(self, tuning: Tuning, out: Path | None, jsonl: TextIO | None) -> None:
        self._tuning, self._out, self._jsonl = tuning, out, jsonl
        self._pictures = Analyser()
        self._pictures_done = 0

    def run(self, path: Path) -> str:
        """Returns what was found, in words."""
        if not path.is_file():
            raise UserError(f"{without_password(str(path))}: no such file")
        return self._picture(path) if path.suffix.lower() in PICTURE_SUFFIXES else self._video(path)

    def _picture(self, path: Path) -> str:
        result = self._pictures(Frame(read_picture(path), self._pictures_done * FRAME_SECONDS), self._tuning)
        self._pictures_done += 1
        self._log(path, 0, result)
        if self._out:
            write_new(self._out / f"{path.stem}.jpg", encode_jpeg(annotated_view(result)))
        return ", ".join(f"{count} {label}" for label, count in Counter(result.boxes.labels).items()) or "nothing found"

    def _video(self, path: Path) -> str:
        video = VideoFile(path)
        video.close()
        analyse, frames, with_boxes = Analyser(), 0, 0
        with ExitStack() as stack:
            recorder = Recorder(claim_free_path(self._out / f"{path.stem}.mp4")) if self._out else None
            if recorder:
                stack.callback(recorder.finish)
            for frame in tqdm(read_video(path), path.name, video.frame_count, leave=False, unit=" frames", delay=1):
                result = analyse(frame, self._tuning)
                self._log(path, frames, result, time=round(frame.captured, 4))
                if recorder:
                    recorder.handle(result)
                frames += 1
                with_boxes += len(result.boxes) > 0
        if frame.captured < 0.9 * video.seconds - 1 - 2 / video.fps:
            raise UserError(f"{path}: cut off after {frame.captured:.1f} s of {video.seconds:.1f} s")
        return f"boxes in {with_boxes} of {frames} frames"

    def _log(self, path: Path, index: int, result: Result, **more: float) -> None:
        if self._jsonl:
            height, width = result.frame.picture.shape[:2]
            self._jsonl.write(frame_line(str(path), index, (width, height), sum(result.timing), result.boxes, **more))


def _interrupt() -> None:
    raise KeyboardInterrupt


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="teachcam detect", description=__doc__)
    parser.add_argument("inputs", metavar="INPUT", nargs="+")
    add_detector_options(parser)
    parser.add_argument("--out", metavar="DIR", type=Path, help="write annotated copies here")
    parser.add_argument("--jsonl", metavar="F", type=Path, help="write a line of JSON for every frame")
    parser.add_argument("--track", action="store_true", help="give objects lasting ids; pictures count as frames")
    arguments = parser.parse_args(argv)
    tuning = Tuning.of(Detector(arguments.model, arguments.conf, arguments.iou), arguments.track)

    failures = []

    def fail(error: Exception) -> None:
        failures.append(error)
        tqdm.write(f"teachcam: {describe(error)}", sys.stderr)

    paths: list[Path] = []
    for text in arguments.inputs:
        try:
            paths += expand(text)
        except (UserError, OSError) as error:
            fail(error)
    if arguments.out:
        arguments.out.mkdir(parents=True, exist_ok=True)
    if arguments.jsonl:
        prepare_output(arguments.jsonl, LINE_MARK)
    with ExitStack() as stack:
        stack.enter_context(on_quit_signals(_interrupt))
        jsonl = stack.enter_context(arguments.jsonl.open("w", encoding="utf-8")) if arguments.jsonl and paths else None
        batch = Batch(tuning, arguments.out, jsonl)
        for path in tqdm(paths, leave=False, unit=" files", delay=1, disable=len(paths) < 2):
            try:
                tqdm.write(f"{path}: {batch.run(path)}")
            except (UserError, OSError) as error:
                fail(error)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(run_command(main))

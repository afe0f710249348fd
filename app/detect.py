"""Find objects in pictures, folders, videos or a text file of paths, with no window."""

import argparse
import glob
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
from tqdm import tqdm

from app.shell import arguments as options
from teachcam.dataset.picture_list import read_list
from teachcam.errors import UserError, describe, run_command
from teachcam.live.analyser import Analyser, Tuning
from teachcam.live.frames import Frame, Result
from teachcam.live.outputs.base import ReaderLeft
from teachcam.live.outputs.json_lines import Lines, event_line, frame_line, open_lines
from teachcam.live.outputs.recorder import Recorder
from teachcam.live.outputs.snapshots import annotated_view
from teachcam.live.sources.base import without_password
from teachcam.live.sources.video import VideoFile, read_video
from teachcam.pictures import (
    MAX_JPEG_SIDE,
    PICTURE_SUFFIXES,
    VIDEO_SUFFIXES,
    encode_jpeg,
    files_under,
    is_still,
    natural_key,
    passed_over,
    read_with_note,
)
from teachcam.system.files import write_new
from teachcam.system.names import unused_paths
from teachcam.system.quit_signals import on_quit_signals

FRAME_SECONDS = 1 / 30  # when pictures are tracked as the frames of a clip
_progress = partial(tqdm, leave=False, delay=1, disable=None)  # only on a terminal


def _tell(text: str) -> None:
    tqdm.write(f"teachcam: {text}", sys.stderr)


def matches(text: str) -> list[Path]:
    """Windows' shells leave wildcards to the program. Brackets are no wildcards there, and are common in names."""
    if "://" in text:
        raise UserError(f"{without_password(text)}: detect reads files; for a stream, use teachcam watch --source")
    if Path(text).exists() or not ("*" in text or "?" in text):
        return [Path(text)]
    found = glob.glob(text.replace("[", "[[]"), recursive=True)  # noqa: PTH207 (Path.glob takes no absolute pattern)
    paths = sorted((path for path in map(Path, found) if "**" not in text or path.is_file()), key=natural_key)
    if not paths:
        raise UserError(f"{without_password(text)}: no file matches")
    return paths


def expand(path: Path) -> list[Path]:
    """The files that a folder or a list stands for."""
    if path.is_dir():
        paths = files_under(path, PICTURE_SUFFIXES | VIDEO_SUFFIXES)
        if others := passed_over(path, paths):
            _tell(others)
    elif path.suffix.lower() == ".txt":
        paths = read_list(path)
    else:
        return [path]
    if not paths:
        raise UserError(f"{path}: no pictures or videos in it that can be read")
    return paths


class Batch:
    def __init__(self, tuning: Tuning, out: Path | None, jsonl: Lines | None, events: Lines | None) -> None:
        self._tuning, self._out, self._jsonl, self._events = tuning, out, jsonl, events
        self._pictures = Analyser()
        self._pictures_done = 0

    def run(self, path: Path) -> str:
        """Returns what was found, in words."""
        if not path.is_file():
            raise UserError(f"{without_password(str(path))}: no such file")
        return self._picture(path) if is_still(path) else self._video(path)

    def _picture(self, path: Path) -> str:
        picture, note = read_with_note(path)
        seconds = self._pictures_done * FRAME_SECONDS
        result = self._pictures(Frame(picture, seconds, seconds), self._tuning)
        self._pictures_done += 1
        self._log(path, 0, result)
        if self._out and max(picture.shape) > MAX_JPEG_SIDE:
            write_new(self._out / f"{path.stem}.png", cv2.imencode(".png", annotated_view(result))[1].tobytes())
        elif self._out:
            write_new(self._out / f"{path.stem}.jpg", encode_jpeg(annotated_view(result)))
        counts = ", ".join(f"{count} {label}" for label, count in Counter(result.boxes.labels).items())
        return (counts or "nothing found") + (f" ({note})" if note else "")

    def _video(self, path: Path) -> str:
        video = VideoFile(path)
        video.close()
        analyse, frames, with_boxes = Analyser(), 0, 0
        with ExitStack() as stack:
            recorder = None
            if self._out:
                self._out.mkdir(parents=True, exist_ok=True)
                recorder = Recorder(next(unused_paths(self._out / f"{path.stem}.mp4")))
                stack.callback(recorder.finish)
            for frame in _progress(read_video(path), path.name, video.frame_count, unit=" frames"):
                result = analyse(frame, self._tuning)
                self._log(path, frames, result, time=round(frame.captured, 4))
                if recorder:
                    recorder.handle(result)
                frames += 1
                with_boxes += len(result.boxes) > 0
        return f"boxes in {with_boxes} of {frames} frames"

    def _log(self, path: Path, index: int, result: Result, **more: float) -> None:
        if self._jsonl:
            self._jsonl.write(frame_line(str(path), index, result.frame.size, sum(result.timing), result.boxes, **more))
        if self._events:
            for event in result.events:
                self._events.write(event_line(event, source=str(path)))


class Failures:
    def __init__(self) -> None:
        self.count = 0

    @contextmanager
    def reported(self, subject: Path | str) -> Iterator[None]:
        """Whatever goes wrong with one file, the others are still done."""
        try:
            yield
        except ReaderLeft:
            raise
        except Exception as error:
            is_named = isinstance(error, UserError) or (isinstance(error, OSError) and error.filename)
            _tell(describe(error) if is_named else f"{subject}: {describe(error).splitlines()[0]}")
            self.count += 1


def _interrupt() -> None:
    raise KeyboardInterrupt


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="teachcam detect", description=__doc__)
    parser.add_argument("inputs", metavar="INPUT", nargs="+", help="may hold the wildcards * and ?")
    options.add_detector_options(parser)
    parser.add_argument("--out", metavar="DIR", type=Path, help="write annotated copies here")
    options.add_json_options(parser)
    options.add_region_options(parser)
    parser.add_argument("--track", action="store_true", help="give objects lasting ids; pictures count as frames")
    arguments = parser.parse_args(argv)
    if (regions := options.regions_of(arguments)) and not arguments.events:
        parser.error("--zone and --line need --events, which reports what happens at them")
    tuning = Tuning.of(*options.open_detectors(arguments), track=arguments.track or bool(arguments.events))
    tuning = replace(tuning, count=bool(arguments.events), regions=regions)

    failures, paths = Failures(), []
    for text in arguments.inputs:
        with failures.reported(without_password(text)):
            for match in matches(text):
                with failures.reported(match):
                    paths += expand(match)
    if arguments.out:
        arguments.out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        stack.enter_context(suppress(ReaderLeft))
        stack.enter_context(on_quit_signals(_interrupt))
        options.prepare_json_files(arguments)
        lines = open_lines([arguments.jsonl, arguments.events] if paths else [], stack)
        batch = Batch(tuning, arguments.out, lines.get(arguments.jsonl), lines.get(arguments.events))
        for path in _progress(paths, unit=" files") if len(paths) > 1 else paths:
            with failures.reported(path):
                found = batch.run(path)
                with tqdm.external_write_mode():
                    Lines(sys.stdout).write(f"{path}: {found}\n")
    return 1 if failures.count else 0


if __name__ == "__main__":
    sys.exit(run_command(main))

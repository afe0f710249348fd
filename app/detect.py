"""Find objects in pictures, folders, videos or a text file of paths, with no window."""

import argparse
import glob
import math
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from app.shell import arguments as options
from teachcam.dataset.picture_list import read_list
from teachcam.errors import UserError
from teachcam.live.analyser import Analyser, Found, Tuning
from teachcam.live.frames import Frame, Result
from teachcam.live.outputs.annotated_copies import COPY_MARK, copy_stems, is_copy, save_picture
from teachcam.live.outputs.base import ReaderLeft
from teachcam.live.outputs.json_lines import Lines, event_line, frame_line, open_lines
from teachcam.live.outputs.recorder import Recorder
from teachcam.live.outputs.snapshots import annotated_view
from teachcam.live.sources.video import VideoFile, read_video
from teachcam.pictures import (
    PICTURE_SUFFIXES,
    VIDEO_SUFFIXES,
    Photo,
    files_under,
    is_still,
    natural_key,
    passed_over,
)
from teachcam.system.addresses import redact
from teachcam.system.ahead import worked_ahead
from teachcam.system.failures import describe, run_command
from teachcam.system.processes import tell, usable_cores, write_if_read
from teachcam.system.quit_signals import on_quit_signals

FRAME_SECONDS = 1 / 30  # when pictures are tracked as the frames of a clip
MAX_WORKERS = 6  # Python runs one thread at a time, and its share of the work leaves no room for more
MAX_PIXELS_AHEAD = 26_000_000  # larger pictures wait their turn, so that only one is in memory
_progress = partial(tqdm, leave=False, delay=1, disable=None)  # only on a terminal


def _tell(text: str) -> None:
    with tqdm.external_write_mode():
        tell(sys.stderr, f"teachcam: {text}")


def matches(text: str) -> list[Path]:
    """Windows' shells leave wildcards to the program. Brackets are no wildcards there, and are common in names."""
    if "://" in text:
        raise UserError(f"{redact(text)}: detect reads files; for a stream, use teachcam watch --source")
    if Path(text).exists() or not ("*" in text or "?" in text):
        return [Path(text)]
    found = glob.glob(text.replace("[", "[[]"), recursive=True)  # noqa: PTH207 (Path.glob takes no absolute pattern)
    paths = sorted((path for path in map(Path, found) if "**" not in text or path.is_file()), key=natural_key)
    if not paths:
        raise UserError(f"{redact(text)}: no file matches")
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


def inputs_of(texts: Sequence[str], out: Path | None, failures: Failures) -> list[Path]:
    """Without the annotated copies of an earlier run, unless nothing else was asked for."""
    paths: list[Path] = []
    copies: set[Path] = set()
    for text in texts:
        with failures.reported(redact(text)):
            for match in matches(text):
                with failures.reported(match):
                    paths += (found := expand(match))
                    copies.update(path for path in found if _is_earlier_copy(path, match, out, Path(text).is_file()))
    if not (originals := [path for path in paths if path not in copies]):
        return paths
    if copies:
        _tell(f"passed over {len(copies)} annotated copies, such as {min(copies, key=natural_key)}")
    return originals


def _is_earlier_copy(path: Path, match: Path, out: Path | None, is_named: bool) -> bool:
    """Those of earlier releases have no mark, and are known only by an --out that lies inside the folder."""
    if out and path.resolve().is_relative_to(out := out.resolve()):
        return match.resolve() in out.parents or is_copy(path)
    return not is_named and is_copy(path)


class Still(NamedTuple):
    photo: Photo
    found: Found | None


class Batch:
    """Each core has a picture or a frame of its own. Tracking and output then take them in order."""

    def __init__(
        self, paths: list[Path], tuning: Tuning, out: Path | None, jsonl: Lines | None, events: Lines | None
    ) -> None:
        self._tuning, self._out, self._jsonl, self._events = tuning, out, jsonl, events
        self._paths, self._workers = paths, min(usable_cores() + 1, MAX_WORKERS)  # one more, as each waits at times
        self._stems = copy_stems(paths) if out else {}
        self._pictures = Analyser(spares_looks=False)
        self._pictures_done = 0
        self._has_other_outputs = bool(out or jsonl or events)

    def run(self, failures: Failures) -> None:
        with closing(worked_ahead(self._prepare, self._paths, self._workers)) as files:
            count = len(self._paths)
            for path, prepared in _progress(files, total=count, unit=" files") if count > 1 else files:
                with failures.reported(path):
                    self._finish(path, prepared.result())

    def _prepare(self, path: Path) -> Still | None:
        """On any thread. None for a video."""
        if not path.is_file():
            raise UserError(f"{redact(str(path))}: no such file")
        if not is_still(path):
            return None
        if math.prod((photo := Photo(path)).size) > MAX_PIXELS_AHEAD:
            return Still(photo, None)
        if self._out:
            photo.at_least(1)
        return Still(photo, self._pictures.find(Frame(photo, 0), self._tuning))

    def _finish(self, path: Path, still: Still | None) -> None:
        found, copy = self._picture(path, still) if still else self._video(path)
        summary = f"{path}: {found}" + (f" -> {copy}" if copy else "")
        with tqdm.external_write_mode():
            if self._has_other_outputs:
                tell(sys.stdout, summary)
            elif not write_if_read(sys.stdout, f"{summary}\n"):
                raise ReaderLeft

    def _picture(self, path: Path, still: Still) -> tuple[str, Path | None]:
        """Returns what was found, in words, and the annotated copy."""
        seconds = self._pictures_done * FRAME_SECONDS
        result = self._pictures(Frame(still.photo, seconds, seconds), self._tuning, ahead=still.found)
        self._pictures_done += 1
        self._log(path, 0, result)
        copy = save_picture(annotated_view(result), self._out, self._stems[path]) if self._out else None
        counts = ", ".join(f"{count} {label}" for label, count in Counter(result.boxes.labels).items())
        return (counts or "nothing found") + (f" ({still.photo.note})" if still.photo.note else ""), copy

    def _video(self, path: Path) -> tuple[str, Path | None]:
        video = VideoFile(path)
        video.close()
        analyse, frames, with_boxes = Analyser(), 0, 0
        with ExitStack() as stack:
            recorder = None
            if self._out:
                recorder = Recorder(self._out / f"{self._stems[path]}.mp4", comment=COPY_MARK)
                stack.callback(recorder.finish)
            decoded, find = stack.enter_context(closing(read_video(path))), partial(analyse.find, tuning=self._tuning)
            ahead = stack.enter_context(closing(worked_ahead(find, decoded, self._workers)))
            for frame, found in _progress(ahead, path.name, video.frame_count, unit=" frames"):
                result = analyse(frame, self._tuning, ahead=found.result())
                self._log(path, frames, result, time=round(frame.captured, 4))
                if recorder:
                    recorder.handle(result)
                frames += 1
                with_boxes += len(result.boxes) > 0
        return f"boxes in {with_boxes} of {frames} frames", recorder.path if recorder and frames else None

    def _log(self, path: Path, index: int, result: Result, **more: float) -> None:
        if self._jsonl:
            line = frame_line(str(path), index, result.frame.size, sum(result.timing), result.boxes, **more)
            self._write(self._jsonl, line)
        for event in result.events:
            if self._events:
                self._write(self._events, event_line(event, source=str(path)))

    def _write(self, lines: Lines, line: str) -> None:
        """A closed pipe ends the command only if no other output is left."""
        try:
            lines.write(line)
        except ReaderLeft:
            self._jsonl, self._events = (None if each is lines else each for each in (self._jsonl, self._events))
            if not (self._out or self._jsonl or self._events):
                raise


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
    tuning = Tuning.of(*options.open_detectors(arguments, threads=1), track=arguments.track or bool(arguments.events))
    tuning = replace(tuning, count=bool(arguments.events), regions=regions)

    failures = Failures()
    paths = inputs_of(arguments.inputs, arguments.out, failures)
    if not paths:
        return 1
    if arguments.out:
        arguments.out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        stack.enter_context(suppress(ReaderLeft))
        stack.enter_context(on_quit_signals(_interrupt))
        Batch(paths, tuning, arguments.out, *open_lines(arguments.jsonl, arguments.events, stack)).run(failures)
    return 1 if failures.count else 0


if __name__ == "__main__":
    sys.exit(run_command(main))

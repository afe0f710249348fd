"""Watch a camera, stream or video with no window, and save a clip whenever a class appears."""

import argparse
import math
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from app.shell.arguments import add_certificate_option, parse_discreetly
from teachcam import Detector
from teachcam.errors import UserError, run_command
from teachcam.live.analyser import Analyser, Tuning
from teachcam.live.outputs.clips import ClipRecorder, Trigger
from teachcam.live.outputs.snapshots import clips_folder
from teachcam.live.pipeline import Pipeline
from teachcam.live.sources import make_source
from teachcam.live.sources.base import Recorded, Source
from teachcam.live.sources.video import Video, read_video
from teachcam.system.command_line import add_detector_options, positive
from teachcam.system.files import require_writable
from teachcam.system.quit_signals import on_quit_signals


def _say(text: object) -> None:
    print(time.strftime("%Y-%m-%d %H:%M:%S"), text, flush=True)


def watch_file(path: Path, tuning: Tuning, clips: ClipRecorder, seconds: float, stop: threading.Event) -> None:
    """Every frame, as fast as it can be done."""
    analyse = Analyser()
    try:
        for frame in read_video(path):
            if stop.is_set() or frame.captured > seconds:
                break
            clips.handle(analyse(frame, tuning))
    finally:
        clips.finish()


def watch_live(source: Source, tuning: Tuning, clips: ClipRecorder, seconds: float, stop: threading.Event) -> None:
    pipeline = Pipeline(tuning)
    pipeline.start_output(clips)
    pipeline.switch_to(source)
    end, fault, was_stalled = time.perf_counter() + seconds, "", False
    try:
        while time.perf_counter() < end and not stop.is_set() and not clips.is_finished:
            time.sleep(0.1)
            if isinstance(source, Recorded) and source.ended:
                break
            if pipeline.fault != fault:
                fault = pipeline.fault
                _say(fault or f"{source.name} is back.")
            if clips.is_stalled != was_stalled:
                was_stalled = not was_stalled
                _say(clips.stall_message if was_stalled else "Clips are being saved again.")
    finally:
        pipeline.stop_output(clips)
        pipeline.close()
        clips.join()
    if clips.dropped:
        _say(f"{clips.dropped} frames were dropped, as the disk or the encoder was too slow.")
    if clips.error:
        raise UserError(clips.failure_message)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="teachcam watch", description=__doc__)
    add = parser.add_argument
    add("--source", default="0", help="a camera's index, a URL or a video (default: 0)")
    add_certificate_option(parser)
    add("--class", dest="classes", metavar="NAME", action="append", default=[], help="may be repeated (default: any)")
    add_detector_options(parser)
    add("--out", metavar="DIR", type=Path, help="default: teachcam/clips in your videos folder")
    add("--before", metavar="S", type=positive, default=Trigger.before, help="seconds before an event (default: 3)")
    add("--after", metavar="S", type=positive, default=Trigger.after, help="seconds after it (default: 3)")
    add("--clean", action="store_true", help="draw no boxes in the clips")
    add("--duration", metavar="S", type=positive, default=math.inf, help="stop after this long")
    arguments = parse_discreetly(parser, argv)

    detector = Detector(arguments.model, arguments.conf, arguments.iou)
    if unknown := [name for name in arguments.classes if name not in detector.info.names]:
        raise UserError(f'the model has no class "{unknown[0]}"; it knows {", ".join(detector.info.names)}')
    folder = arguments.out or clips_folder()
    require_writable(folder)
    trigger = Trigger(frozenset(arguments.classes), arguments.before, arguments.after)
    clips = ClipRecorder(folder, trigger, lambda path: _say(f"Saved {path}"), annotate=not arguments.clean)
    source = make_source(arguments.source, trust_certificate=arguments.trust_certificate)
    if not isinstance(source, Video):
        source.open()  # while Ctrl+C still interrupts, as this may wait for macOS' permission
    tuning, stop = Tuning.of(detector, track=True), threading.Event()
    _say(f"Watching {source.name}. Clips go to {folder}. Ctrl+C stops.")
    with on_quit_signals(stop.set):
        if isinstance(source, Video):
            watch_file(source.path, tuning, clips, arguments.duration, stop)
        else:
            watch_live(source, tuning, clips, arguments.duration, stop)


if __name__ == "__main__":
    sys.exit(run_command(main))

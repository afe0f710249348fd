"""Watch a camera, stream or video with no window. Save clips of what appears, or pass on its boxes and events."""

import argparse
import math
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from app.shell import arguments as options
from teachcam.dataset.class_match import class_key
from teachcam.errors import UserError
from teachcam.live.analyser import Tuning
from teachcam.live.events import KINDS, NEEDED_REGIONS, Count
from teachcam.live.headless import feed
from teachcam.live.history.output import HistoryOutput
from teachcam.live.loop import with_rules
from teachcam.live.outputs.base import Output
from teachcam.live.outputs.broker import Broker
from teachcam.live.outputs.clips import ClipRecorder, Trigger
from teachcam.live.outputs.counts_file import COUNTS_MARK, CountsFile, read_counts
from teachcam.live.outputs.file_lock import sole_writer
from teachcam.live.outputs.json_lines import EventLines, FrameLines, open_lines
from teachcam.live.outputs.mqtt import Mqtt
from teachcam.live.outputs.snapshots import clips_folder
from teachcam.live.outputs.webhook import Webhook
from teachcam.live.rules.acting import Announcer, announcement, outputs_for
from teachcam.live.rules.rule import Rule
from teachcam.live.sources import make_source
from teachcam.live.sources.base import Source
from teachcam.live.sources.video import Video
from teachcam.system.command_line import positive
from teachcam.system.failures import run_command
from teachcam.system.files import prepare_output, require_writable
from teachcam.system.processes import tell


def _say(text: object) -> None:
    tell(sys.stdout, f"{time.strftime('%Y-%m-%d %H:%M:%S')} {text}")


def _say_saved(path: Path) -> None:
    _say(f"Saved {path}")


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="teachcam watch", description=__doc__)
    add = parser.add_argument
    add("--source", default="0", help="a camera's index, a URL, a video, or demo (default: 0)")
    options.add_certificate_option(parser)
    add("--class", dest="classes", metavar="NAME", action="append", default=[], help="only this class; may be repeated")
    options.add_detector_options(parser)
    options.add_region_options(parser)
    add("--mirror", action="store_true", help="left and right, and the clips, are as in the mirrored window")
    add("--rules", metavar="F.yaml", type=Path, help="act on this file's rules, with its zones, lines and mirror")
    add("--on", choices=KINDS, action="append", default=[], help="only this event is reported, or starts a clip")
    options.add_json_options(parser)
    add("--counts", metavar="F.csv", type=Path, help="keep the counts in this file; a camera's carry on from it")
    add("--history", metavar="F", type=Path, help="add the events to this SQLite file, which the window can open")
    options.add_sender_options(parser)
    clips = "save clips here (default: teachcam/clips in your videos folder, unless there is another output)"
    add("--out", metavar="DIR", type=Path, help=clips)
    add("--before", metavar="S", type=positive, default=Trigger.before, help="seconds before an event (default: 3)")
    add("--after", metavar="S", type=positive, default=Trigger.after, help="seconds after it (default: 3)")
    limit = "delete the folder's oldest clips once they take more gigabytes than this (default: delete none)"
    add("--clip-limit", metavar="GB", type=positive, default=0.0, help=limit)
    add("--clean", action="store_true", help="draw no boxes in the clips")
    add("--duration", metavar="S", type=positive, default=math.inf, help="stop after this long")
    arguments = options.parse_discreetly(parser, argv)
    for kind in arguments.on:
        if kind in NEEDED_REGIONS and not (arguments.rules or getattr(arguments, NEEDED_REGIONS[kind])):
            parser.error(f"--on {kind} needs a --{NEEDED_REGIONS[kind]}")
    if "rule" in arguments.on and not arguments.rules:
        parser.error("--on rule needs --rules")
    lines = {Path(target).resolve() for target in (arguments.jsonl, arguments.events) if target}
    if arguments.counts and arguments.counts.resolve() in lines:
        parser.error("--counts writes CSV, so it needs another file than --jsonl and --events")
    if arguments.history and arguments.history.resolve() in {*lines, arguments.counts and arguments.counts.resolve()}:
        parser.error("--history writes SQLite, so it needs a file of its own")
    arguments.reports = any((arguments.jsonl, arguments.events, arguments.counts, arguments.mqtt, arguments.webhook))
    arguments.reports |= bool(arguments.rules or arguments.history)
    if arguments.clip_limit and arguments.reports and not (arguments.out or arguments.rules):
        parser.error("--clip-limit needs --out, as no clips are saved beside another output")
    if not (arguments.reports or arguments.on):  # the zones and lines would otherwise do nothing
        arguments.on = [kind for kind in ("enter", "cross") if getattr(arguments, NEEDED_REGIONS[kind])]
    return arguments


def tuning_for(arguments: argparse.Namespace) -> Tuning:
    regions = options.regions_of(arguments)
    tuning = Tuning.of(*options.open_detectors(arguments), track=True)
    tuning = replace(tuning, count=True, regions=regions, mirror=arguments.mirror)
    known, wanted = set(map(class_key, tuning.names)), set(map(class_key, arguments.classes))
    if unknown := [name for name in arguments.classes if class_key(name) not in known]:
        raise UserError(f'the model has no class "{unknown[0]}"; it knows {", ".join(tuning.names)}')
    if wanted and arguments.reports:  # clips alone show the other classes too
        return replace(tuning, hidden=frozenset(name for name in tuning.names if class_key(name) not in wanted))
    return tuning


def claim_counts_file(path: Path, source: Source, names: Sequence[str], files: ExitStack) -> tuple[Count, ...]:
    """Returns the counts to carry on from. A video is counted afresh, as its objects would otherwise count twice."""
    if source.is_finite or not path.is_file():
        prepare_output(path, COUNTS_MARK)
    require_writable(path.parent)
    files.enter_context(sole_writer(path))
    return () if source.is_finite else read_counts(path, names)


def open_history(
    path: Path, source: Source, kinds: frozenset[str], others: Sequence[Output], files: ExitStack
) -> HistoryOutput:
    require_writable(path.parent)  # for SQLite's journal
    history = HistoryOutput(path, lambda: source, kinds)
    history.check()
    for output in others:
        output.on_file = history.add_footage
    files.callback(history.save_rest)
    return history


def open_outputs(
    arguments: argparse.Namespace, source: Source, rules: Sequence[Rule], earlier: tuple[Count, ...], files: ExitStack
) -> list[Output]:
    """No file is replaced until everything has been checked."""
    outputs: list[Output] = []
    kinds = frozenset(arguments.on or KINDS)
    if arguments.mqtt:
        outputs.append(Mqtt(Broker.parse(arguments.mqtt), kinds))
    if arguments.webhook:
        outputs.append(Webhook(arguments.webhook, kinds))
    if arguments.counts:
        outputs.append(CountsFile(arguments.counts, earlier))
    folder = arguments.out or (None if arguments.reports else clips_folder())
    trigger = Trigger(frozenset(arguments.classes), arguments.before, arguments.after, frozenset(arguments.on))
    how = {"annotate": not arguments.clean, "is_live": not isinstance(source, Video), "limit_gb": arguments.clip_limit}
    if folder:
        require_writable(folder)
        outputs.append(ClipRecorder(folder, trigger, _say_saved, **how))
    outputs += outputs_for(rules, trigger=trigger, on_clip=_say_saved, **how)
    if arguments.rules and not arguments.events:
        outputs.append(Announcer(lambda event: _say(announcement(event))))
    if arguments.history:
        outputs.append(open_history(arguments.history, source, kinds, outputs, files))
    jsonl, events = open_lines(arguments.jsonl, arguments.events, files, carry_on=not source.is_finite)
    if jsonl:
        outputs.append(FrameLines(jsonl, source.name))
    if events:
        outputs.append(EventLines(events, kinds))
    if earlier:
        _say(f"The totals carry on from {arguments.counts}.")
    _say(f"Watching {source.name}. {f'Clips go to {folder}. ' if folder else ''}Ctrl+C stops.")
    return outputs


def main(argv: Sequence[str] | None = None) -> None:
    arguments = parse(argv)
    tuning = tuning_for(arguments)
    source = make_source(arguments.source, trust_certificate=arguments.trust_certificate)
    rules: tuple[Rule, ...] = ()
    if arguments.rules:
        tuning, rules = with_rules(arguments.rules, source, tuning, has_broker=bool(arguments.mqtt))
        for kind in set(arguments.on) & set(NEEDED_REGIONS):
            if not any(region.kind == NEEDED_REGIONS[kind] for region in tuning.regions):
                raise UserError(f"--on {kind} needs a {NEEDED_REGIONS[kind]}, and {arguments.rules} has none")
    source.open()  # while Ctrl+C still interrupts, as this may wait for macOS' permission
    if isinstance(source, Video):
        source.close()  # it is read from its file, frame by frame
    with ExitStack() as files:
        earlier = claim_counts_file(arguments.counts, source, tuning.names, files) if arguments.counts else ()
        outputs = open_outputs(arguments, source, rules, earlier, files)
        feed(source, replace(tuning, earlier_counts=earlier), outputs, arguments.duration, _say, rules)


if __name__ == "__main__":
    sys.exit(run_command(main, takes_addresses=True))

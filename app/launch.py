"""Live detections from a camera, and pages that teach the detector a new object."""

import argparse
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from app.shell import arguments as options
from app.shell.display import prepare_display
from app.state.address_file import Remembered, read_addresses
from app.state.settings import Settings
from teachcam import Detector
from teachcam.cli import COMMANDS
from teachcam.errors import UserError
from teachcam.live.analyser import MAX_MODELS, Tuning
from teachcam.live.outputs.broker import Broker
from teachcam.live.outputs.mqtt import Mqtt
from teachcam.live.outputs.webhook import Webhook
from teachcam.live.sources import make_source
from teachcam.live.sources.base import Recorded, Source
from teachcam.live.sources.camera import Camera, Mode
from teachcam.live.sources.camera_list import list_cameras
from teachcam.live.sources.demo import Demo
from teachcam.system.command_line import positive
from teachcam.system.crash_log import CrashLog
from teachcam.system.files import prepare_output, require_writable, write_atomically
from teachcam.system.quit_signals import on_quit_signals
from teachcam.teaching.collection import model_or_own


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    commands = "\n".join(f"  teachcam {name:10} {job}" for name, (_, job) in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="teachcam",
        description=__doc__,
        epilog=f"other commands, each with its own --help:\n{commands}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--source", metavar="INDEX|FILE|FOLDER|URL|demo", help="default: the camera or remembered stream used last")
    options.add_certificate_option(parser)
    options.add_detector_options(parser, remembers=True)
    options.add_region_options(parser)
    options.add_sender_options(parser)
    add("--record", metavar="F.mp4", type=Path, help="record from the first frame, to a new file")
    add("--duration", metavar="S", type=positive, help="close this long after the first frame is shown")
    add("--stats", metavar="F.json", type=Path, help="write frame counts and timings on closing")
    add("--version", action="version", version=f"teachcam {version('teachcam')}")
    return options.parse_discreetly(parser, argv)


def first_stream() -> Remembered | None:
    with suppress(UserError, OSError):  # the window will say why
        return next((entry for entry in read_addresses() if entry.role == "stream" and entry.is_on), None)
    return None


def first_source(wanted: str | None, settings: Settings, trust_certificate: bool = False) -> Source:
    mode = Mode(settings.width, settings.height, settings.fps)
    if wanted is not None:
        source = make_source(wanted, mode, trust_certificate)
        source.open()
        return source
    cameras = sorted(list_cameras(), key=lambda camera: camera.name != settings.camera)
    if not cameras:
        return Demo(because_no_camera=True)
    camera = Camera(cameras[0], mode)
    with suppress(UserError):  # the window will say why, and keep trying
        camera.open()  # here, as macOS asks for permission only from the main thread
    return camera


def first_models(arguments: argparse.Namespace, settings: Settings) -> tuple[dict[Path | None, Detector], list[str]]:
    """The detectors by their paths (None for the user's objects), and anything that the user should be told."""
    if arguments.models:
        return {model: Detector(model, arguments.conf) for model in options.models_of(arguments)}, []
    detectors: dict[Path | None, Detector] = {}
    problems = []
    if settings.model:
        try:
            detectors[Path(settings.model)] = Detector(settings.model)
        except (UserError, OSError) as error:
            settings.model, settings.conf, settings.hidden_classes = "", Settings.conf, []
            problems.append(f"The last model could not be opened. {error}")
    if not detectors:
        try:
            detectors[None] = Detector(model_or_own(None))
        except (UserError, OSError) as error:
            detectors[None] = Detector()
            problems.append(f"The bundled model is running, as your objects could not be opened. {error}")
    for name, conf in list(settings.companions.items())[: MAX_MODELS - 1]:
        try:
            model = Path(name) if name else None
            detector = Detector(model_or_own(model), conf if arguments.conf is None else arguments.conf)
            detectors.setdefault(model, detector)
        except (UserError, OSError) as error:
            del settings.companions[name]
            problems.append(f"A model that was added last time could not be opened. {error}")
    return detectors, problems


def first_tuning(detectors: Sequence[Detector], arguments: argparse.Namespace, settings: Settings) -> Tuning:
    """What was remembered for one model does not apply to another that the command names."""
    remembered, tuning = Settings() if arguments.models else settings, Tuning.of(*detectors, track=settings.track)
    conf = next(c for c in (arguments.conf, remembered.conf, tuning.conf) if c is not None and 0 <= c <= 1)
    iou = next(i for i in (arguments.iou, settings.iou, tuning.iou) if i is not None and 0 <= i <= 1)
    return replace(tuning, conf=conf, iou=iou, hidden=frozenset(remembered.hidden_classes), mirror=settings.mirror)


def main(argv: Sequence[str] | None = None, log: CrashLog | None = None) -> None:
    arguments = parse(argv)
    prepare_display()
    if arguments.record:
        prepare_output(arguments.record)
        require_writable(arguments.record.parent)
    if arguments.stats:
        prepare_output(arguments.stats, b'"frames_captured"')
        require_writable(arguments.stats.parent)
    settings = Settings.load()
    regions = options.regions_of(arguments)
    mqtt = Mqtt(Broker.parse(arguments.mqtt)) if arguments.mqtt else None
    webhook = Webhook(arguments.webhook) if arguments.webhook else None
    detectors, problems = first_models(arguments, settings)
    stream = None if arguments.source is not None else first_stream()
    source = None if stream else first_source(arguments.source, settings, arguments.trust_certificate)

    # Qt is imported only now: after the check of its libraries, and after ONNX Runtime, as Windows needs.
    from app.shell.crashes import hand_over_to_window, start_qt
    from app.shell.window import Window
    from app.state.app_state import AppState
    from app.state.live_regions import remove_leaked_passwords

    log = log or CrashLog()
    application = start_qt(log)
    state = AppState(settings, first_tuning(list(detectors.values()), arguments, settings), list(detectors))
    window, live = Window(state), state.live
    with on_quit_signals(window.request_quit):
        try:
            problems += hand_over_to_window(log, state.messages)
            if problems:
                state.messages.problem("\n".join(problems))
            if arguments.duration:
                window.close_after(arguments.duration)
            window.show()
            application.processEvents()  # so that the first frames do not wait behind the first layout
            if arguments.record:
                live.recording.start(arguments.record)
            for sender, output in ((live.mqtt, mqtt), (live.webhook, webhook)):
                if output:
                    sender.start(output)
            remove_leaked_passwords()
            if source:
                live.show_source(source, regions)
            elif stream:
                state.streams.open(stream, regions, trust=arguments.trust_certificate)
            # A file's or the stand-in demo's events must not pass for the camera's.
            if not isinstance(source, Recorded) and not (isinstance(source, Demo) and source.because_no_camera):
                window.live_page.panel.send.resume()
            if isinstance(source, Camera) and not arguments.source and settings.camera not in ("", source.name):
                state.messages.problem(f"{settings.camera} is not plugged in, so this is {source.name}.")
            application.exec()
            fault = live.pipeline.fault
        finally:
            window.shut_down()
    if arguments.stats:
        write_atomically(arguments.stats, json.dumps(live.stats.to_json(live.pipeline.frames_captured), indent=2))
    if arguments.duration and not live.stats.frames_shown:
        raise UserError(f"{source.name if source else 'The remembered stream'} gave no picture. {fault}".strip())
    if arguments.record and live.recording.failure:
        raise UserError(live.recording.failure)
    if failures := [output.failure_message for output in (mqtt, webhook) if output and output.error]:
        raise UserError(" ".join(failures))

"""The window on a fake 720p camera while it records ten seconds. Needs Linux, gcc and a display."""

import argparse
import itertools
import json
import os
import select
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import av
import psutil

from app.state.settings import file_of_source
from benchmarks.camera_rig import REGIONS, camera_playing
from benchmarks.taught_toys import filmed, taught_model
from teachcam.live.actions import SaveSnapshot, SendLine
from teachcam.live.events import OBJECT_KINDS
from teachcam.live.history.queries import Selection, read_entries
from teachcam.live.rules.file import RulesFile, rules_text
from teachcam.live.rules.rule import CameraLost, Happens, Numbers, Rule
from teachcam.live.sources import make_source
from tests import probe
from tests.mosquitto import Listener, Mosquitto

SECONDS = 10


def save_twenty_rules(scratch, port):
    """As the window keeps them for camera 0. Each sends a line to the port, and every fifth saves a snapshot."""
    counts = itertools.product([(0, 0), (1, None)], ["", "left", "middle"], [0, 2])
    conditions = [Numbers(*bounds, "", where, seconds) for bounds, where, seconds in counts]
    conditions += [*map(Happens, OBJECT_KINDS), Happens("cross", where="across"), Happens("enter", where="middle")]
    rules = [
        Rule(f"rule {number}", when, (SendLine(port, str(number)), *[SaveSnapshot(scratch)] * (number % 5 == 0)))
        for number, when in enumerate([*conditions, CameraLost(30)], 1)
    ]
    os.environ["XDG_CONFIG_HOME"] = str(scratch)
    path = file_of_source(make_source("0").key, "rules", ".yaml")
    path.parent.mkdir(parents=True)
    path.write_text(rules_text(RulesFile(tuple(rules)), path.parent))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, nargs="?", help="what the camera sees; it should show the model's object")
    parser.add_argument("--model", type=Path, help="in place of the bundled one")
    parser.add_argument("--taught", action="store_true", help="with a model of ten drawn toys, and all ten in view")
    parser.add_argument("--python", default=sys.executable, help="of the installation to measure")
    parser.add_argument("--events", action="store_true", help="with zones, lines and MQTT; needs Mosquitto")
    parser.add_argument("--rules", action="store_true", help="with zones, lines and 20 rules, beside the history")
    arguments = parser.parse_args()
    if arguments.taught == bool(arguments.video):
        parser.error("give either a video or --taught")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        scratch = Path(folder)
        video, model = (
            (filmed(scratch, 10), taught_model(scratch)) if arguments.taught else (arguments.video, arguments.model)
        )
        _, env = camera_playing(video, scratch)
        chosen = ["--source", "0", *(["--model", str(model.resolve())] if model else [])]
        launched = time.perf_counter()
        with probe.Probe(*chosen, env=env, python=arguments.python) as app:
            first_box = app.wait(lambda state: state["with_boxes"])["time"] - launched

        options = [*chosen, "--duration", str(SECONDS), "--record", "a.mp4", "--stats", "stats.json"]
        options += REGIONS if arguments.events or arguments.rules else []
        if arguments.rules:
            board, port = os.openpty()
            save_twenty_rules(scratch, os.ttyname(port))
        if arguments.events:
            broker = stack.enter_context(Mosquitto(scratch))
            listener = stack.enter_context(Listener(broker))
            options += ["--mqtt", broker.url]
        child = subprocess.Popen([Path(arguments.python).with_name("teachcam"), *options], env=env, cwd=scratch)
        process, memory, cpu = psutil.Process(child.pid), 0, []
        while child.poll() is None:
            memory = max(memory, process.memory_info().rss)
            cpu.append(process.cpu_percent())
            time.sleep(0.25)
        stats = json.loads((scratch / "stats.json").read_text())
        with av.open(str(scratch / "a.mp4")) as recording:
            played = recording.duration / av.time_base
        snapshots = len(list(scratch.glob("snapshot-*.jpg")))
        kept = len(list(read_entries(scratch / "teachcam" / "history.sqlite", Selection(event="rule"))))
    print(f"{stats['frames_shown'] / SECONDS:.1f} fps; boxes in {stats['frames_with_detections']} frames")
    print(f"capture to screen {stats['latency_ms']} ms; detection {stats['detect_ms']} ms")
    print(f"{stats['frames_reused']} frames had reused boxes, and are not in those times")
    print(f"peak memory {memory / 1e6:.0f} MB; {sorted(cpu)[len(cpu) // 2]:.0f}% of one core")
    print(f"first box {first_box:.2f} s after launch; {SECONDS} s recorded play for {played:.2f} s")
    if arguments.rules:
        lines = os.read(board, 4096).split() if select.select([board], [], [], 0)[0] else []
        print(f"{len(set(lines))} of 20 rules fired, {kept} times by the history")
        print(f"the board got {len(lines)} lines, and {snapshots} snapshots were saved")
    if arguments.events:
        kinds = Counter(event["event"] for event in listener.json_on("teachcam/events"))
        print(f"an MQTT client got {dict(kinds)}; exit status {child.returncode}")


if __name__ == "__main__":
    main()

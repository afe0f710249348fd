"""The window on a fake 720p camera while it records ten seconds. Needs Linux, gcc and a display."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import av
import psutil

from benchmarks.camera_rig import REGIONS, camera_playing
from tests import probe
from tests.mosquitto import Listener, Mosquitto

SECONDS = 10


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="what the camera sees; it should show a cube")
    parser.add_argument("--python", default=sys.executable, help="of the installation to measure")
    parser.add_argument("--events", action="store_true", help="with zones, lines and MQTT; needs Mosquitto")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        scratch = Path(folder)
        _, env = camera_playing(arguments.video, scratch)
        launched = time.perf_counter()
        with probe.Probe("--source", 0, env=env, python=arguments.python) as app:
            first_box = app.wait(lambda state: state["with_boxes"])["time"] - launched

        options = ["--source", "0", "--duration", str(SECONDS), "--record", "a.mp4", "--stats", "stats.json"]
        if arguments.events:
            broker = stack.enter_context(Mosquitto(scratch))
            listener = stack.enter_context(Listener(broker))
            options += [*REGIONS, "--mqtt", broker.url]
        child = subprocess.Popen([Path(arguments.python).with_name("teachcam"), *options], env=env, cwd=scratch)
        process, memory, cpu = psutil.Process(child.pid), 0, []
        while child.poll() is None:
            memory = max(memory, process.memory_info().rss)
            cpu.append(process.cpu_percent())
            time.sleep(0.25)
        stats = json.loads((scratch / "stats.json").read_text())
        with av.open(str(scratch / "a.mp4")) as recording:
            played = recording.duration / av.time_base
    print(f"{stats['frames_shown'] / SECONDS:.1f} fps; boxes in {stats['frames_with_detections']} frames")
    print(f"capture to screen {stats['latency_ms']} ms; detection {stats['detect_ms']} ms")
    print(f"{stats['frames_reused']} frames had reused boxes, and are not in those times")
    print(f"peak memory {memory / 1e6:.0f} MB; {sorted(cpu)[len(cpu) // 2]:.0f}% of one core")
    print(f"first box {first_box:.2f} s after launch; {SECONDS} s recorded play for {played:.2f} s")
    if arguments.events:
        kinds = Counter(event["event"] for event in listener.json_on("teachcam/events"))
        print(f"an MQTT client got {dict(kinds)}; exit status {child.returncode}")


if __name__ == "__main__":
    main()

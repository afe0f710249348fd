"""What a still, noisy scene costs at 720p and 30 fps, and how much later than the model alone it reports an arrival.

Needs Linux and gcc. The window is opened off screen, unless QT_QPA_PLATFORM says otherwise.
"""

import argparse
import functools
import http.server
import itertools
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path

import cv2
import psutil

from teachcam import Detector
from teachcam.live.analyser import Analyser, Tuning
from tests import fakecam
from tests.still_scenes import FPS, HEIGHT, SENSORS, WIDTH, room, with_cube, with_tint
from tests.support import TEACHCAM, write_video

STARTING_SECONDS = 5
LOOP_FRAMES = 60
WINDOW = """from app import launch
from app.shell.window import Window
show = Window.show
Window.show = lambda window: (show(window), window.{})
launch.main(["--source", "0"])"""
PROGRAMS = {
    "watch": [*TEACHCAM, "watch"],
    "the window, minimised": [sys.executable, "-c", WINDOW.format("showMinimized()")],
    "the window, with no live view": [sys.executable, "-c", WINDOW.format("show_page('train')")],
}
# The picture before, and the one that many frames into the change.
CHANGES = {
    "a cube appears": (room, lambda _: with_cube()),
    "a cube leaves": (with_cube, lambda _: room()),
    "a cube of 20 px appears": (room, lambda _: with_cube(20)),
    "20 px change only in colour": (room, lambda _: with_tint()),
    "a cube fades in over 10 s": (room, lambda index: with_cube(opacity=(index + 1) / (10 * FPS))),
    "a cube creeps in at 0.3 px a frame": (room, lambda index: with_cube(80, 0.3 * (index + 1) - 80)),
}
STILL_FRAMES, MAX_CHANGING_FRAMES = 40, 300


def core_share(command, env, seconds):
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as child:
        time.sleep(STARTING_SECONDS)
        share = psutil.Process(child.pid).cpu_percent(seconds)
        child.terminate()
    if child.returncode:
        sys.exit(f"{command} ended with status {child.returncode}")
    return f"{share:.1f}% of one core"


def measure_cameras(scratch, env, sensors, seconds):
    camera = fakecam.FakeCamera(scratch / "video0")
    (mode := camera.folder / f"0_MJPG_{WIDTH}x{HEIGHT}_{FPS}").mkdir(parents=True)
    camera.set("plugged", True)
    for name, (scene, picture) in itertools.product(sensors, {"empty": room(), "with a cube": with_cube()}.items()):
        sensor = SENSORS[name]._replace(drift=0)  # which would jump back at each turn of the loop
        size = sum((mode / f"{index:03}").write_bytes(sensor.jpeg(picture, index)) for index in range(LOOP_FRAMES))
        print(f"{name} camera, {scene}, {size / LOOP_FRAMES / 1000:.0f} kB a frame")
        for program, command in PROGRAMS.items():
            if program == "watch" or (name == sensors[0] and scene != "empty"):
                print(f"  {program}: {core_share(command, env, seconds)}", flush=True)


def measure_stream(scratch, env, sensor, seconds):
    loop = [cv2.imdecode(sensor.jpeg(room(), index), cv2.IMREAD_COLOR) for index in range(LOOP_FRAMES)]
    length = STARTING_SECONDS + seconds + 1
    video = write_video(scratch / "still.mkv", list(itertools.islice(itertools.cycle(loop), length * FPS)))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=scratch)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{video.name}"
        share = core_share([*PROGRAMS["watch"], "--source", url], env, seconds)
        server.shutdown()
    print(f"H.264 stream, {8e-6 * video.stat().st_size / length:.1f} Mbit/s\n  watch: {share}", flush=True)


def delay(tuning, sensor, before, during):
    """Against a second analyser, which runs the model on every frame."""
    resting, steady, woke, events = Analyser(may_reuse=True), Analyser(), None, {}
    for index in range(-STILL_FRAMES, MAX_CHANGING_FRAMES):
        frame = sensor.frame(before() if index < 0 else during(index), index + STILL_FRAMES)
        results = {analyse: analyse(frame, tuning) for analyse in (resting, steady)}
        if index < 0:
            continue
        if woke is None and not results[resting].is_still:
            woke = index
        events = {analyse: index for analyse, result in results.items() if result.events} | events
        has_ended = index > 1.5 * FPS and not events and (during(index) == during(index + FPS)).all()
        if len(events) == 2 or has_ended:
            break
    if steady not in events:
        return f"noticed after {woke} frames; the model finds nothing there"
    late = f"{events[resting] - events[steady]} frames later" if resting in events else "MISSED"
    return f"noticed after {woke} frames; the event is due in frame {events[steady]}, and came {late}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["cost", "stream", "delay"])
    parser.add_argument("--sensors", nargs="+", choices=SENSORS, default=list(SENSORS))
    parser.add_argument("--seconds", type=int, default=10, help="of each measurement of cost")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        private = {"XDG_CONFIG_HOME": folder, "XDG_DATA_HOME": folder, "XDG_VIDEOS_DIR": folder}
        env = {"QT_QPA_PLATFORM": "offscreen"} | fakecam.environment(fakecam.build(scratch), scratch) | private
        if arguments.only in (None, "cost"):
            measure_cameras(scratch, env, arguments.sensors, arguments.seconds)
        if arguments.only in (None, "stream"):
            measure_stream(scratch, env, SENSORS[arguments.sensors[0]], arguments.seconds)
    if arguments.only in (None, "delay"):
        tuning = replace(Tuning.of(Detector(), track=True), count=True)
        for name, (change, pictures) in itertools.product(arguments.sensors, CHANGES.items()):
            print(f"{name} camera, {change}: {delay(tuning, SENSORS[name], *pictures)}", flush=True)


if __name__ == "__main__":
    main()

"""`watch` counts cubes on a loopback RTSP camera at 720p and 30 fps, while teachcam, the camera and the broker restart.

At the end the counts file, the event log and MQTT are compared with what passed. The status is 1 if any differs.
No cube passes while the camera or teachcam is away, as nothing could count it. They do pass while the broker is away.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
import psutil

from teachcam.live.outputs.broker import PASSWORD_VARIABLE
from teachcam.synthesis.cube.scenes import DemoScene
from teachcam.system.command_line import positive
from teachcam.system.quit_signals import on_quit_signals
from tests.mosquitto import PASSWORD, Listener, Mosquitto
from tests.rtsp_camera import RtspCamera, encode

WIDTH, HEIGHT, FPS, SIDE = 1280, 720, 30, 260
MOVING_FRAMES, TURN_FRAMES = 4 * FPS, 7 * FPS  # in a turn one cube passes, and then the picture is empty
REGIONS = ["--line", "gate=0.35,0,0.35,1", "--zone", "shelf=0.45,0,0.7,1"]
OUTAGE_SECONDS = 12  # long enough for the camera to be called offline
PATIENCE_SECONDS = 120
SETTLING_SECONDS = 60  # after a start, before memory is compared


def pictures(direction):
    scene, boxes = DemoScene(WIDTH, HEIGHT).at(0)
    x0, y0, x1, y1 = boxes.xyxy[0].round().astype(int)
    cube = cv2.resize(scene[y0:y1, x0:x1], (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    lefts = np.linspace(20, WIDTH - SIDE - 20, MOVING_FRAMES).astype(int)[:: -1 if direction == "left" else 1]
    for index in range(TURN_FRAMES):
        picture = np.full((HEIGHT, WIDTH, 3), 150, np.uint8)
        if direction and index < MOVING_FRAMES:
            picture[230 : 230 + SIDE, lefts[index] : lefts[index] + SIDE] = cube
        yield picture


class Traffic:
    """The camera's endless frames. While it flows, two cubes go right for each that goes left."""

    def __init__(self):
        self.flows = False
        self._turns = {}  # the direction of each, or none
        self._encoded = {direction: encode(pictures(direction), FPS) for direction in ("right", "left", "")}

    def __len__(self):
        return sys.maxsize

    def __getitem__(self, number):
        turn, index = divmod(number, TURN_FRAMES)
        direction = ("right", "right", "left")[turn % 3] if self.flows and not index else ""
        return self._encoded[self._turns.setdefault(turn, direction)][index]

    @property
    def is_empty(self):
        return not self._turns[max(list(self._turns))]

    @property
    def truth(self):
        ways = Counter(filter(None, list(self._turns.values())))
        others = {"appear": ways.total(), "disappear": ways.total(), "enter": ways.total(), "exit": ways.total()}
        return ways + Counter(others)


def of_events(events):
    return Counter(event.get("direction", event["event"]) for event in events)


def of_counts(rows):
    totals = Counter()
    for row in rows:
        if row["direction"]:
            totals[row["direction"]] += int(row["total"])
        else:
            totals["enter" if row["where"] else "appear"] += int(row["total"])
            totals["exit" if row["where"] else "disappear"] += int(row["exits"])
    return totals


class Soak:
    def __init__(self, folder, stack):
        self._folder, self._stack, self.traffic = folder, stack, Traffic()
        self._began = time.monotonic()
        self._broker = stack.enter_context(Mosquitto(folder, "persistence true", f"persistence_location {folder}/"))
        self._listener = stack.enter_context(Listener(self._broker, session="soak"))
        self._cameras = stack.enter_context(ExitStack())
        self._camera = self._cameras.enter_context(RtspCamera(self.traffic, FPS))
        self._frames, self._frames_read = 0, 0
        self.statuses = []
        self.memory = []  # for each run of teachcam, its megabytes once it had settled
        self._start_teachcam()

    @property
    def seconds(self):
        return time.monotonic() - self._began

    def say(self, news):
        print(f"{self.seconds / 60:5.1f} min: {news}", flush=True)

    def end_teachcam(self, *, kill=False):
        self._halt_traffic()
        self.measure()
        self.say("teachcam is killed" if kill else "teachcam is stopped")
        self._is_ending = True
        self._teachcam.kill() if kill else self._teachcam.terminate()
        status = self._teachcam.wait(PATIENCE_SECONDS)
        self.statuses += [] if kill else [status]
        self._wait_for("the status to be offline", lambda: self._listener.latest("teachcam/status") == "offline")

    def restart_teachcam(self, *, kill=False):
        self.end_teachcam(kill=kill)
        self._start_teachcam()

    def restart_camera(self):
        self._halt_traffic()
        self.say("the camera goes")
        self._cameras.close()
        time.sleep(OUTAGE_SECONDS)
        self._wait_for("the camera to be offline", lambda: self._listener.latest("teachcam/camera") == "offline")
        restarted = RtspCamera(self.traffic, FPS, port=self._camera.port, began=self._camera.began)
        self._camera = self._cameras.enter_context(restarted)
        self._start_traffic()

    def restart_broker(self):
        """It is stopped gently, so that it keeps the listener's session. It would lose what it had taken otherwise."""
        self.say("the broker goes")
        self._broker.stop(gently=True)
        time.sleep(OUTAGE_SECONDS)
        self._broker.start()

    def measure(self):
        self._require_running()
        process, age = psutil.Process(self._teachcam.pid), self.seconds - self._started
        megabytes, frames = process.memory_info().rss / 1e6, self.frames() - self._frames_at_start
        if age > SETTLING_SECONDS:
            self.memory[-1].append(megabytes)
        self.say(
            f"{self.traffic.truth['appear']} cubes; {megabytes:.0f} MB, {process.num_threads()} threads, "
            f"{process.num_fds()} files; in this run {frames / age:.1f} frames a second were analysed, "
            f"for {sum(process.cpu_times()[:2]) / age:.0%} of a core"
        )

    def frames(self):
        with (self._folder / "frames.jsonl").open("a+b") as file:
            file.seek(self._frames_read)
            self._frames += file.read().count(b"\n")
            self._frames_read = file.tell()
        return self._frames

    def totals(self):
        """An event that MQTT brought twice counts once."""
        sent = {event["event_id"]: event for event in self._listener.json_on("teachcam/events")}
        rows = csv.DictReader((self._folder / "counts.csv").read_text("utf-8-sig").splitlines())
        return {
            "truth": self.traffic.truth,
            "counts file": of_counts(rows),
            "event log": of_events(map(json.loads, (self._folder / "events.jsonl").read_bytes().splitlines())),
            "MQTT events": of_events(sent.values()),
            "MQTT counts": of_counts(json.loads(self._listener.latest("teachcam/counts")).values()),
        }

    def _start_teachcam(self):
        files = ["--events", "events.jsonl", "--jsonl", "frames.jsonl", "--counts", "counts.csv"]
        command = [sys.executable, "-m", "app.watch", "--source", self._camera.url, "--mqtt", self._broker.url]
        self._started, self._frames_at_start = self.seconds, self.frames()
        self._teachcam = subprocess.Popen(
            [*command, *REGIONS, *files], cwd=self._folder, env=os.environ | {PASSWORD_VARIABLE: PASSWORD}
        )
        self._stack.callback(self._teachcam.kill)
        self._is_ending = False
        self.memory.append([])
        self._start_traffic()

    def _start_traffic(self):
        frames = self.frames()
        self._wait_for("frames to be analysed", lambda: self.frames() > frames + FPS)
        self._wait_for("both to be online", lambda: self._is_online("status") and self._is_online("camera"))
        self.traffic.flows = True

    def _halt_traffic(self):
        """On a busy machine teachcam may be behind, and MQTT may still have events waiting."""
        self.traffic.flows = False
        self._wait_for("an empty picture", lambda: self.traffic.is_empty)
        self._wait_for("the outputs to agree that nothing is in view", self._is_settled)

    def _is_settled(self):
        _, first, *others = self.totals().values()
        return first["appear"] == first["disappear"] and all(first == other for other in others)

    def _require_running(self):
        if not self._is_ending and self._teachcam.poll() is not None:
            raise SystemExit(f"teachcam ended by itself, with status {self._teachcam.returncode}")

    def _is_online(self, topic):
        return self._listener.latest(f"teachcam/{topic}") == "online"

    def _wait_for(self, subject, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            self._require_running()
            if time.monotonic() > deadline:
                raise SystemExit(f"waited {PATIENCE_SECONDS} s for {subject}; {self.totals()}")
            time.sleep(0.25)


def run(soak, minutes):
    """teachcam's restarts come early and late, which leaves one long run in which memory could grow."""
    steps = [(60 * minute, soak.measure) for minute in range(1, int(minutes))]
    steps += [
        (60 * minutes * share, step)
        for share, step in (
            (0.08, soak.restart_teachcam),
            (0.3, soak.restart_camera),
            (0.55, soak.restart_broker),
            (0.88, lambda: soak.restart_teachcam(kill=True)),
            (1, soak.end_teachcam),
        )
    ]
    for due, step in sorted(steps, key=lambda step: step[0]):
        time.sleep(max(due - soak.seconds, 0 if step == soak.measure else TURN_FRAMES / FPS + 1))
        step()


def report(soak):
    totals, kinds = soak.totals(), ("right", "left", "enter", "exit", "appear", "disappear")
    print(f"\n{'':12}", *(f"{kind:>9}" for kind in kinds))
    for name, counted in totals.items():
        print(f"{name:12}", *(f"{counted[kind]:9}" for kind in kinds))
    print(f"{soak.frames()} frames analysed in {soak.seconds / 60:.1f} min; exit statuses {soak.statuses}")
    if memory := max(soak.memory, key=len):
        print(f"longest run: {memory[0]:.0f} MB once settled, at most {max(memory):.0f}, at its end {memory[-1]:.0f}")
    is_right = all(counted == totals["truth"] for counted in totals.values()) and not any(soak.statuses)
    print("All totals match the truth." if is_right else "FAILED")
    return is_right


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=positive, default=60, help="default: 60")
    minutes = parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as folder, on_quit_signals(lambda: sys.exit(1)), ExitStack() as stack:
        run(soak := Soak(Path(folder), stack), minutes)
        return 0 if report(soak) else 1


if __name__ == "__main__":
    sys.exit(main())

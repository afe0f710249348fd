"""Times each way into teachcam, with the bundled model and a taught one, beside Ultralytics. Needs Linux and gcc."""

import argparse
import contextlib
import functools
import http.server
import json
import math
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks import doors_jobs
from benchmarks.detection_speed import OFFLINE
from benchmarks.doors_inputs import Inputs

HERE = Path(__file__).resolve().parents[1]
WATCHED_SECONDS = 5


class Measure(NamedTuple):
    value: float  # what the job answers, or else the seconds of its whole process. Less is better.
    peak: int  # bytes


class Target(NamedTuple):
    words: str = ""
    times_peer: float = 0
    most: float = math.inf
    share_of_before: float = math.inf


class Door(NamedTuple):
    title: str
    shown: Callable[[float], str]
    job: Callable[[list], list]  # given the model's path in a list, which is empty for the bundled one
    target: Target = Target()
    peer: list | None = None
    models: tuple[str, ...] = ("bundled", "taught", "before")
    env: dict[str, str] = {}  # noqa: RUF012 (never changed)


def seconds(value):
    return f"{value:.1f} s" if value >= 0.5 else f"{1000 * value:.{0 if value >= 0.01 else 2}f} ms"


def command(*arguments, job=("command",)):
    return lambda model: [*job, *arguments, *(["--model", *model] if model else [])]


def file_doors(inputs, size):
    """Those whose work grows with `size`."""
    large, small, frames = (math.ceil(size * usual) for usual in (40, 1000, 900))
    large_photos, small_photos, video = inputs.large_photos(large), inputs.small_photos(small), inputs.video(frames)

    def detect(title, source, times_peer):
        target = Target(f"{times_peer}×", times_peer)
        return Door(f"`detect` on {title}", seconds, command("detect", source), target, ["peer_files", source])

    return [
        detect(f"{large:,} JPEGs of 12 megapixels", large_photos, 5),
        detect(f"{small:,} small JPEGs", small_photos, 10),
        detect(f"a 1080p video of {frames:,} frames", video, 5),
        Door(
            "The same with `--out`",
            lambda value: f"{frames / value:.0f} fps",
            command("detect", video, "--out", "out"),
            Target("90 fps", most=frames / 90),
            ["peer_files", video, "out"],
        ),
        Door(
            "The Python loop on that video, which also tracks",
            seconds,
            lambda model: ["loop", video, *model],
            peer=["peer_files", video],
            models=("bundled", "taught"),
        ),
    ]


def dataset_door(inputs, pictures):
    job, target = ["add_frame", inputs.dataset(pictures), inputs.frames()], Target("30 ms", most=0.03)
    title = f"Adding a frame to a dataset of {pictures:,} pictures"
    return Door(title, seconds, lambda _: job, target, models=("bundled", "before"))


def all_doors(inputs, size, address):
    frames, camera, turns = inputs.frames(), inputs.camera_environment(), math.ceil(5 * size)
    stream = inputs.stream(doors_jobs.STARTING_SECONDS + WATCHED_SECONDS + 10)

    def still(title, *arguments, most=math.inf):
        job, target = command(*arguments, job=("core_share", WATCHED_SECONDS)), Target(f"{most:.0%}", most=most)
        return Door(title, "{:.1%} of a core".format, job, target if most < 1 else Target(), env=camera)

    teach = ["command", "teach", inputs.labelled, "--out", "run"]
    return [
        Door(
            "`Detector` on a 720p frame",
            seconds,
            lambda model: ["detector", frames, 4 * turns, *model],
            Target("10×, and a fifth faster than c2354d2", 10, share_of_before=1 / 1.2),
            ["peer_detector", frames, turns],
        ),
        *file_doors(inputs, size),
        still("`watch` on a still scene, from an MJPG camera", "watch", "--out", "out", most=0.08),
        still("The same from H.264 at 12 Mbit/s", "watch", "--out", "out", "--source", address + stream.name, most=0.2),
        still("The window on that camera", "--source", "0"),
        dataset_door(inputs, math.ceil(20_000 * size)),
        Door("`teach` on 678 photos", seconds, lambda _: teach, models=("taught",)),
    ]


class Runner:
    def __init__(self, inputs, before):
        self._before, self._taught = before, inputs.taught_model()
        # An installed program has its bytecode.
        self._env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(inputs.folder / "bytecode")}
        self._env |= {"QT_QPA_PLATFORM": "offscreen"}
        self._done = {}

    def warm_up(self, picture):
        for checkout in filter(None, (HERE, self._before)):
            self._run(["command", "detect", picture], checkout)
        self._run(["peer_files", picture], env=OFFLINE)

    def ours(self, door, model):
        if model not in door.models or (model == "before" and not self._before):
            return None
        job = door.job([self._taught] if model == "taught" else [])
        return self._run(job, self._before if model == "before" else HERE, door.env)

    def peer(self, door):
        return door.peer and self._run(door.peer, env=OFFLINE)

    def _run(self, job, checkout=HERE, env=None):
        if (key := (checkout, *job)) not in self._done:
            print(*job, f"in {checkout}", file=sys.stderr, flush=True)
            with tempfile.TemporaryDirectory() as scratch:
                private = {"XDG_CONFIG_HOME": scratch, "YOLO_CONFIG_DIR": scratch, "PYTHONPATH": str(checkout)}
                line = [sys.executable, "-P", doors_jobs.__file__, "result.json", *map(str, job)]
                options = {"cwd": scratch, "env": self._env | private | (env or {}), "stdout": subprocess.DEVNULL}
                started = time.perf_counter()
                subprocess.run(line, check=True, **options)
                whole = time.perf_counter() - started
                value, peak = json.loads(Path(scratch, "result.json").read_text())
            self._done[key] = Measure(whole if value is None else value, peak)
        return self._done[key]


def cell(door, measure):
    return f"{door.shown(measure.value)}, {measure.peak / 1e6:,.0f} MB" if measure else ""


def row(door, runner):
    bundled, taught, before = (runner.ours(door, model) for model in ("bundled", "taught", "before"))
    peer, target = runner.peer(door), door.target
    lead = f"{peer.value / bundled.value:.1f}× and {peer.value / taught.value:.1f}×" if peer else ""
    is_short = target.words and (
        bundled.value > target.most
        or (peer and peer.value < target.times_peer * bundled.value)
        or (before and bundled.value > target.share_of_before * before.value)
    )
    cells = (cell(door, measure) for measure in (bundled, taught, before, peer))
    return [door.title, *cells, lead, target.words + (": **short**" if is_short else "")]


def growth_rows(inputs, size, runner):
    def doors(size):
        return [*file_doors(inputs, size), dataset_door(inputs, math.ceil(2_000 * size))]

    for usual, tenfold in zip(doors(size), doors(10 * size), strict=True):
        first, second = runner.ours(usual, "bundled"), runner.ours(tenfold, "bundled")
        growth = f"{second.value / first.value:.1f}×", f"{second.peak / first.peak:.1f}×"
        yield [usual.title, cell(usual, first), cell(tenfold, second), *growth]


def print_table(heads, rows):
    """A column with nothing in it is left out."""
    columns = [column for column in zip(heads, *rows, strict=True) if any(column[1:])]
    top, *rest = (f"| {' | '.join(cells)} |" for cells in zip(*columns, strict=True))
    print(top, "|---" * len(columns) + "|", *rest, sep="\n")


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):  # `watch` leaves before the stream ends
            super().handle()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add, folder = parser.add_argument, lambda text: Path(text).resolve()
    add("data", metavar="DATA", type=folder, help="the real data, as for the tests")
    add("inputs", metavar="INPUTS", type=folder, help="where the inputs are made and kept, in about 1 GB")
    add("--before", metavar="DIR", type=folder, help="a checkout of commit c2354d2, to compare with")
    add("--ten-times", action="store_true", help="instead, compare the usual inputs with ten times as much")
    add("--size", type=float, default=1, help="of the inputs, as a share of the usual")
    arguments = parser.parse_args()
    inputs = Inputs(arguments.data, arguments.inputs)
    runner = Runner(inputs, arguments.before)
    runner.warm_up(inputs.small_photos(1))
    if arguments.ten_times:
        print_table(["Door", "Usual", "Ten times", "Time", "Memory"], list(growth_rows(inputs, arguments.size, runner)))
        return
    handler = functools.partial(QuietHandler, directory=inputs.folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        doors = all_doors(inputs, arguments.size, f"http://127.0.0.1:{server.server_port}/")
        rows = [row(door, runner) for door in doors]
        server.shutdown()
    print_table(["Door", "Bundled", "Taught", "c2354d2", "Ultralytics", "Times as fast", "Target"], rows)


if __name__ == "__main__":
    main()

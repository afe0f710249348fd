"""The window records a fake camera for a long time, and sends the events of zones and lines to a broker.

Each minute the camera is unplugged, the model is changed, and the broker is killed, frozen or brought back.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import av
import psutil

from benchmarks.camera_rig import REGIONS, camera_playing
from teachcam.inference.model_info import BUNDLED_MODEL
from tests import fakecam
from tests.mosquitto import Mosquitto
from tests.probe import Probe

UNPLUGGED_SECONDS = 2
SMALL_MODES = [("MJPG", 640, 480, 10)]


def upset(broker, minute):
    """Of every five minutes it is dead for two, then up, then frozen with its port open, and then up again."""
    match minute % 5:
        case 1:
            broker.stop()
        case 3:
            broker.start()
        case 4:
            psutil.Process(broker.process.pid).suspend()
        case 0:
            psutil.Process(broker.process.pid).resume()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="what the camera sees")
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--small", action="store_true", help="640×480 at 10 fps, in place of 720p at 30")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
        scratch = Path(folder)
        camera, env = camera_playing(arguments.video, scratch, SMALL_MODES if arguments.small else fakecam.MODES)
        models = [shutil.copy(BUNDLED_MODEL, scratch / name) for name in ("a.onnx", "b.onnx")]
        rows = []
        options = ["--source", 0, "--record", scratch / "soak.mp4", *REGIONS, "--mqtt", broker.url]
        with Probe(*options, env=env) as app:
            process, started = psutil.Process(app.process.pid), app.wait_for_frames()["time"]
            for minute in range(1, arguments.minutes + 1):
                upset(broker, minute)
                camera.set("plugged", False)
                time.sleep(UNPLUGGED_SECONDS)
                camera.set("plugged", True)
                replugged = time.perf_counter()
                first = app.wait_for_frames(1)
                time.sleep(20)
                app.open_model(models[minute % 2])
                time.sleep(started + 60 * minute - time.perf_counter())
                last = app.wait(lambda state, minute=minute: state["model"] == str(models[minute % 2]))
                fps = (last["shown"] - first["shown"]) / (last["time"] - first["time"])
                memory = process.memory_info().rss / 1e6
                rows.append((fps, first["time"] - replugged, memory, process.num_threads(), process.num_fds()))
                print(
                    "minute {}: {:.1f} fps, back in {:.2f} s, {:.0f} MB, {} threads, {} files; events {}".format(
                        minute, *rows[-1], last["events"]
                    ),
                    flush=True,
                )
        with av.open(str(scratch / "soak.mp4")) as recording:
            played = recording.duration / av.time_base
    fps, back, memory, threads, files = zip(*rows, strict=True)
    print(f"lowest {min(fps):.1f} fps; slowest return {max(back):.2f} s; {last['dropped']} frames dropped")
    print(f"after the first minute: at most {max(memory) - memory[0]:+.1f} MB, ", end="")
    print(f"{max(threads) - threads[0]:+} threads, {max(files) - files[0]:+} files")
    print(f"{last['time'] - started:.0f} s recorded play for {played:.0f} s; exit status {app.process.returncode}")


if __name__ == "__main__":
    main()

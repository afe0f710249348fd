"""The window records a fake 720p camera for a long time. Each minute it is unplugged, and the model is changed."""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import av
import psutil

from benchmarks.camera_rig import camera_playing
from teachcam.inference.model_info import BUNDLED_MODEL
from tests.probe import Probe

UNPLUGGED_SECONDS = 2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="what the camera sees")
    parser.add_argument("--minutes", type=int, default=20)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        camera, env = camera_playing(arguments.video, scratch)
        models = [shutil.copy(BUNDLED_MODEL, scratch / name) for name in ("a.onnx", "b.onnx")]
        rows = []
        with Probe("--source", 0, "--record", scratch / "soak.mp4", env=env) as app:
            process, started = psutil.Process(app.process.pid), app.wait_for_frames()["time"]
            for minute in range(1, arguments.minutes + 1):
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
                    "minute {}: {:.1f} fps, back in {:.2f} s, {:.0f} MB, {} threads, {} files".format(
                        minute, *rows[-1]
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

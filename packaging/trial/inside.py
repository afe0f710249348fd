"""The steps of the trial that need the installed Python. One with a finding writes NAME.txt, as it has no console."""

import json
import os
import runpy
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

FRAMES, FPS = 40, 10
UNSEEN = (7, 12, 19)  # seconds of the scene that the video does not reach


def in_window(on_box: Callable[[Any], object]) -> None:
    """Starts the demo as the menu entry starts the app, and calls `on_box` with the window for each box painted."""
    from teachcam.live.stats import Stats

    def painted(stats: Stats, result: Any, painted: Callable[..., None] = Stats.painted) -> None:
        painted(stats, result)
        if len(result.boxes):
            widgets = sys.modules["PySide6.QtWidgets"].QApplication.topLevelWidgets()
            on_box(next(widget for widget in widgets if hasattr(widget, "request_quit")))

    Stats.painted = painted
    sys.argv[1:] = ["--source", "demo"]
    sys.stdin = sys.stdout = sys.stderr = None
    runpy.run_module("app.start", run_name="__main__")


def first_box() -> None:
    """TRIAL_STARTED is when the shell started this process."""

    def note(window: Any) -> None:
        if not Path("first_box.txt").exists():
            seconds = time.time() - float(os.environ["TRIAL_STARTED"])
            Path("first_box.txt").write_text(f"{seconds:.1f} s, and {time.process_time():.1f} s of CPU time\n")
            window.request_quit()

    in_window(note)


def install_button() -> None:
    """Tiny wheels on loopback stand in for the trainer's, under the same names."""
    from packaging.requirements import Requirement

    from teachcam.system.extras import has_trainer, requirements_of

    def press(window: Any) -> None:
        from PySide6.QtCore import QTimer

        from app.widgets.install_offer import InstallDialog

        def look() -> None:
            if not job.is_running:
                Path("install_button.txt").write_text("installed\n" if has_trainer() else f"{job.failure}\n")
                window.request_quit()

        if not pressed:
            pressed.append(job := window.state.install)
            job.changed.connect(look)
            QTimer.singleShot(0, InstallDialog(job, window, "Training").offer.install.click)

    pressed: list[Any] = []
    stand_ins = runpy.run_path(str(Path(__file__).parents[2] / "tests" / "package_index.py"))
    wheels = [
        stand_ins["wheel"](need.name, next((s.version for s in need.specifier if s.operator == ">="), "1"), "numpy")
        for need in map(Requirement, requirements_of("train"))
    ]
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        del os.environ[name]
    with stand_ins["PackageIndex"](*wheels) as index:
        os.environ |= {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": index.url}
        in_window(press)


def film() -> None:
    """A video of the demo's cube, its first box, and pictures of later moments."""
    import av
    import cv2

    from teachcam.synthesis.cube.scenes import DemoScene

    scene = DemoScene(640, 360)
    with av.open("film.mp4", "w") as video:
        stream = video.add_stream("libx264", rate=FPS, width=640, height=360)
        for frame in range(FRAMES):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(scene.at(frame / FPS)[0], format="bgr24")))
        video.mux(stream.encode())
    Path("unseen").mkdir()
    for seconds in UNSEEN:
        cv2.imwrite(f"unseen/{seconds:02}.png", scene.at(seconds)[0])
    Path("film.txt").write_text(",".join(f"{edge:.0f}" for edge in scene.at(0)[1].xyxy[0]))


def found() -> None:
    """Whether `teachcam detect` boxed the object, and nothing else, in each of those pictures."""
    from teachcam.synthesis.cube.scenes import DemoScene

    scene, lines = DemoScene(640, 360), Path("found.jsonl").read_text().splitlines()
    for seconds, line in zip(UNSEEN, lines, strict=True):
        (box,) = json.loads(line)["detections"]
        truth = scene.at(seconds)[1].xyxy[0]
        assert box["label"] == "puzzle" and abs(truth - box["box"]).max() < (truth[2] - truth[0]) / 4, (box, truth)
    Path("found.txt").write_text(f"in all {len(lines)} pictures that it had not seen\n")


if __name__ == "__main__":
    {step.__name__: step for step in (first_box, install_button, film, found)}[sys.argv[1]]()

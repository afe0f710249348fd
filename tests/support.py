"""Builders and probes that several test files share."""

import contextlib
import functools
import json
import os
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import av
import cv2
import numpy as np
from PySide6.QtCore import QPointF, Qt

from teachcam.boxes import Box, Boxes
from teachcam.dataset.formats import voc
from teachcam.inference.detector import Timing
from teachcam.inference.model_file import main_finder
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.live.frames import Frame, Result
from teachcam.pictures import encode_jpeg
from teachcam.synthesis.cube.scenes import DemoScene
from teachcam.teaching.publishing import restamp
from tests.needs import require

PATIENCE = 40  # seconds; only a broken program waits this long
TEACHCAM = [str(Path(sysconfig.get_path("scripts"), "teachcam"))]
SCENE_SIZES = [(1280, 720), (480, 640), (1001, 333)]
CUBE, MUG = Box("cube", (20, 10, 90, 60)), Box("mug", (120, 50, 180, 110))


@functools.cache
def cube_frames(count, width=1280, height=720):
    scene = DemoScene(width, height)
    return [scene.at(index / 30)[0] for index in range(count)]


def teachcam(*arguments, **options):
    """The installed command. What it says on stderr is passed on, to explain a failure."""
    done = subprocess.run(
        [*TEACHCAM, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=400, **options
    )
    print(done.stderr, file=sys.stderr)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def wait_for(condition):
    deadline = time.perf_counter() + PATIENCE
    while not (value := condition()):
        assert time.perf_counter() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def blotches(seed, size=(200, 120)):
    """A picture unlike any other seed's."""
    return cv2.resize(np.random.default_rng(seed).integers(0, 256, (8, 8, 3), np.uint8), size)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        content = encode_jpeg(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def put_finder(path, info):
    """The bundled model's plain finder, with other metadata."""
    restamp(put(path, main_finder(BUNDLED_MODEL)), info)
    return path


def link(path, target, **options):
    require("symlinks")
    path.symlink_to(target, **options)


def put_labelled(path, boxes, picture=None, xml=None):
    picture = blotches(sum(path.name.encode())) if picture is None else picture
    put(xml or path.with_suffix(".xml"), voc.to_xml(path, picture.shape[1::-1], boxes))
    return put(path, picture)


def refusing(number):
    """A stand-in for a method of Path, which fails with that errno."""

    def refuse(path, *_, **__):
        raise OSError(number, os.strerror(number), str(path))

    return refuse


def contents(folder):
    found = {}
    for path in filter(Path.is_file, folder.rglob("*")):
        with contextlib.suppress(FileNotFoundError):  # the journal of an open window's history comes and goes
            found[path] = path.read_bytes()
    return found


def json_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def result_at(seconds, boxes=(), size=(320, 180), picture=None):
    picture = np.full((size[1], size[0], 3), 128, np.uint8) if picture is None else picture
    return Result(Frame(picture, seconds), Boxes.of(boxes), Timing(1, 1, 1), Boxes.of(boxes))


def played(path):
    """Time and picture of each frame that decodes."""
    frames = []
    with av.open(str(path)) as container, contextlib.suppress(av.InvalidDataError):  # an unfinished file's end
        frames.extend((frame.time, frame.to_ndarray(format="bgr24")) for frame in container.decode(video=0))
    return frames


def write_video(path, pictures, fps=30, rotation=0):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=fps, options={"preset": "veryfast", "g": "10", "crf": "18"})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        if rotation:
            stream.set_display_rotation(rotation)
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="bgr24")))
        container.mux(stream.encode())
    return path


def until(qtbot, condition, seconds=PATIENCE):
    qtbot.waitUntil(lambda: bool(condition()), timeout=1000 * seconds)


def idle(qtbot, window):
    until(qtbot, lambda: not window.state.tasks.is_busy)
    window.activateWindow()
    until(qtbot, window.isActiveWindow)


def click(qtbot, widget):
    assert widget.isVisible() and widget.isEnabled()
    qtbot.mouseClick(widget, Qt.MouseButton.LeftButton)


def go_to(qtbot, window, page):
    """By the rail, and then by the dataset's steps or the button that starts the guide."""
    if page in window.dataset_area.steps and not window.dataset_area.isVisible():
        click(qtbot, window.tabs["dataset"])
    click(qtbot, window.tabs["live" if page == "teach" else page])
    if page == "teach":
        click(qtbot, window.live_page.panel.objects.teach)


def drag(qtbot, canvas, start, end):
    """In the picture's pixels."""
    start, end = (canvas.to_screen().map(QPointF(*point)).toPoint() for point in (start, end))
    qtbot.mousePress(canvas, Qt.MouseButton.LeftButton, pos=start)
    qtbot.mouseMove(canvas, end)
    qtbot.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=end)


def metrics_of(run):
    return json.loads(run.metrics_file.read_bytes())

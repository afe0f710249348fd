"""A rendered cube, for when there is no camera."""

import time

from teachcam.live.frames import Frame
from teachcam.live.sources.base import Source
from teachcam.synthesis.cube.scenes import DemoScene

FPS = 30


class Demo(Source):
    name = "Demo"
    description = "1280×720, rendered"

    def __init__(self, because_no_camera: bool = False) -> None:
        super().__init__()
        self.because_no_camera = because_no_camera
        self._scene = DemoScene()
        self._started = time.perf_counter()

    def read(self) -> Frame | None:
        self.stopping.wait(-(time.perf_counter() - self._started) % (1 / FPS))
        if self._skips_frame():
            return None
        picture, _ = self._scene.at(time.perf_counter() - self._started)
        return Frame(picture, time.perf_counter())

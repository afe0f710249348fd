"""The segmenter's process. It answers each line of standard input, and ends with it. See `labelling.segmenter`."""

import base64
import contextlib
import functools
import sys
from pathlib import Path

import cv2
import numpy as np
import torch

from teachcam.errors import UserError
from teachcam.labelling import segmenter_messages as messages
from teachcam.labelling.segmenter_messages import Answer, Failure
from teachcam.pictures import read_shrunk
from teachcam.synthesis.outlines import crop_edges
from teachcam.system.allocator import keep_freed_memory
from teachcam.system.failures import describe, run_command
from teachcam.system.processes import training_cores
from train.segmenter import clicks
from train.segmenter.lookalikes import Wanted, find_twin
from train.segmenter.memory import Found, Memory
from train.segmenter.network import INSIDE, Sam, View
from train.segmenter.outlines import SIDE, Shape

PICTURE_SIDE = 1920  # larger ones are shrunk
WHOLE = [0.0, 0, 1, 1]
WHOLE_VIEWS = 200  # of about a megabyte each


class Service:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._close_up = Sam(folder, SIDE)
        self._memories: dict[str, Memory] = {}
        self._found: Found
        # Clicks come back to the same picture, and each of several twins to the same whole frames.
        self._view, self._whole_view = functools.lru_cache(8)(_look), functools.lru_cache(WHOLE_VIEWS)(_look)

    @functools.cached_property
    def _overview(self) -> Sam:
        return Sam(self._folder, clicks.SIDE)

    def answer(self, request: messages.Message) -> Answer:
        if isinstance(request, messages.Learn):
            self._memories[request.name].learn(self._found)
            return Answer()
        if isinstance(request, messages.WarmUp):
            for sam in (self._overview, self._close_up):  # the first pass is the slowest
                blank = sam.look(np.zeros((1, 1, 3), np.uint8), np.array([0, 0, 1, 1]))
                sam.prompt(blank, np.zeros(2), [INSIDE], several=True)
            return Answer()
        assert not isinstance(request, Answer | Failure)
        version = Path(request.picture), Path(request.picture).stat().st_mtime_ns
        picture = _read(*version)
        size = np.tile(picture.shape[1::-1], 2)

        def view(sam: Sam, window: list[float]) -> View:
            cache = self._whole_view if sam is self._close_up and window == WHOLE else self._view
            return cache(sam, version, *crop_edges(picture, size * window))

        match request:
            case messages.Show():
                view(self._overview, WHOLE)
                return Answer()
            case messages.Pick():
                points = np.reshape(request.points, (-1, 2)) * size[:2]
                rough = clicks.pick(self._overview, view(self._overview, WHOLE), points, request.on_object)
                return _answer(
                    rough and clicks.sharpened(self._close_up, picture, rough, points, request.on_object), size
                )
            case messages.Remember():
                if request.is_first:
                    self._memories[request.name] = Memory(self._close_up)
                self._memories[request.name].remember(view(self._close_up, request.window), size * request.box)
                return Answer()
            case messages.Find():
                memory, seen = self._memories[request.name], view(self._close_up, request.window)
                expected = None if request.expected is None else size * request.expected
                if isinstance(request, messages.FindTwin):
                    wanted = Wanted(expected, size[:2] * request.size, size * np.reshape(request.taken, (-1, 4)))
                    found = find_twin(memory, seen, wanted)
                else:
                    found = memory.find(seen, expected)
                self._found = found
                return _answer(found.shape, size, found.presence, found.likeness)


@functools.lru_cache(2)
def _read(path: Path, _changed: int) -> np.ndarray:
    return read_shrunk(path, PICTURE_SIDE)


def _look(sam: Sam, version: tuple[Path, int], *edges: int) -> View:
    return sam.look(_read(*version), np.array(edges))


def _answer(shape: Shape | None, size: np.ndarray, presence: float = 0, likeness: float = 0) -> Answer:
    if shape is None:
        return Answer(presence=presence)
    png = base64.b64encode(cv2.imencode(".png", shape.outline)[1].tobytes()).decode()
    return Answer((shape.xyxy / size).tolist(), png, shape.quality, presence, likeness)


def main() -> None:
    replies = sys.stdout.buffer

    def reply(message: messages.Message) -> None:
        replies.write(messages.to_line(message))
        replies.flush()

    keep_freed_memory()
    torch.set_num_threads(training_cores())
    with contextlib.redirect_stdout(sys.stderr):
        try:
            service = Service(Path(sys.argv[1]))
        except UserError as error:
            reply(Failure(str(error)))
            raise
        for line in sys.stdin.buffer:
            try:
                reply(service.answer(messages.from_line(line)))
            except (UserError, OSError) as error:
                reply(Failure(describe(error)))


if __name__ == "__main__":
    sys.exit(run_command(main))

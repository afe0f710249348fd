"""The segmenter, which runs in a process of its own so that this one needs no torch."""

import base64
import contextlib
import importlib.util
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import cv2
import numpy as np

from teachcam.downloads.extras import SEGMENTER
from teachcam.errors import UserError
from teachcam.labelling import segmenter_messages as messages
from teachcam.labelling.footage import Still
from teachcam.labelling.segmenter_messages import Answer, Failure
from teachcam.pictures import inspect_picture
from teachcam.synthesis.outlines import OutlineCache, if_sound
from teachcam.system.extras import install_advice
from teachcam.system.processes import module_command

MIN_KEPT_QUALITY = 0.85  # the trainer does better by outlining a worse one afresh


class Click(NamedTuple):
    x: float  # in the upright picture's pixels
    y: float
    on_object: bool = True


class Picked(NamedTuple):
    xyxy: tuple[float, float, float, float]
    outline: np.ndarray  # an alpha mask that spans the box, at a resolution of its own


def can_segment() -> bool:
    return not how_to_get_it()


def how_to_get_it() -> str:
    """What the user must do before the segmenter can run, or nothing."""
    if importlib.util.find_spec("transformers") is None:
        return f'It needs the "train" extra. {install_advice("train")}'
    return "" if SEGMENTER.is_present else f"To download its {SEGMENTER.megabytes} MB, run: teachcam fetch segmenter"


class Segmenter:
    """Making one returns at once. Its methods block, take turns, and raise UserError.

    The process ends on `close`, which any thread may call, or when this process does.
    """

    def __init__(self) -> None:
        if advice := how_to_get_it():
            raise UserError(f"The segmenter is not set up. {advice}")
        self._turn = threading.Lock()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        command = module_command("train.segment", SEGMENTER.folder)
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def warm_up(self) -> None:
        """Returns once it has started, and is ready for a first click."""
        self._ask(messages.WarmUp())

    def show(self, picture: Path) -> None:
        """Does the slow part of `pick` beforehand."""
        self._ask(messages.Show(str(picture.absolute())))

    def pick(self, picture: Path, clicks: Sequence[Click]) -> Picked | None:
        """The object that all the clicks so far mean, if any. Its outline is kept for the trainer."""
        still = Still(picture, inspect_picture(picture))
        points = [((click.x, click.y) / still.size).tolist() for click in clicks]
        answer = self._ask(messages.Pick(str(picture.absolute()), points, [click.on_object for click in clicks]))
        if answer.box is None:
            return None
        keep_outline(still, answer)
        return Picked(still.box_at(answer.box, "").xyxy, _outline(answer))

    def remember(self, name: str, still: Still, window: np.ndarray, box: np.ndarray, *, is_first: bool) -> None:
        """Take this box as an example of the object called `name`. Boxes and windows are in fractions, as in `find`."""
        self._ask(messages.Remember(name, str(still.path.absolute()), window.tolist(), box.tolist(), is_first))

    def find(self, name: str, still: Still, window: np.ndarray, expected: np.ndarray | None = None) -> Answer:
        hint = None if expected is None else expected.tolist()
        return self._ask(messages.Find(name, str(still.path.absolute()), window.tolist(), hint))

    def find_twin(
        self,
        name: str,
        still: Still,
        window: np.ndarray,
        expected: np.ndarray | None,
        size: np.ndarray,
        taken: list[np.ndarray],
    ) -> Answer:
        """Any one object that looks like it, whose box has about this size and is none of those `taken`."""
        hint, others = None if expected is None else expected.tolist(), [box.tolist() for box in taken]
        return self._ask(
            messages.FindTwin(name, str(still.path.absolute()), window.tolist(), hint, size.tolist(), others)
        )

    def learn(self, name: str) -> None:
        """What was last found was indeed the object."""
        self._ask(messages.Learn(name))

    def _ask(self, request: messages.Request) -> Answer:
        assert self._process.stdin and self._process.stdout
        with self._turn:
            if self._log.closed:
                raise UserError("The segmenter has been closed.")
            with contextlib.suppress(OSError):  # it may have said why it ended
                self._process.stdin.write(messages.to_line(request))
                self._process.stdin.flush()
            line = self._process.stdout.readline()
            if not line.endswith(b"\n"):
                raise UserError(f"The segmenter stopped ({self._cause()}).")
        if isinstance(reply := messages.from_line(line), Failure):
            raise UserError(reply.message)
        assert isinstance(reply, Answer)
        return reply

    def close(self) -> None:
        self._process.kill()  # it has nothing to save
        self._process.wait()
        with self._turn, contextlib.suppress(OSError), self._process:  # leaving it closes the pipes
            self._log.close()

    def _cause(self) -> str:
        status = self._process.wait()
        self._log.seek(0)
        return (self._log.read().decode(errors="replace").strip().splitlines() or [f"exit status {status}"])[-1]


def keep_outline(still: Still, answer: Answer) -> None:
    if answer.box and answer.quality >= MIN_KEPT_QUALITY and (outline := if_sound(_outline(answer))) is not None:
        OutlineCache().put(still.facts.digest, np.array(still.box_at(answer.box, "").xyxy), outline)


def _outline(answer: Answer) -> np.ndarray:
    return np.asarray(cv2.imdecode(np.frombuffer(base64.b64decode(answer.outline), np.uint8), cv2.IMREAD_GRAYSCALE))

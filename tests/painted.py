"""Painted boxes, for second looks with no network: the finder is told where they are, and a look sees their colour."""

import numpy as np

from teachcam import Boxes, Detector
from teachcam.inference.detector import Timing
from teachcam.inference.judging import Candidates
from teachcam.inference.objects import Head, KnownObject, Model
from teachcam.inference.shipped import DESCRIPTION_LENGTH, FEATURE_LENGTH
from teachcam.live.analyser import Analyser, Tuning
from teachcam.live.frames import Frame

CUBE, MUG, JUNK = (0, 0, 255), (0, 255, 0), (255, 0, 0)
SIZE = 640, 360


def known(name, colour):
    look = np.zeros(DESCRIPTION_LENGTH + 1, np.float32)
    look[:3], look[-1] = np.divide(colour, 255) * 10, -5
    return KnownObject(name, (Head(ranking=np.zeros(FEATURE_LENGTH + 2), look=look, finder_share=0),))


class ColourModel(Detector):
    def __init__(self, **colours):
        colours = colours or {"cube": CUBE, "mug": MUG}
        super().__init__(Model(tuple(known(*each) for each in colours.items())))
        self.xyxy, self.score, self.looks = np.zeros((0, 4), np.float32), 0.8, 0

    def find(self, *_):
        heads = np.repeat(np.arange(len(self.objects)), len(self.xyxy))
        xyxy, scores = np.tile(self.xyxy, (len(self.objects), 1)), np.full(len(heads), self.score, np.float32)
        return Candidates(Boxes(xyxy, heads, scores, self.info.names), np.ones(len(heads), bool), heads), Timing(
            1, 1, 1
        )

    def describe(self, crops, threads=None):
        self.looks += len(crops)
        colours = np.reshape([crop[56, 56] / 255 for crop in crops], (-1, 3))
        return np.pad(colours, ((0, 0), (0, DESCRIPTION_LENGTH - 3))).astype(np.float32)


def painted(models, things, size=SIZE):
    """Each thing is a colour and a box."""
    picture = np.full((*size[::-1], 3), 90, np.uint8)
    for colour, xyxy in things:
        left, top, right, bottom = np.clip(xyxy, 0, None).astype(int)
        picture[top:bottom, left:right] = colour
    for model in models:
        model.xyxy = np.array([xyxy for _, xyxy in things], np.float32).reshape(-1, 4)
    return picture


class LateLooker:
    """It takes each look so many frames after it was asked."""

    def __init__(self, delay):
        self.delay, self.asked = delay, []

    def ask(self, looks, describe):
        self.asked += [[self.delay, look, describe] for look in looks]

    def next_frame(self):
        for each in self.asked:
            each[0] -= 1
            if each[0] == 0 and (look := each[1]).crop is not None:
                look.description, look.ms, look.crop = each[2]([look.crop])[0], 7.0, None
        self.asked = [each for each in self.asked if each[0] > 0]


class Film:
    """With no `delay`, its frames wait for their looks, as a file's do."""

    def __init__(self, delay=0, *regions, may_reuse=False, **changes):
        self.model, self.looker, self.results = ColourModel(), LateLooker(delay) if delay else None, []
        self.tuning = Tuning(self.model, 0.5, regions=regions, **{"track": True, "count": True} | changes)
        self.capture, self._analyse = None, Analyser(may_reuse=may_reuse, looker=self.looker)

    def show(self, *things, times=1, size=SIZE, seconds=None):
        for _ in range(times):
            frame = _Stamped(painted(self.tuning.detectors, things, size), seconds or len(self.results) / 30)
            frame.capture = self.capture
            self.results.append(self._analyse(frame, self.tuning))
            if self.looker:
                self.looker.next_frame()
        return self.results[-1]

    @property
    def events(self):
        return [event for result in self.results for event in result.events]


class _Stamped(Frame):
    """A camera's frame, whose reported time is its clock."""

    @property
    def time(self):
        return self.captured

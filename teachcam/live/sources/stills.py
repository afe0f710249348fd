"""A picture, or a folder of them as a slide show."""

import time
from pathlib import Path

from teachcam.errors import UserError
from teachcam.live.frames import Frame
from teachcam.live.sources.base import FrameError, Recorded, SourceError
from teachcam.pictures import VIDEO_SUFFIXES, files_under, passed_over, read_picture

SECONDS_A_PICTURE = 1.0


class Stills(Recorded):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.name = path.resolve().name
        self._path = path
        self._paths: list[Path] = []
        self._index = -1
        self._due = 0.0
        self._left_out = ""  # said once, before the first picture

    @property
    def key(self) -> str:
        return str(self._path.resolve())

    def open(self) -> None:
        self._paths = files_under(self._path) if self._path.is_dir() else [self._path]
        self._left_out = passed_over(self._path, self._paths) if self._path.is_dir() else ""
        if self._left_out and files_under(self._path, VIDEO_SUFFIXES):
            self._left_out += ". A folder is a slide show of its pictures, so open a video by itself"
        if not self._paths:
            raise SourceError(f"{self._path}: no pictures in this folder. {self._left_out}".rstrip(". "))
        if len(self._paths) == 1:
            read_picture(self._paths[0])
        self.length = len(self._paths) - 1
        super().open()

    def read(self) -> Frame | None:
        if left_out := self._left_out:
            self._left_out = ""
            raise self._in_place_of_a_picture(left_out)
        return super().read()

    def _in_place_of_a_picture(self, message: str) -> FrameError:
        """It gets a picture's time, or the next one would replace it before anyone saw it."""
        self._due = time.perf_counter() + SECONDS_A_PICTURE
        return FrameError(message)

    def _next(self, on_time: bool) -> Frame | None:
        self.ended = self._index == self.length
        return None if self.ended or (on_time and not self._is_due(self._due)) else self._at(self._index + 1)

    def _before(self, position: float) -> Frame | None:
        return self._at(max(0, self._index - 1))

    def _at(self, position: float) -> Frame:
        self._index = round(position)
        path = self._paths[self._index]
        try:
            picture = read_picture(path)
        except UserError as error:
            raise self._in_place_of_a_picture(str(error)) from None
        self.description = f"{path.name}, {picture.shape[1]}×{picture.shape[0]}"
        self._due = time.perf_counter() + SECONDS_A_PICTURE
        return Frame(picture, time.perf_counter(), self._index)

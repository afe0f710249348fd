"""The Review page: a model's mistakes, the labels that it disputes, and its score on a fresh clip."""

import itertools
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QFileDialog, QListWidget, QWidget

from app.pages.review import findings
from app.pages.review.findings import Findings, Line
from app.state.app_state import AppState
from app.widgets.controls import Panel, button, label, plain_tip, row
from app.widgets.picture_view import PictureView
from teachcam.errors import UserError
from teachcam.labelling.audit import ClipFrame
from teachcam.labelling.collect import add_wrong_frame
from teachcam.pictures import read_picture
from teachcam.runs.folder import Run
from teachcam.system.failures import describe
from teachcam.system.progress import ShowProgress

ADVICE = "If the label is wrong, fix it. If the model is, capture more pictures like this one. Then train again."


class ReviewPage(QWidget):
    def __init__(self, state: AppState, chosen_run: Callable[[], Run | None]) -> None:
        super().__init__()
        self._dataset, self._messages, self._tasks = state.dataset, state.messages, state.tasks
        self._chosen_run = chosen_run
        self._lines: list[Line] = []
        self._clip: tuple[Run, Findings] | None = None  # kept while its frames are fixed one by one
        self._visits = 0  # a search ends with the visit that began it
        self.view, self.summary, self.list = PictureView(), label(), QListWidget()
        self.view.setAccessibleName("Picture with a mistake")
        self.list.setAccessibleName("Mistakes")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.list.currentRowChanged.connect(self._show_line)
        self.list.itemActivated.connect(self._fix)
        self.fix = button("Fix it in the editor", self._fix, "primary")
        self.with_object = button("With it…", partial(self._ask_clip, True), tip="The object is always in view")
        self.without_object = button("Without it…", partial(self._ask_clip, False), tip="The object is never in view")
        panel = Panel().fill(
            *(label("Mistakes", "heading"), self.summary, self.list, label(ADVICE, "muted"), self.fix),
            *(label("Score a fresh clip", "heading"), row(self.with_object, self.without_object)),
        )
        self.setLayout(row(self.view, panel, spacing=0))

    def showEvent(self, event: QShowEvent) -> None:
        run = self._chosen_run()
        for control in (self.with_object, self.without_object):
            control.setEnabled(run is not None)
        self.view.placeholder = "No mistakes were found." if run else "Train a model first."
        self._search(run) if run else self._show()

    def hideEvent(self, event: QHideEvent) -> None:
        self._visits += 1

    def score_clip(self, clip: Path, shows_object: bool) -> None:
        def done(run: Run, found: Findings) -> None:
            self._clip = run, found
            self.list.setCurrentRow(0)
            self._search(run)

        if run := self._chosen_run():
            self._tasks.start(partial(findings.on_clip, run, clip, shows_object), partial(done, run), blocking=True)

    def _ask_clip(self, shows_object: bool) -> None:
        title = f"A video in which the object is {'always' if shows_object else 'never'} in view"
        if path := QFileDialog.getOpenFileName(self, title)[0]:
            self.score_clip(Path(path), shows_object)

    def _search(self, run: Run) -> None:
        self._visits += 1
        visit, workspace, place = self._visits, self._dataset.open_workspace, self.list.currentRow()
        try:
            known = [*([self._clip[1]] if self._clip and self._clip[0] == run else []), findings.on_held_out(run)]
        except (OSError, UserError) as error:
            self.view.placeholder = describe(error)
            self._show()
            return

        def work(progress: ShowProgress) -> Findings:
            return findings.on_other_pictures(
                run, workspace, lambda *loop: itertools.takewhile(lambda _: visit == self._visits, progress(*loop))
            )

        def done(*more: Findings) -> None:
            if visit == self._visits:
                self._show(*known, *more, place=self.list.currentRow() if place < self.list.count() else place)

        self._show(*known, Findings("Searching the training pictures for faulty labels…", []), place=place)
        self._tasks.start(work, done, otherwise=done)

    def _show(self, *found: Findings, place: int = 0) -> None:
        self.list.clear()
        self._lines = [line for part in found for line in part.lines]
        self.summary.setText("\n\n".join(part.summary for part in found))
        self.list.addItems([line.text for line in self._lines])
        for index, line in enumerate(self._lines):
            self.list.item(index).setToolTip(plain_tip(line.text))
        self.view.show_picture(None)
        self.list.setCurrentRow(max(0, min(place, len(self._lines) - 1)))
        self.fix.setEnabled(bool(self._lines))

    def _show_line(self, index: int) -> None:
        if index >= 0:
            try:
                self.view.show_picture(_picture(self._lines[index].picture), self._lines[index].marks)
            except UserError as error:
                self.view.placeholder = str(error)
                self.view.show_picture(None)

    def _fix(self) -> None:
        if not self._lines:
            return
        line = self._lines[index := self.list.currentRow()]
        if isinstance(frame := line.picture, ClipFrame) and self._clip:
            try:
                entry = add_wrong_frame(self._dataset.open_workspace, _picture(frame), frame.boxes)
            except (UserError, OSError) as error:
                self._messages.problem(error)
                return
            self._clip[1].lines[index] = line = line._replace(picture=entry.picture)  # so that it is added only once
            self._dataset.changed.emit()
        self._dataset.page_wanted.emit("label")
        self._dataset.picture_wanted.emit(line.picture)


def _picture(source: Path | ClipFrame) -> np.ndarray:
    if isinstance(source, Path):
        return read_picture(source)
    return np.asarray(cv2.imdecode(np.frombuffer(source.jpeg, np.uint8), cv2.IMREAD_COLOR))

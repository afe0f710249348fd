"""Correcting the user's objects by a click or a drag on the live picture, which holds still meanwhile."""

from contextlib import ExitStack
from functools import partial

from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QInputDialog, QMenu

from app.state.app_state import AppState
from app.state.current_dataset import datasets_folder
from app.widgets.live_view import LiveView
from app.widgets.overlay import rect_of
from app.widgets.picture_view import Mark
from teachcam.boxes import Box, Boxes
from teachcam.labelling.segmenter import Click, Picked
from teachcam.live.frames import Result
from teachcam.pictures import encode_jpeg
from teachcam.system.files import scratch_folder
from teachcam.teaching import corrections

SLIP = 8  # screen pixels that the hand may move during a click
WHITE = (255, 255, 255)
OTHER_MODEL = 'To correct this model by clicking, press "Add its objects to mine" first.'


class Correcting(QObject):
    def __init__(self, state: AppState, view: LiveView) -> None:
        super().__init__(view)
        self._state, self._live, self._objects, self._canvas = state, state.live, state.objects, view.canvas
        self.menu = QMenu(view)
        self.menu.aboutToHide.connect(lambda: QTimer.singleShot(0, self, self._let_go))  # its choice comes after this
        self._held: Result | None = None  # from the press until the user has said what is there
        self._corrected: Result | None = None
        self._names: set[str] = set()  # that were corrected in that picture
        self._pressed_at: QPointF | None = None
        self._has_paused = False
        self._canvas.installEventFilter(self)
        if editor := self._canvas.region_editor:  # it is asked first, and keeps the clicks that are for a zone
            self._canvas.installEventFilter(editor)

    @property
    def is_on_corrected_picture(self) -> bool:
        now, then = self._live.result, self._corrected
        return bool(now and then and now.frame is then.frame and self._live.pipeline.paused)

    def keep_picture(self) -> None:
        """With the boxes that it now has."""
        if (result := self._live.result) and self.is_on_corrected_picture:
            names, self._corrected = sorted(self._names), None
            picture, collection = result.frame.picture, self._objects.collection
            keep = partial(corrections.keep_picture, collection, names, picture, result.boxes, datasets_folder())
            self._objects.change(lambda _: keep(), "Keeping the picture…", self._state.dataset.refresh)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QMouseEvent) or self._canvas.picture is None:
            return False
        is_left = event.button() == Qt.MouseButton.LeftButton
        if event.type() == QEvent.Type.MouseButtonPress and is_left:
            self._press(event.position())
        elif (start := self._pressed_at) is not None:
            is_drag = (event.position() - start).manhattanLength() > SLIP
            drawn = self._box_between(start, event.position()) if is_drag else None
            self._outline(drawn)
            if event.type() == QEvent.Type.MouseButtonRelease and is_left:
                self._pressed_at = None
                self._ask(drawn) if drawn else self._click(self._in_frame(start))
        return False

    def _press(self, place: QPointF) -> None:
        result, pipeline = self._live.result, self._live.pipeline
        if not result or self._held or not self._picture_on_screen().contains(place):
            return
        if not self._objects.are_live:
            self._state.messages.notice(OTHER_MODEL)
            return
        self._held, self._pressed_at, self._has_paused = result, place, not pipeline.paused
        if self._has_paused:
            pipeline.paused = True
        self._canvas.hold(result)

    def _click(self, point: QPointF) -> None:
        assert self._held
        own = {card.name for card in self._objects.cards}
        if hit := [box for box in self._held.boxes if box.label in own and rect_of(box).contains(point)]:
            self._ask(min(hit, key=lambda box: rect_of(box).width() * rect_of(box).height()))
            return
        scratch = ExitStack()
        try:
            (file := scratch.enter_context(scratch_folder()) / "still.jpg").write_bytes(
                encode_jpeg(self._held.frame.picture)
            )
        except OSError as error:
            self._state.messages.problem(error)
            self._picked(scratch, None)
        else:
            self._state.segmenter.pick(file, [Click(point.x(), point.y())], partial(self._picked, scratch))

    def _picked(self, scratch: ExitStack, picked: Picked | None) -> None:
        scratch.close()
        if picked and self._canvas.isVisible():
            self._ask(Box("", picked.xyxy))
        else:
            self._state.messages.notice("No object was found there. Click again, or drag to draw its box.")
            self._let_go()

    def _ask(self, box: Box) -> None:
        assert self._held
        say = partial(self._correct, self._held, box)
        self.menu.clear()
        if box.label:
            self.menu.addAction("&Not this", partial(say, ""))
        for name in (card.name for card in self._objects.cards if card.name != box.label):
            self.menu.addAction(f"It is {name.replace('&', '&&')}", partial(say, name))
        self.menu.addAction("It is something ne&w…", partial(say, None))
        corner = self._canvas.to_screen().mapRect(rect_of(self._outline(box) or box)).topRight()
        self.menu.popup(self._canvas.mapToGlobal(corner.toPoint()))

    def _correct(self, held: Result, box: Box, name: str | None) -> None:
        """With no name, the user is asked for one. The picture stays, for the fix to be seen."""
        self._has_paused = False
        if name is None and not (name := QInputDialog.getText(self._canvas, "New object", "What is it called?")[0]):
            return
        earlier = self._names if self.is_on_corrected_picture else set()
        # A frame that was on its way at the press has arrived by now, and is the one that stays.
        self._corrected, self._names = self._live.result, (earlier | {name, box.label}) - {""}
        work = partial(corrections.correct, picture=held.frame.picture, box=box, name=name)
        self._objects.change(lambda _: self._objects.collection.teach(work), "Learning that…")

    def _let_go(self) -> None:
        if self._has_paused:
            self._live.pipeline.paused = False
        self._held, self._has_paused = None, False
        self._canvas.hold(None)

    def _outline(self, box: Box | None) -> Box | None:
        """Returns it as it is shown."""
        assert self._held
        if box and self._held.mirror:
            (box,) = Boxes.of([box]).mirrored(self._held.frame.size[0])
        self._canvas.hold(self._held, Mark(box, WHITE, f"{box.label}?") if box else None)
        return box

    def _picture_on_screen(self) -> QRectF:
        assert self._canvas.picture is not None
        return self._canvas.to_screen().mapRect(QRectF(0, 0, *self._canvas.picture.shape[1::-1]))

    def _in_frame(self, place: QPointF) -> QPointF:
        """The model sees the frame unmirrored."""
        assert self._held
        point, (width, height) = self._canvas.to_screen().inverted()[0].map(place), self._held.frame.size
        x, y = min(max(point.x(), 0), width), min(max(point.y(), 0), height)
        return QPointF(width - x if self._held.mirror else x, y)

    def _box_between(self, start: QPointF, end: QPointF) -> Box:
        rect = QRectF(self._in_frame(start), self._in_frame(end)).normalized()
        return Box("", (rect.left(), rect.top(), rect.right(), rect.bottom()))

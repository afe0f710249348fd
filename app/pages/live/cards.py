"""A card for each of the user's objects."""

import time
from contextlib import suppress
from functools import partial

import cv2
from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPixmap
from PySide6.QtWidgets import QFrame, QLabel, QMenu, QSizePolicy

from app.pages.live.object_actions import ObjectActions
from app.state.app_state import AppState
from app.widgets.controls import (
    button,
    check_box,
    clock,
    column,
    frame,
    label,
    progress_bar,
    row,
    set_quietly,
    to_image,
)
from app.widgets.last_seen import LastSeenView, ask_to_keep_pictures
from app.widgets.theme import icon
from teachcam.colours import object_colour
from teachcam.errors import UserError
from teachcam.inference.objects import KnownObject
from teachcam.teaching.cards import Card
from teachcam.teaching.refining import how_well_known

PICTURE_SIDE = 40


class ObjectCard(QFrame):
    """Its buttons show only while it is open, so that several cards fit beside the picture."""

    chosen = Signal()

    def __init__(self, state: AppState, actions: ObjectActions, card: Card) -> None:
        super().__init__()
        self.setObjectName("card")
        self._state, self._actions, self._card, name = state, actions, card, card.name
        self.picture = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.picture.setFixedSize(PICTURE_SIDE + 6, PICTURE_SIDE + 6)
        title, self.in_view = label(name, "name", wrap=False), label(role="found", wrap=False)
        title.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.switch = check_box("", True, partial(state.objects.switch, name))
        self.switch.setAccessibleName(f"Look for {name}")
        self.switch.setToolTip("Switched off, it is not boxed or counted, and sets off no rules.")
        self.grade, self.measured = label(), label(role="muted")
        self.last_seen = LastSeenView(state.history.file, name, QSize(120, 70), asks=False)
        self.show_more = button("Show it more", partial(actions.show_more, name), tip="Film it in another place")
        self.improve = button("Improve…", partial(actions.improve, name), tip="Train it for longer")
        self.menu, self.more = QMenu(self), button("…", lambda: None)
        self.menu.aboutToShow.connect(self._fill_menu)
        self.more.clicked.connect(lambda: self.menu.popup(self.more.mapToGlobal(self.more.rect().bottomLeft())))
        self.wait, self.progress = label(), progress_bar(f"Improving {name}")
        self.stop = button("Stop, and use the best so far", state.trainer.stop)
        for control, verb in {self.show_more: "Show it more", self.improve: "Improve", self.more: "More"}.items():
            control.setAccessibleName(f"{verb}: {name}")

        self.opener = button("", self.chosen.emit, "flat", tip=f"Open the card of {name}")
        self.opener.setToolTip("")

        heading, standing = row(title, self.in_view, self.switch, spacing=4), row(self.grade, self.opener, spacing=4)
        for line in (heading, standing):
            line.setStretch(0, 1)
        buttons = row(self.show_more, self.improve, self.more, spacing=4)
        self._details = frame("details", column(self.measured, self.last_seen, buttons, spacing=5))
        top = row(self.picture, column(heading, standing, spacing=0))
        self.setLayout(column(top, self.wait, self.progress, self.stop, self._details, margin=6, spacing=5))
        self.set_open(False)

    @property
    def is_open(self) -> bool:
        return not self._details.isHidden()

    def set_open(self, is_open: bool) -> None:
        self._details.setVisible(is_open)
        self.opener.setIcon(icon("opened" if is_open else "closed"))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.chosen.emit()

    def show_card(self, card: Card, known: KnownObject | None) -> None:
        self._card, tuning = card, self._state.live.pipeline.tuning
        colour = QColor(*object_colour(card.name, tuning.names)).name()
        self.picture.setStyleSheet(f"border: 3px solid {colour}; border-radius: 6px;")
        self.picture.setPixmap(self._picture_of(known) or icon("cube", colour).pixmap(30))
        grade, measured = how_well_known(known.scores if known else {}, card.version)
        self.grade.setText(grade)
        self.measured.setText(measured)
        self.show_switch()
        self.show_wait()

    def show_switch(self) -> None:
        set_quietly(self.switch, self._card.name not in self._state.live.pipeline.tuning.hidden)

    def show_count(self, count: int) -> None:
        self.in_view.setText("" if not count else "In view" if count == 1 else f"{count} in view")

    def show_wait(self) -> None:
        job = self._state.improving
        is_improving = bool(job.dataset) and job.dataset == self._card.dataset
        for part in (self.wait, self.progress, self.stop):
            part.setVisible(is_improving)
        self.improve.setEnabled(not is_improving)
        if is_improving:
            done, left = (job.progress.fraction, job.progress.seconds_left) if job.progress else (0, 0)
            stage = "Getting ready to train…" if not job.progress else "Finishing…"
            found = f" So far it scores {job.score.map50:.0%} on frames that it is not shown." if job.score else ""
            self.wait.setText((f"Improving, about {clock(left)} left." if 0 < done < 1 else stage) + found)
            self.progress.setValue(round(1000 * done))

    def _picture_of(self, known: KnownObject | None) -> QPixmap | None:
        if not (known and known.own_crops):
            return None
        with suppress(UserError):
            (crop, *_), side = known.own_crops, round(PICTURE_SIDE * self.devicePixelRatioF())
            corners = crop.xyxy[0].reshape(2, 2)
            reach = max(2, round(1.1 * float((corners[1] - corners[0]).max())))
            square = cv2.getRectSubPix(crop.picture(), (reach, reach), corners.mean(axis=0).tolist())
            pixmap = QPixmap.fromImage(to_image(cv2.resize(square, (side, side), interpolation=cv2.INTER_AREA)))
            pixmap.setDevicePixelRatio(self.devicePixelRatioF())
            return pixmap
        return None

    def _fill_menu(self) -> None:
        card, actions, history = self._card, self._actions, self._state.history.file
        self.menu.clear()
        self.menu.addAction("&Rename…", partial(actions.rename, card.name))
        earlier = card.previous.file if card.previous else ""
        back = self.menu.addAction("Go &back a version", partial(actions.use_version, card.name, earlier))
        back.setEnabled(bool(earlier))
        self.menu.addAction("&Save to a file…", partial(actions.save, [card.name]))
        if card.dataset:
            self.menu.addAction("&Work on its takes", partial(actions.open_dataset, card.dataset))
        if not history.sightings.picture_limit:
            self.menu.addAction("Show where it was &last seen…", partial(ask_to_keep_pictures, self, history))
        self.menu.addAction("&Delete…", partial(actions.delete, card.name))
        self.menu.addSeparator()
        for version in reversed(card.versions):
            when = time.strftime(" (%d %b, %H:%M)", time.localtime(version.time)) if version.time else ""
            use = partial(actions.use_version, card.name, version.file)
            choice = self.menu.addAction(version.note.replace("&", "&&") + when, use)
            choice.setCheckable(True)
            choice.setChecked(version.file == card.current)

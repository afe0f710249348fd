"""Beside the timeline: where each object was last seen, and what is kept."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame

from app.state.history import History, HistoryFile
from app.widgets.controls import (
    PANEL_WIDTH,
    Panel,
    button,
    check_box,
    clear,
    column,
    confirm,
    frame,
    label,
    row,
    set_quietly,
)
from app.widgets.last_seen import LastSeenView, ask_to_keep_pictures
from teachcam.dataset.class_match import class_key

MAX_LISTED = 20
STOP_PICTURES = "Delete the pictures of where objects were last seen, and keep no more?"
CLEAR = "Delete all events, times and pictures in {} for good? Your clips and snapshots stay."


class HistoryPanel(QFrame):
    def __init__(self, history: History, ask_file: Callable[[], object], go_back: Callable[[], object]) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.setFixedWidth(PANEL_WIDTH)
        self._history, self._file = history, history.file
        self.last_seen: dict[str, LastSeenView] = {}
        self._list, self._remark = column(spacing=4), label(role="muted")
        self.pictures = check_box("Keep pictures that show where", False, self._keep_pictures)
        self.usage = label(role="muted")
        self.keep = check_box("Keep a history", history.output is not None, history.keep)
        self.open = button("Open a file…", ask_file, tip="One that teachcam watch --history wrote")
        self.clear = button("Clear…", self._clear, tip="Delete all events, times and pictures")
        self.back = button("Back to this window's history", go_back)
        self._path = label(role="muted")
        choices = row(self.pictures, None), self.usage, row(self.keep, None), self._path, self.back
        sightings = Panel().fill(label("Last seen", "heading"), self._list, self._remark, None)
        self.setLayout(
            column(sightings, frame("bar", column(*choices, row(self.open, self.clear), margin=14)), spacing=0)
        )

    def show_file(self, file: HistoryFile, only: str | None) -> None:
        """`only` is the one object to list."""
        sightings, is_own = file.sightings, file is self._history.file
        wanted = [seen for key, seen in sightings.by_class.items() if only is None or key == class_key(only)]
        latest = sorted(wanted, key=lambda seen: seen.time)[-MAX_LISTED:]
        names = sorted((seen.label for seen in latest), key=class_key)
        if file is not self._file or names != list(self.last_seen):
            self._file, self.last_seen = file, {name: LastSeenView(file, name, asks=False) for name in names}
            clear(self._list)
            for name, view in self.last_seen.items():
                self._list.addWidget(label(name))
                self._list.addWidget(view)
        more = "Choose an object above to see one of the others." if len(wanted) > len(names) else ""
        self._remark.setText(more if names else "Nothing has been seen yet.")
        set_quietly(self.pictures, bool(sightings.picture_limit))
        used = f"Pictures take {sightings.picture_bytes / 1e6:.2f} of at most {sightings.picture_limit / 1e6:g} MB."
        self.usage.setText(used if sightings.picture_limit else "No pictures are kept.")
        self._path.setText(f"This is {file.path.name}.")
        self.keep.setVisible(is_own)
        for each in (self._path, self.back):
            each.setVisible(not is_own)

    def _keep_pictures(self, is_wanted: bool) -> None:
        if is_wanted:
            set_quietly(self.pictures, ask_to_keep_pictures(self, self._file))
        elif confirm(self, "Delete the pictures", STOP_PICTURES):
            self._file.keep_pictures(False)
        else:
            set_quietly(self.pictures, True)

    def _clear(self) -> None:
        if confirm(
            self,
            "Clear the history",
            CLEAR.format("the history" if self._file is self._history.file else self._file.path),
        ):
            self._file.clear()

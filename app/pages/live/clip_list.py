"""The saved clips, as thumbnails."""

from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QDialog, QListWidget, QListWidgetItem, QWidget

from app.widgets.controls import button, column, label, open_in_desktop, row
from teachcam.live.outputs.snapshots import clips_folder, list_clips


class ClipList(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Clips")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(760, 480)
        self.clips = QListWidget()
        self.clips.setViewMode(QListWidget.ViewMode.IconMode)
        self.clips.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.clips.setMovement(QListWidget.Movement.Static)
        self.clips.setIconSize(QSize(224, 126))
        self.clips.setSpacing(6)
        for path in list_clips(clips_folder()):
            item = QListWidgetItem(QIcon(str(path.with_suffix(".jpg"))), path.stem, self.clips)
            item.setData(Qt.ItemDataRole.UserRole, str(path))
        self.clips.itemActivated.connect(lambda item: open_in_desktop(Path(item.data(Qt.ItemDataRole.UserRole))))
        hint = "Double-click a clip to play it." if self.clips.count() else "No clips have been saved yet."
        folder = button("Show folder", lambda: open_in_desktop(clips_folder()))
        self.setLayout(column(self.clips, row(label(hint, "muted", wrap=False), None, folder), margin=12))

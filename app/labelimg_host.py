"""Runs LabelImg 1.8.6 on today's Python: `python -m app.labelimg_host PICTURES LABELS [CLASS...]`.

It must import neither PySide6 nor OpenCV, whose Qt cannot share a process with PyQt5.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

from PyQt5.QtGui import QPainter
from PyQt5.QtWidgets import QApplication, QScrollBar, QSpinBox

# LabelImg passes floats to these, which Python has refused since 3.10.
_TAKE_INTEGERS = (
    (QPainter, "drawLine"),
    (QPainter, "drawRect"),
    (QPainter, "drawText"),
    (QScrollBar, "setValue"),
    (QSpinBox, "setValue"),
)


def _truncate_floats(owner: type, name: str) -> None:
    original = getattr(owner, name)

    def truncating(self: object, *arguments: object) -> object:
        return original(self, *(int(value) if isinstance(value, float) else value for value in arguments))

    setattr(owner, name, truncating)


def open_window(pictures: str, labels: str, classes: list[str]) -> tuple[QApplication, Any]:
    for owner, name in _TAKE_INTEGERS:
        _truncate_floats(owner, name)
    from labelImg import labelImg

    def pictures_here(window: object, folder: str) -> list[str]:
        """Without its subfolders, whose pictures would share label files with these."""
        return [path for path in scan_everything(window, folder) if Path(path).parent == Path(folder)]

    scan_everything, labelImg.MainWindow.scan_all_images = labelImg.MainWindow.scan_all_images, pictures_here
    with tempfile.TemporaryDirectory() as scratch:
        class_file = Path(scratch, "classes.txt")
        class_file.write_text("".join(f"{name}\n" for name in classes), encoding="utf-8")
        application, window = labelImg.get_main_app(["labelImg", pictures, str(class_file), labels])
    # It remembers the last session's folder and format, and would prefer them to what it was given.
    if window.dir_name != pictures:
        window.import_dir_images(pictures)
    window.set_format(labelImg.FORMAT_PASCALVOC)
    return application, window


if __name__ == "__main__":
    running, _window = open_window(sys.argv[1], sys.argv[2], sys.argv[3:])
    sys.exit(running.exec_())

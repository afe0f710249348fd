"""The menu bar."""

from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu, QMessageBox

from app.shell.theme import THEMES
from app.widgets.controls import action

if TYPE_CHECKING:
    from app.shell.window import Window

ABOUT = "Live detection, and teaching it new objects, on your own machine.\nFree software under the AGPL-3.0."


class Menus:
    def __init__(self, window: "Window") -> None:
        bar, panel, project = window.menuBar(), window.live_page.panel, window.project
        file = bar.addMenu("&File")
        file.addAction(action(window, "Open a &video or picture…", "Ctrl+O", panel.source_picker.ask_file))
        file.addAction(action(window, "Open a &folder of pictures…", "Ctrl+Shift+O", panel.source_picker.ask_folder))
        file.addAction(action(window, "Open a &stream…", "Ctrl+U", panel.source_picker.ask_stream))
        file.addAction(action(window, "Open a &model…", "Ctrl+Shift+M", panel.ask_model))
        file.addSeparator()
        file.addAction(action(window, "&New dataset…", "Ctrl+N", project.ask_new))
        file.addAction(action(window, "Open a &dataset…", "Ctrl+D", project.ask_open))
        file.addAction(action(window, "Open the dataset in &LabelImg", "", window.open_labelimg))
        file.addSeparator()
        file.addAction(action(window, "&Quit", "Ctrl+Q", window.close))

        self._of_page: dict[str, QMenu] = {"live": bar.addMenu("&Live"), "label": bar.addMenu("La&bel")}

        view = bar.addMenu("&View")
        for number, (name, tab) in enumerate(window.tabs.items(), 1):
            view.addAction(action(window, tab.text(), f"Ctrl+{number}", partial(window.show_page, name)))
        view.addSeparator()
        themes = QActionGroup(window)
        for name in THEMES:
            choice = themes.addAction(action(window, f"{name.title()} theme", "", partial(window.set_theme, name)))
            choice.setCheckable(True)
            choice.setChecked(name == window.live.settings.theme)
            view.addAction(choice)
        view.addSeparator()
        view.addAction(action(window, "&Full screen", "F11", window.toggle_full_screen))

        about = action(
            window,
            "&About teachcam",
            "",
            lambda: QMessageBox.about(window, "teachcam", f"teachcam {version('teachcam')}\n{ABOUT}"),
        )
        bar.addMenu("&Help").addAction(about)

    def offer(self, page: str, commands: list[QAction]) -> None:
        """Only the page on show has its commands in a menu, as pages use the same keys."""
        for name, menu in self._of_page.items():
            for command in menu.actions():
                menu.removeAction(command)
            menu.addActions(commands if name == page else [])
            menu.setEnabled(name == page and bool(commands))

"""The menu bar."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMainWindow, QMenu, QMessageBox

from app.pages.live.page import LivePage
from app.shell.crashes import show_logs
from app.state.app_state import AppState
from app.widgets.controls import action
from app.widgets.theme import THEMES

ABOUT = "Live detection, and teaching it new objects, on your own machine.\nFree software under the AGPL-3.0."


@dataclass(frozen=True)
class WindowCommands:
    show_page: dict[str, Callable[[], None]]  # by the page's name
    set_theme: Callable[[str], None]
    toggle_full_screen: Callable[[], None]
    open_labelimg: Callable[[], None]
    open_manual: Callable[[], None]


class Menus:
    def __init__(self, window: QMainWindow, state: AppState, live: LivePage, commands: WindowCommands) -> None:
        bar, item = window.menuBar(), partial(action, window)
        file = bar.addMenu("&File")
        file.addAction(item("Open a &video or picture…", "Ctrl+O", live.source_picker.ask_file))
        file.addAction(item("Open a &folder of pictures…", "Ctrl+Shift+O", live.source_picker.ask_folder))
        file.addAction(item("Open a &stream…", "Ctrl+U", live.source_picker.ask_stream))
        file.addAction(item("Open a &model…", "Ctrl+Shift+M", live.panel.models.picker.ask_file))
        file.addAction(item("&Add a file to my objects…", "", live.panel.objects.commands.ask_file))
        file.addSeparator()
        file.addAction(item("&New dataset…", "Ctrl+N", state.dataset.ask_new))
        file.addAction(item("Open a &dataset…", "Ctrl+D", state.dataset.ask_open))
        file.addAction(item("Open the dataset in &LabelImg", "", commands.open_labelimg))
        file.addSeparator()
        file.addAction(item("&Quit", "Ctrl+Q", window.close))

        self._of_page: dict[str, QMenu] = {"live": bar.addMenu("&Live"), "label": bar.addMenu("La&bel")}

        view = bar.addMenu("&View")
        for number, (name, show) in enumerate(commands.show_page.items(), 1):
            view.addAction(item(name.title(), f"Ctrl+{number}", show))
        view.addSeparator()
        themes = QActionGroup(window)
        for name in THEMES:
            choice = themes.addAction(item(f"{name.title()} theme", "", partial(commands.set_theme, name)))
            choice.setCheckable(True)
            choice.setChecked(name == state.settings.theme)
            view.addAction(choice)
        view.addSeparator()
        view.addAction(item("&Full screen", "F11 Ctrl+Meta+F", commands.toggle_full_screen))

        about = f"teachcam {version('teachcam')}\n{ABOUT}"
        help_menu = bar.addMenu("&Help")
        help_menu.addAction(item("&Manual", "F1 Ctrl+?", commands.open_manual))
        help_menu.addAction(item("Show the &logs of failures", "", partial(show_logs, state.messages)))
        help_menu.addAction(item("&About teachcam", "", lambda: QMessageBox.about(window, "teachcam", about)))

    def offer(self, page: str, commands: list[QAction]) -> None:
        """Only the page on show has its commands in a menu, as pages use the same keys."""
        for name, menu in self._of_page.items():
            for command in menu.actions():
                menu.removeAction(command)
            menu.addActions(commands if name == page else [])
            menu.setEnabled(name == page and bool(commands))

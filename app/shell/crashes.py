"""Qt's part in telling the user of a crash."""

import sys

from PySide6.QtCore import QMessageLogContext, QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from app.state.messages import Messages
from app.widgets.controls import open_in_desktop
from teachcam.system.crash_log import CrashLog, advice_on, log_folder, take_crashes


def start_qt(log: CrashLog) -> QApplication:
    """Qt aborts if its plug-in for the display does not load, so the user must be told from inside that call."""

    def note(kind: QtMsgType, _: QMessageLogContext, text: str) -> None:
        said.append(text)
        print(text, file=sys.stderr)
        if kind == QtMsgType.QtFatalMsg:
            log.write("\n".join(said))
            log.expect_end()
            log.on_failure(f"teachcam had to stop: Qt could not open a window.\n\n{log.advice}")

    said: list[str] = []
    if isinstance(application := QApplication.instance(), QApplication):
        return application
    qInstallMessageHandler(note)
    application = QApplication(["teachcam"])
    qInstallMessageHandler(None)
    application.commitDataRequest.connect(lambda _: log.expect_end())  # a logout may end it before it has closed
    return application


def hand_over_to_window(log: CrashLog, messages: Messages) -> list[str]:
    """From now on it shows this run's errors. Returns what to say of the last run."""
    log.on_failure = messages.problem
    log.window_opened()
    return [f"teachcam did not close properly last time. {advice_on(it)}" for it in take_crashes(at_start=False)[-1:]]


def show_logs(messages: Messages) -> None:
    """Their folder is a hidden one on every system."""
    messages.notice(f"The logs are in {log_folder()}")
    open_in_desktop(log_folder())

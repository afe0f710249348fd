"""A message box of the system's own, for when Qt may be what has failed."""

import ctypes
import shutil
import subprocess
import sys
from contextlib import suppress

from teachcam.errors import UserError
from teachcam.system.notifications import notify

_WINDOWS_ERROR_IN_FRONT = 0x10 | 0x10000
_APPLE_SCRIPT = "on run given\ndisplay alert (item 1 of given) message (item 2 of given)\nend run"
_PROGRAMS = (  # the text follows, as data
    ("osascript", "-e", _APPLE_SCRIPT, "teachcam"),
    ("zenity", "--error", "--no-markup", "--title=teachcam", "--text"),
    ("kdialog", "--title", "teachcam", "--error"),
    ("xmessage", "-center", "-title", "teachcam", "-xrm", "*message.wrap: word", "-geometry", "640x160"),
)


def alert(text: str) -> None:
    """Returns once it is dismissed. A desktop with no such box gets a notification."""
    if sys.platform == "win32":
        ctypes.windll.user32.MessageBoxW(None, text, "teachcam", _WINDOWS_ERROR_IN_FRONT)
    elif program := next((words for words in _PROGRAMS if shutil.which(words[0])), None):
        subprocess.run([*program, text], check=False)
    else:
        with suppress(UserError):
            notify("teachcam", text)

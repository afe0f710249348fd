"""Commands that are printed for the user to paste."""

import re
import shlex
import sys
from contextlib import suppress
from pathlib import Path

import psutil

_PLAIN_ON_WINDOWS = re.compile(r"[\w.:/\\+-]+")
_WINDOWS_SHELLS = {"cmd.exe": "cmd", "powershell.exe": "powershell", "pwsh.exe": "powershell", "bash.exe": "posix"}


def shell_line(*words: str | Path) -> str:
    """Quoted for the shell that started this program. Most lines come out alike for cmd and PowerShell."""
    texts, shell = [str(word) for word in words], users_shell()
    if shell == "posix":
        return shlex.join(texts)
    escape = _escape_for_cmd if shell == "cmd" else _escape_for_powershell
    line = " ".join(text if _PLAIN_ON_WINDOWS.fullmatch(text) else f'"{escape(text)}"' for text in texts)
    # PowerShell takes a quoted first word for a string, and would only print it.
    return f"& {line}" if shell == "powershell" and line.startswith('"') else line


def users_shell() -> str:
    if sys.platform != "win32":
        return "posix"
    with suppress(psutil.Error, OSError):
        for parent in psutil.Process().parents():
            if shell := _WINDOWS_SHELLS.get(parent.name().lower()):
                return shell
    return "powershell"  # what Windows Terminal opens


def _escape_for_cmd(text: str) -> str:
    """cmd expands %NAME% even in quotes, so each % goes outside them. Backslashes before a quote count half."""
    return re.sub(r'(\\+)(?=["%]|$)', r"\1\1", text).replace('"', '""').replace("%", '"^%"')


def _escape_for_powershell(text: str) -> str:
    return re.sub('([`$"“”„])', r"`\1", text)

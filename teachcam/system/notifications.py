"""Desktop notifications, which need no window. Their text is always handed over as data, and never put in a script."""

import html
import os
import sys
from pathlib import Path

from teachcam.errors import UserError
from teachcam.system.desktop_program import PATIENCE_SECONDS, run_desktop_program

# Windows shows toasts only for a program in the Start menu, so this goes under PowerShell's name.
_TOAST = """
$ErrorActionPreference = 'Stop'
$toasts = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]
$content = $toasts::GetTemplateContent([Windows.UI.Notifications.ToastTemplateType]::ToastText02)
$texts = $content.GetElementsByTagName('text')
$null = $texts.Item(0).AppendChild($content.CreateTextNode($env:TEACHCAM_TITLE))
$null = $texts.Item(1).AppendChild($content.CreateTextNode($env:TEACHCAM_TEXT))
$sender = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\\WindowsPowerShell\\v1.0\\powershell.exe'
$toasts::CreateToastNotifier($sender).Show([Windows.UI.Notifications.ToastNotification]::new($content))
"""
_APPLE_SCRIPT = """on run given
display notification (item 3 of given) with title (item 1 of given) subtitle (item 2 of given)
end run"""


def notify(title: str, text: str) -> None:
    {"win32": _on_windows, "darwin": _on_mac}.get(sys.platform, _over_dbus)(title, text)


def _on_windows(title: str, text: str) -> None:
    powershell = Path(os.environ["SYSTEMROOT"], "System32", "WindowsPowerShell", "v1.0", "powershell.exe")
    script = "; ".join(_TOAST.strip().splitlines())
    options = "-NoProfile", "-NonInteractive", "-Command"
    run_desktop_program(powershell, *options, script, TEACHCAM_TITLE=title, TEACHCAM_TEXT=text)


def _on_mac(title: str, text: str) -> None:
    # The first plain word ends osascript's options, so a text may start with a dash.
    run_desktop_program("/usr/bin/osascript", "-e", _APPLE_SCRIPT, "teachcam", title, text)


def _over_dbus(title: str, text: str) -> None:
    from jeepney import DBusAddress, DBusErrorResponse, new_method_call
    from jeepney.io.blocking import open_dbus_connection
    from jeepney.wrappers import unwrap_msg

    name = "org.freedesktop.Notifications"
    service = DBusAddress("/org/freedesktop/Notifications", name, name)
    try:
        with open_dbus_connection() as bus:

            def call(*method: object) -> tuple:
                return unwrap_msg(bus.send_and_get_reply(new_method_call(service, *method), timeout=PATIENCE_SECONDS))

            body = html.escape(text, quote=False) if "body-markup" in call("GetCapabilities")[0] else text
            call("Notify", "susssasa{sv}i", ("teachcam", 0, "", title, body, [], {}, -1))
    except (KeyError, OSError, RuntimeError, ValueError, DBusErrorResponse):  # the first is for no session bus at all
        raise UserError("No desktop that shows notifications answers.") from None

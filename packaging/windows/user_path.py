"""`add FOLDER` or `remove FOLDER`, on the user's PATH. NSIS cannot do it, as it cuts a string at 1,024 characters."""

import sys
import winreg

action, folder = sys.argv[1:]
with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
    try:
        path, kind = winreg.QueryValueEx(key, "Path")
    except FileNotFoundError:
        path, kind = "", winreg.REG_EXPAND_SZ
    others = [entry for entry in path.split(";") if entry and entry.lower() != folder.lower()]
    winreg.SetValueEx(key, "Path", 0, kind, ";".join([*others, folder] if action == "add" else others))

"""Whether an optional part is installed, and how to add it to this very installation."""

import json
import platform
import re
import shutil
import sys
import sysconfig
from importlib.metadata import Distribution, distribution
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from teachcam.errors import UserError
from teachcam.system.added_packages import use_added_packages
from teachcam.system.quoting import shell_line

TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"


class NoTrainerError(UserError):
    """The window offers to install it, in place of showing this."""

    def __init__(self, message: str, purpose: str) -> None:
        super().__init__(message)
        self.purpose = purpose


def require_extra(extra: str, module: str, purpose: str) -> None:
    use_added_packages()
    if find_spec(module) is None:
        message = f'{purpose} needs the "{extra}" extra. {install_advice(extra)}'
        raise NoTrainerError(message, purpose) if extra == "train" else UserError(message)


def has_trainer() -> bool:
    use_added_packages()
    return find_spec("ultralytics") is not None


def install_advice(extra: str) -> str:
    """A sentence and the commands to paste, one a line; or else why this machine cannot have the extra."""
    installed = distribution("teachcam")
    requirements = requirements_of(extra)
    lacks_torch = any(re.match(r"torch\b", name) for name in requirements) and not find_spec("torch")
    if lacks_torch and (reason := why_no_torch()):
        return f"{reason} A model that was trained on another computer runs here."
    commands = [_as_installed(installed, extra) or requirements]
    if lacks_torch and sys.platform == "linux" and not shutil.which("nvidia-smi"):
        commands.insert(0, ["torch", "torchvision", "--index-url", TORCH_CPU_INDEX])  # or gigabytes of CUDA come too
    return "\n    ".join(["To install it, run:", *(shell_line(*_installer(installed), *words) for words in commands)])


def why_no_torch() -> str:
    """By the Python's own build, as either system can emulate the other processor."""
    if sys.platform == "darwin" and platform.machine() == "x86_64":
        return "PyTorch has no build for Intel Macs. If this Mac has Apple silicon, use a Python made for that."
    if sysconfig.get_platform() == "win-arm64":
        return "PyPI has no PyTorch for Windows on Arm. The x64 build of Python may run it, more slowly."
    return ""


def _installer(installed: Distribution) -> list[str]:
    if (installed.read_text("INSTALLER") or "").strip() == "uv":  # its environments have no pip
        return ["uv", "pip", "install", "--python", sys.executable]
    return [sys.executable.replace("pythonw.exe", "python.exe"), "-m", "pip", "install"]  # the first prints nothing


def requirements_of(extra: str) -> list[str]:
    lines = (line.partition(";") for line in distribution("teachcam").requires or [])
    return [name.strip() for name, _, marker in lines if re.search(f"extra == .{re.escape(extra)}.$", marker)]


def _as_installed(installed: Distribution, extra: str) -> list[str]:
    """Nothing if the origin is unknown or gone. The bare name will not do: on an index it may be a stranger's."""
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    url = origin.get("url", "")
    if checkout := origin.get("vcs_info"):
        return [f"teachcam[{extra}] @ {checkout['vcs']}+{url}@{checkout['commit_id']}"]
    if not url.startswith("file:"):
        return [f"teachcam[{extra}] @ {url}"] if url else []
    parts = urlsplit(url)
    path = Path(url2pathname(f"//{parts.netloc}{parts.path}" if parts.netloc else parts.path))
    options = ["-e"] if origin.get("dir_info", {}).get("editable") else []
    return [*options, f"{path}[{extra}]"] if path.exists() else []

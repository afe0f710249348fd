"""Running an accelerator's trial in a child process, where a crash ends nothing else, and remembering the verdict."""

import hashlib
import platform
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import onnxruntime

from teachcam.runs.events import Failed, Message, from_line
from teachcam.system.cache import cache_folder, digest_of, keep_newest
from teachcam.system.files import write_atomically
from teachcam.system.processes import module_command

WON, LOST, CRASHED, HUNG = VERDICTS = "won", "lost", "crashed", "hung"
PATIENCE = 30  # seconds; a GPU's libraries can take ten to load
VERDICT_SECONDS = 30 * 24 * 3600  # drivers change unseen
MAX_VERDICTS = 100


def passes(provider: str, model: Path) -> bool:
    """Raises RuntimeError if the provider failed. A child is started only for a case that has no verdict yet."""
    case = provider, digest_of(model), onnxruntime.__version__, platform.platform(), platform.node()
    name = hashlib.sha256(ascii(case).encode()).hexdigest()[:32]
    if not (verdict := _recall(name)):
        _remember(name, verdict := run_trial(provider, model))
    if verdict in (CRASHED, HUNG):
        raise RuntimeError(f"its trial {verdict}")
    return verdict == WON


def run_trial(provider: str, model: Path) -> str:
    """An error that the provider explains is no verdict, as the user may mend its cause at once."""
    command = module_command("teachcam.inference.trial_process", provider, model.absolute())
    try:
        child = subprocess.run(command, input=b"", capture_output=True, timeout=PATIENCE, check=False)
    except subprocess.TimeoutExpired:
        return HUNG
    events = [from_line(line) for line in child.stdout.decode(errors="replace").splitlines()]
    if causes := [event.text for event in events if isinstance(event, Failed)]:
        raise RuntimeError(causes[0])
    if child.returncode:
        return CRASHED
    return WON if Message(WON) in events else LOST


def _recall(name: str) -> str:
    with suppress(OSError, ValueError):
        path = cache_folder() / "accelerators" / name
        if abs(time.time() - path.stat().st_mtime) < VERDICT_SECONDS and (verdict := path.read_text()) in VERDICTS:
            return verdict
    return ""


def _remember(name: str, verdict: str) -> None:
    with suppress(OSError):  # another trial next time is no reason to fail
        (folder := cache_folder() / "accelerators").mkdir(exist_ok=True)
        write_atomically(folder / name, verdict)
        keep_newest(folder.glob("[!.]*"), MAX_VERDICTS, in_use=folder / name)

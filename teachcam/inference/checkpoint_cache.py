"""Opening a `.pt` file without importing torch: a child process exports it once, into the user's cache."""

import hashlib
import subprocess
from pathlib import Path

import platformdirs

from teachcam.errors import UserError, require_extra
from teachcam.runs.events import Failed, from_line, unexplained_end
from teachcam.system.processes import module_command


def exported(checkpoint: Path) -> Path:
    require_extra("train", "ultralytics", f"{checkpoint}: opening a .pt file")
    with checkpoint.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    target = platformdirs.user_cache_path("teachcam", appauthor=False, ensure_exists=True) / f"{digest}.onnx"
    if not target.exists():
        command = module_command("train.reexport", checkpoint.absolute(), target)
        child = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
        if child.returncode:
            causes = (event.text for event in map(from_line, child.stdout.splitlines()) if isinstance(event, Failed))
            raise UserError(next(causes, f"{checkpoint}: it was not exported. {unexplained_end(child.returncode)}"))
    return target

"""Opening a `.pt` file without importing torch: a child process exports it once, into the user's cache."""

import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from teachcam.errors import UserError
from teachcam.runs.child import Child, CrashError
from teachcam.system.cache import cache_folder, digest_of, keep_newest
from teachcam.system.extras import require_extra
from teachcam.system.files import move, scratch_folder
from teachcam.system.quoting import shell_line

MAX_EXPORTS = 10
MAX_PICKLE_BYTES = 10_000_000  # the model's class is named near the start
_ANY_EXPORT = "[0-9a-f]" * 64 + "*.onnx"


def exported(checkpoint: Path) -> Path:
    """An export is named by the checkpoint's digest and its own, so a damaged one is seen and made again."""
    refuse_yolov5(checkpoint)  # first, as installing the trainer would not help
    require_extra("train", "ultralytics", f"{checkpoint}: opening a .pt file")
    folder, digest = cache_folder(), digest_of(checkpoint)

    def place_of(export: Path) -> Path:
        return folder / f"{digest}-{digest_of(export)[:16]}.onnx"

    target = next((path for path in folder.glob(f"{digest}-*.onnx") if path == place_of(path)), None)
    if not target:
        with scratch_folder(folder) as scratch:
            _export(checkpoint, fresh := scratch / "model.onnx")
            move(fresh, target := place_of(fresh))
    with suppress(OSError):  # the cache may be read-only
        target.touch()
    keep_newest(folder.glob(_ANY_EXPORT), MAX_EXPORTS, in_use=target)
    return target


def refuse_yolov5(checkpoint: Path) -> None:
    """Such a file needs the code of its repository. It is known by the module that it names, with nothing unpickled."""
    if b"cmodels.yolo\n" in _pickle_of(checkpoint):
        command = shell_line("python", "export.py", "--weights", checkpoint.absolute(), "--include", "onnx")
        raise UserError(
            f"{checkpoint}: a YOLOv5 checkpoint, which only the YOLOv5 repository (or the fork that trained it) can "
            f"open. teachcam runs it once it has been exported to ONNX. In that repository, run:\n    {command}"
        )


def _pickle_of(checkpoint: Path) -> bytes:
    with suppress(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError), zipfile.ZipFile(checkpoint) as archive:
        for name in archive.namelist():
            if name.endswith("/data.pkl"):
                with archive.open(name) as member:
                    return member.read(MAX_PICKLE_BYTES)
    with checkpoint.open("rb") as file:  # before torch 1.6, a checkpoint was no archive
        return file.read(MAX_PICKLE_BYTES)


def _export(checkpoint: Path, target: Path) -> None:
    try:
        list(Child("train.reexport", checkpoint.absolute(), target).events())
    except CrashError as error:
        raise UserError(f"{checkpoint}: it was not exported. {error}") from None

"""Installing the "train" extra, with PyTorch's CPU build, into a folder of the user's own.

pip chooses the wheels and unpacks them. They are downloaded in between, in a way that can be taken up again.
"""

import http.client
import json
import re
import shutil
import sys
import urllib.request
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from filelock import FileLock, Timeout
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from teachcam.downloads.pip_process import Pip
from teachcam.downloads.transfer import MEGABYTE, PATIENCE, PinnedFile, download_pinned
from teachcam.errors import UserError
from teachcam.system.added_packages import packages_folder, trainer_home, use_added_packages
from teachcam.system.extras import TORCH_CPU_INDEX, requirements_of, why_no_torch
from teachcam.system.files import move, scratch_folder
from teachcam.system.tls import tls_context

DOWNLOAD_MB, DISK_MB = 320, 1500
SIZE = f"a download of about {DOWNLOAD_MB} MB, which takes {DISK_MB / 1000:g} GB of disk"
_CUDA = re.compile(r"nvidia-cu(blas|dnn)|cuda-toolkit")
_TRIAL = "import sys; sys.path.insert(0, sys.argv[1]); import torch, torchvision"

Report = Callable[[str, float | None], object]  # the step and how much of it is done, if that is known


@dataclass(frozen=True)
class _Wheel:
    project: str
    url: str
    sha256: str  # empty if the index gives none

    @property
    def file_name(self) -> str:
        return Path(unquote(urlsplit(self.url).path)).name

    @property
    def is_local(self) -> bool:
        return self.url.startswith("file:")


def install_trainer(report: Report) -> None:
    """`report` is called often, and may raise to cancel. Another call goes on with what this one has downloaded."""
    if reason := why_no_torch():
        raise UserError(reason)
    home = trainer_home()
    home.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(home.with_suffix(".lock"), timeout=0):
            if not packages_folder().is_dir():
                _install(home, report)
    except Timeout:
        raise UserError("Another teachcam window is installing it.") from None
    use_added_packages()


def _install(home: Path, report: Report) -> None:
    kept = home / "downloads"
    kept.mkdir(exist_ok=True)
    with scratch_folder(home) as scratch:
        downloaded = sum(file.stat().st_size for file in kept.iterdir())
        if (lacking := DOWNLOAD_MB + DISK_MB - (shutil.disk_usage(home).free + downloaded) // MEGABYTE) > 0:
            raise UserError(f"{home}: the disk needs {lacking} MB more of free space.")
        pip, tick = Pip(scratch), partial(report, "Finding the packages", None)
        settings = pip.settings(tick)
        pip.borrow_newer(tick)
        wheels = _plan(pip, settings, scratch, tick)
        _download([wheel for wheel in wheels if not wheel.is_local], kept, pip, settings, report)
        files = [wheel.url if wheel.is_local else kept / wheel.file_name for wheel in wheels]
        tick, unpacked = partial(report, "Unpacking", None), scratch / "all"
        pip("install", "--no-deps", "--no-index", "--target", unpacked, *files, tick=tick)
        pip.python("-c", _TRIAL, unpacked, tick=partial(report, "Trying it", None))
        move(unpacked, packages_folder())
    for folder in home.iterdir():  # the wheels, and the packages of an earlier teachcam
        if folder != packages_folder():
            shutil.rmtree(folder, ignore_errors=True)


def _plan(pip: Pip, settings: dict[str, str], scratch: Path, tick: Callable[[], object]) -> list[_Wheel]:
    """What this installation lacks, with all that the app itself uses held at its version."""
    constraints, plan = scratch / "constraints.txt", scratch / "plan.json"
    constraints.write_text("".join(f"{name}==={version}\n" for name, version in _apps_own().items()))
    options: list[object] = ["--dry-run", "--only-binary=:all:", "--constraint", constraints, "--report", plan]
    if sys.platform == "linux" and not settings.keys() & {"index-url", "no-index"}:  # elsewhere PyPI's is for the CPU
        options += ["--extra-index-url", TORCH_CPU_INDEX]
    pip("install", *options, *requirements_of("train"), tick=tick)
    wheels = [_wheel(item) for item in json.loads(plan.read_bytes())["install"]]
    if any(_CUDA.match(wheel.project) for wheel in wheels):
        raise UserError(
            "The package index offers only PyTorch's CUDA build, which has several GB. "
            f"Add {TORCH_CPU_INDEX}, or a mirror of it, to pip's extra-index-url."
        )
    return wheels


def _wheel(item: dict[str, Any]) -> _Wheel:
    download = item["download_info"]
    digest = download["archive_info"].get("hashes", {}).get("sha256", "")
    return _Wheel(canonicalize_name(item["metadata"]["name"]), download["url"], digest)


def _apps_own() -> dict[str, str]:
    """The versions of what teachcam needs, and of what that needs."""
    versions: dict[str, str] = {}
    waiting = ["teachcam"]
    while waiting:
        if (name := canonicalize_name(waiting.pop())) not in versions:
            try:
                installed = distribution(name)
            except PackageNotFoundError:
                continue
            versions[name] = installed.version
            needs = map(Requirement, installed.requires or [])
            waiting += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
    return versions


def _download(wheels: list[_Wheel], folder: Path, pip: Pip, settings: dict[str, str], report: Report) -> None:
    """Where only pip can get through, with its proxy, login or certificate, it keeps whole files alone."""
    wanted = [wheel for wheel in wheels if not (folder / wheel.file_name).exists()]
    sizes = None if "proxy" in settings else _sizes(wanted, report)
    if sizes is None:
        for done, wheel in enumerate(wanted):
            tick = partial(report, f"Downloading {wheel.project}", done / len(wanted))
            with scratch_folder(folder) as scratch:
                url = f"{wheel.url}#sha256={wheel.sha256}" if wheel.sha256 else wheel.url
                pip("download", "--no-deps", "--dest", scratch, url, tick=tick)
                move(next(scratch.iterdir()), folder / wheel.file_name)
        return
    parts = [folder / f"{wheel.file_name}.part" for wheel in wanted]
    total = sum(sizes)

    def progress(megabytes: Iterable[Any], *_: object) -> Iterator[Any]:
        for each in megabytes:
            done = sum(path.stat().st_size for path in (*parts, *whole) if path.exists())
            report(f"Downloading, {done // MEGABYTE} of {total // MEGABYTE} MB", done / total)
            yield each

    whole = [folder / wheel.file_name for wheel in wanted]
    for wheel, size, part, path in zip(wanted, sizes, parts, whole, strict=True):
        download_pinned(PinnedFile(wheel.url, size, "sha256", wheel.sha256), part, progress, "")
        move(part, path)


def _sizes(wheels: list[_Wheel], report: Report) -> list[int] | None:
    """None unless all can be had without pip, and checked."""
    sizes = []
    for wheel in wheels:
        report("Finding the packages", None)
        try:
            request = urllib.request.Request(wheel.url, method="HEAD")
            with urllib.request.urlopen(request, timeout=PATIENCE, context=tls_context()) as response:
                sizes.append(int(response.headers.get("Content-Length", 0)))
        except (OSError, ValueError, http.client.HTTPException):
            return None
    return sizes if all(sizes) and all(wheel.sha256 for wheel in wheels) else None

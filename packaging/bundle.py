"""What every installer holds: conda-forge's Python with the project's wheel in it, and the licences of it all."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

HERE = Path(__file__).resolve().parent
PYTHON = "3.11"

_UNUSED_IN_PYTHON = """
    include libs man share ssl etc compiler_compat x86_64-conda* Scripts Tools *.pdb
    lib/*.a lib/pkgconfig lib/cmake lib/terminfo lib/libpython* DLLs/tcl*.dll DLLs/tk*.dll
    lib/python3.1 lib/sqlite* lib/tcl* lib/tk* lib/itcl* lib/tdbc* lib/thread* lib/libtcl* lib/libtk*
"""
_UNUSED_IN_STANDARD_LIBRARY = "config-* ensurepip idlelib test tkinter turtledemo"
# ONNX Runtime comes twice, and Python does not use the library that is for C.
_UNUSED_IN_PACKAGES = """
    bin share **/*.pyi numpy/**/tests matplotlib/tests mpl_toolkits/*/tests onnx/backend/test/data
    onnxruntime/capi/libonnxruntime.so*
"""
# The app uses Qt's widgets and SVG. What is left of Qt loads none of these.
_UNUSED_IN_QT = """
    **/*Qml* **/*qml* **/*Quick* **/*Labs* **/*Designer* **/*designer* **/*Lottie* **/*UiTools* **/*Help* **/*Sql*
    **/*Test* **/*Compositor* **/*virtualkeyboard* **/*qpdf* **/*-server **/sqldrivers **/vectorimageformats
    **/translations **/metatypes **/libexec resources doc glue include typesystems QtOpenGL*.* opengl32sw.dll
    *.exe *.app assistant linguist lrelease lupdate
"""


@dataclass(frozen=True)
class Target:
    conda_platform: str
    wheel_platform: str
    standard_library: str = f"lib/python{PYTHON}"
    libraries: tuple[str, ...] = ()  # from conda-forge, without what they need in turn


def run(*command: object, **options: object) -> None:
    subprocess.run([str(word) for word in command], check=True, **options)


def remove(folder: Path, patterns: str) -> None:
    for pattern in patterns.split():
        for path in sorted(folder.glob(pattern), reverse=True):
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def make_bundle(folder: Path, target: Target, work: Path, pins: Iterable[str]) -> None:
    """Fills `folder` with python/ and licences/. Nothing in it is run, so one system can build for another."""
    python, licences = folder / "python", folder / "licences"
    shutil.copytree(HERE / "licences", licences)
    _add_python(python, target, work, licences)
    packages = python / target.standard_library / "site-packages"
    _add_project(packages, target, work, pins)
    _copy_licences_of_wheels(packages, licences)
    remove(python, _UNUSED_IN_PYTHON)
    remove(packages.parent, _UNUSED_IN_STANDARD_LIBRARY)
    remove(packages, _UNUSED_IN_PACKAGES)
    remove(packages / "PySide6", _UNUSED_IN_QT)
    remove(python, "**/__pycache__")
    run("chmod", "-R", "go-w", folder)  # micromamba's copies are open to all


def _add_python(python: Path, target: Target, work: Path, licences: Path) -> None:
    # OpenSSL looks for settings under the prefix that is written into it, so that must be one that only root can make.
    options = ["-qy", "--no-rc", "-r", work / "conda", "-p", python, "--platform", target.conda_platform]
    options += ["-c", "conda-forge", "--always-copy", "--no-pyc", "--relocate-prefix", "/opt/teachcam"]
    environment = os.environ | {"CONDA_OVERRIDE_OSX": "14.0"}
    run("micromamba", "create", *options, f"python={PYTHON}", env=environment)
    if target.libraries:
        run("micromamba", "install", *options, "--no-deps", *target.libraries, env=environment)
    for record in python.glob("conda-meta/*.json"):
        package = Path(json.loads(record.read_bytes())["extracted_package_dir"])
        for texts in package.glob("*/licenses"):  # in info, or in share
            if not (package / "site-packages").exists():
                shutil.copytree(texts, licences / record.stem, dirs_exist_ok=True)
    remove(python, f".mambarc conda-meta {target.standard_library}/site-packages")  # pip comes again as a wheel
    if target.standard_library == "Lib":
        remove(python, "lib bin")  # where micromamba has put pip. To Windows, lib and Lib are one folder.
    for library in python.glob("Library/bin/*.dll"):  # where Windows finds it with nothing on the PATH
        library.rename(python / "DLLs" / library.name)
    remove(python, "Library")


def _add_project(packages: Path, target: Target, work: Path, pins: Iterable[str]) -> None:
    run("uv", "build", "-q", "--wheel", "--clear", "-o", work / "wheel", HERE.parent)
    # With uv's metadata, teachcam would advise adding an extra with uv, from a wheel that the user has not got.
    options = ["-q", "--no-installer-metadata", "--only-binary", ":all:", "--link-mode", "copy", "--target", packages]
    options += ["--python-platform", target.wheel_platform, "--python-version", PYTHON]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}
    run("uv", "pip", "install", *options, *(work / "wheel").glob("*.whl"), *pins, env=environment)


def _copy_licences_of_wheels(packages: Path, licences: Path) -> None:
    for package in distributions(path=[str(packages)]):
        folder = licences / f"{package.name}-{package.version}"
        folder.mkdir()
        (folder / "METADATA.txt").write_text(package.read_text("METADATA") or "", encoding="utf-8")  # it names them
        for file in package.files or []:
            is_text = re.search("licen[cs]e|copying|notice", str(file), re.IGNORECASE) and "py" not in file.suffix
            if is_text and file.locate().is_file():
                shutil.copy(file.locate(), folder / "-".join(file.parts[1:] or file.parts))
    (licences / "weights").mkdir()
    for name in ("README.md", "Apache-2.0.txt"):
        shutil.copy(packages / "teachcam" / "weights" / name, licences / "weights")

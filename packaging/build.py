# /// script
# requires-python = ">=3.11"
# dependencies = ["distlib", "pillow"]
# ///
"""Build an installer. It needs uv and micromamba, and makensis for Windows. macOS' is built on a Mac."""

import argparse
import io
import plistlib
import shutil
import sys
import tomllib
import zipfile
from importlib.resources import files
from pathlib import Path

from bundle import HERE, PYTHON, Target, make_bundle, remove, run
from PIL import Image

VERSION = tomllib.loads((HERE.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
LIMIT_MB = 350
ICON = HERE / "icon.png"
# Qt needs these under X11, and some desktops lack them.
XCB = ("xcb-util", "xcb-util-cursor", "xcb-util-image", "xcb-util-keysyms", "xcb-util-renderutil", "xcb-util-wm")
INFO_PLIST = {
    "CFBundleName": "teachcam",
    "CFBundleIdentifier": "org.teachcam.teachcam",
    "CFBundleExecutable": "teachcam",
    "CFBundleIconFile": "teachcam.icns",
    "CFBundlePackageType": "APPL",
    "CFBundleShortVersionString": VERSION,
    "CFBundleVersion": VERSION,
    "LSArchitecturePriority": ["arm64"],  # or macOS would start the script under Rosetta
    "LSMinimumSystemVersion": "14.0",
    "NSHighResolutionCapable": True,
    "NSCameraUsageDescription": "teachcam looks for your objects in the camera's picture, on this Mac.",
    "NSLocalNetworkUsageDescription": "teachcam connects to the network cameras and devices that you name.",
}


def linux(stage: Path, out: Path, pins: list[str]) -> Path:
    folder, archive = stage / f"teachcam-{VERSION}", out / f"teachcam-{VERSION}-linux-x86_64.tar.xz"
    make_bundle(folder, Target("linux-64", "x86_64-manylinux_2_34", libraries=XCB), stage.parent, pins)
    interpreter = (folder / "python" / "bin" / f"python{PYTHON}").rename(stage / "interpreter")
    remove(folder, "python/bin/*")  # its scripts name a prefix that does not exist
    interpreter.rename(folder / "python" / "bin" / "python")
    shutil.copy(HERE / "teachcam.sh", folder / "python" / "bin" / "teachcam")
    (folder / "teachcam").symlink_to("python/bin/teachcam")
    for file in (ICON, *(HERE / "linux").iterdir()):
        shutil.copy(file, folder)
    run("tar", "-cf", archive, "-I", "xz -1 -T0", "--owner=0", "--group=0", "-C", stage, folder.name)
    return archive


def windows(stage: Path, out: Path, pins: list[str]) -> Path:
    installer = out / f"teachcam-{VERSION}-windows-x86_64.exe"
    make_bundle(stage, Target("win-64", "x86_64-pc-windows-msvc", "Lib"), stage.parent, pins)
    # With this file, Python ignores the variables, the registry keys and the packages of any other Python.
    (stage / "python" / f"python{PYTHON.replace('.', '')}._pth").write_text("DLLs\nLib\nLib/site-packages\n")
    shutil.copy(HERE / "windows" / "user_path.py", stage / "python")
    Image.open(ICON).save(stage / "teachcam.ico")
    # A command as pip makes it: distlib's launcher, the interpreter's path and a zipped script.
    with zipfile.ZipFile(script := io.BytesIO(), "w") as zipped:
        zipped.write(HERE.parent / "app" / "__main__.py", "__main__.py")
    launcher = (files("distlib") / "t64.exe").read_bytes() + b"#!<launcher_dir>\\..\\python\\python.exe\r\n"
    (stage / "bin").mkdir()
    (stage / "bin" / "teachcam.exe").write_bytes(launcher + script.getvalue())
    run("makensis", "-V2", f"-DVERSION={VERSION}", f"-DSTAGE={stage}", f"-DOUT={installer}", HERE / "windows/setup.nsi")
    return installer


def macos(stage: Path, out: Path, pins: list[str]) -> Path:
    contents, image = stage / "teachcam.app" / "Contents", out / f"teachcam-{VERSION}-macos-arm64.dmg"
    make_bundle(contents / "Resources", Target("osx-arm64", "aarch64-apple-darwin"), stage.parent, pins)
    # macOS reads the camera's text from the bundle whose MacOS folder holds the running program.
    (contents / "MacOS").mkdir()
    (contents / "Resources" / "python" / "bin" / f"python{PYTHON}").rename(contents / "MacOS" / "python")
    remove(contents, "Resources/python/bin")
    (contents / "lib").symlink_to("Resources/python/lib")
    shutil.copy(HERE / "teachcam.sh", contents / "MacOS" / "teachcam")
    Image.open(ICON).save(contents / "Resources" / "teachcam.icns")
    (contents / "Info.plist").write_bytes(plistlib.dumps(INFO_PLIST))
    (stage / "Applications").symlink_to("/Applications")
    run(
        "hdiutil", "create", "-ov", "-volname", "teachcam", "-fs", "HFS+", "-format", "ULMO", "-srcfolder", stage, image
    )
    return image


def main() -> None:
    builders = {builder.__name__: builder for builder in (linux, windows, macos)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", choices=builders)
    parser.add_argument("--out", type=Path, default=HERE.parent / "dist", help="default: dist")
    parser.add_argument("--work", type=Path, default=HERE.parent / "build" / "installers", help="for scratch files")
    parser.add_argument("--pin", action="append", default=[], metavar="REQUIREMENT", help="hold a package back")
    arguments = parser.parse_args()
    stage = arguments.work.resolve() / arguments.system / "stage"
    remove(stage.parent, stage.name)
    for folder in (stage, arguments.out):
        folder.mkdir(parents=True, exist_ok=True)
    installer = builders[arguments.system](stage, arguments.out.resolve(), arguments.pin)
    megabytes = installer.stat().st_size / 1e6
    print(f"{installer}: {megabytes:.0f} MB")
    if megabytes >= LIMIT_MB:
        sys.exit(f"An installer must stay under {LIMIT_MB} MB.")


if __name__ == "__main__":
    main()

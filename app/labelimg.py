"""Open a dataset in LabelImg, with the right folders and classes."""

import argparse
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from app.shell.display import prepare_display
from app.shell.labelimg_command import labelimg_command
from teachcam.dataset.editing.workspace import Workspace
from teachcam.errors import UserError
from teachcam.system.failures import run_command


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="teachcam labelimg", description=__doc__)
    parser.add_argument("dataset", metavar="DATASET", type=Path)
    parser.add_argument("--pictures", metavar="FOLDER", help="which of the dataset's folders, if it has several")
    arguments = parser.parse_args(argv)
    workspace = Workspace(arguments.dataset)
    command = labelimg_command(workspace, arguments.pictures and (workspace.root / arguments.pictures).resolve())
    prepare_display()
    if status := subprocess.run(command, check=False).returncode:
        raise UserError(f"LabelImg ended with status {status}. On Linux it also needs the libxcb-xinerama0 package.")


if __name__ == "__main__":
    sys.exit(run_command(main))

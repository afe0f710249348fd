"""The `teachcam` command. It only dispatches, by module name, so each job imports just what it needs."""

import importlib
import sys

from teachcam.system.failures import run_command

WINDOW = "app.start"
COMMANDS = {
    "detect": ("app.detect", "find objects in pictures and videos, with no window"),
    "watch": ("app.watch", "save clips, count, or send events from a camera, with no window"),
    "teach": ("teachcam.teach", "teach the objects in labelled folders, in seconds"),
    "finetune": ("train.finetune", "train the best model of the objects in labelled folders, in minutes"),
    "evaluate": ("teachcam.evaluate", "score a model on a labelled folder"),
    "compare": ("train.compare", "set families of detector side by side on a labelled folder"),
    "export": ("train.deploy", "write a model as NCNN, OpenVINO or fixed-size ONNX"),
    "convert": ("teachcam.convert", "write a labelled folder in YOLO's layout"),
    "propagate": ("app.propagate", "carry boxes through a video or a folder of frames"),
    "labelimg": ("app.labelimg", "open a dataset in LabelImg"),
    "fetch": ("teachcam.downloads.command", "download a public dataset, the backdrops or yolo11n"),
}


def main() -> int:
    arguments = sys.argv[1:]
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:], "--help"]
    module = COMMANDS[arguments.pop(0)][0] if arguments and arguments[0] in COMMANDS else WINDOW
    takes_addresses = module in (WINDOW, COMMANDS["watch"][0])
    return run_command(lambda: importlib.import_module(module).main(arguments), takes_addresses=takes_addresses)

"""Training Ultralytics' yolo11n from scratch with its own settings, as the peer of our recipe."""

import os
import subprocess
import sys

from teachcam.system.processes import module_command

SCRIPT = """
import shutil, sys
import matplotlib.font_manager
from ultralytics import YOLO
from ultralytics.utils import USER_CONFIG_DIR

for name in ("Arial.ttf", "Arial.Unicode.ttf"):  # or it would download them
    shutil.copy(matplotlib.font_manager.findfont("DejaVu Sans"), USER_CONFIG_DIR / name)
model = YOLO("yolo11n.yaml")
model.train(data="yolo/data.yaml", imgsz=416, time=float(sys.argv[1]) / 60, plots=False, save_dir="stock")
shutil.copy(model.export(format="onnx", imgsz=416, dynamic=True, simplify=False), "run/model.onnx")
"""


def train_stock(dataset, minutes, scratch):
    """Leaves the model in `scratch`/run."""
    options = {"cwd": scratch, "check": True, "stdout": sys.stderr}
    (scratch / "run").mkdir()
    subprocess.run(module_command("teachcam.convert", dataset, "--out", "yolo"), **options)
    env = {name: value for name, value in os.environ.items() if name not in ("OMP_NUM_THREADS", "YOLO_VERBOSE")}
    subprocess.run([sys.executable, "-c", SCRIPT, str(minutes)], env=env | {"YOLO_CONFIG_DIR": str(scratch)}, **options)

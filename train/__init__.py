"""Training and export."""

import os

import platformdirs

from teachcam.system.added_packages import use_added_packages
from teachcam.system.processes import training_cores

use_added_packages()

# Ultralytics and its dependencies read these on import. By default they call home, install packages,
# run whatever a checkpoint's pickle names, and use one core.
os.environ.update(
    YOLO_OFFLINE="true",
    YOLO_AUTOINSTALL="false",
    YOLO_VERBOSE="false",
    YOLO_CONFIG_DIR=str(platformdirs.user_cache_path("teachcam", appauthor=False, ensure_exists=True)),
    ULTRALYTICS_SAFE_LOAD="1",
    HF_HUB_DISABLE_TELEMETRY="1",
)
os.environ.pop("ULTRALYTICS_API_KEY", None)
os.environ.setdefault("OMP_NUM_THREADS", str(training_cores()))

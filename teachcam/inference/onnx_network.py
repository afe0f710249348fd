"""Running a model file with ONNX Runtime."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from teachcam.errors import UserError
from teachcam.inference.model_info import ModelInfo
from teachcam.system.processes import usable_cores

# Named one by one, because the list of available providers also has one that calls a cloud service.
ACCELERATED_PROVIDERS = (
    "CUDAExecutionProvider",
    "ROCMExecutionProvider",
    "DmlExecutionProvider",
    "OpenVINOExecutionProvider",
    "CoreMLExecutionProvider",
)
MAX_THREADS = 4  # a network this small gains nothing from more


def choose_providers(available: list[str]) -> list[str]:
    return [name for name in ACCELERATED_PROVIDERS if name in available] + ["CPUExecutionProvider"]


class OnnxNetwork:
    def __init__(self, path: Path, threads: int | None = None, *, cpu_only: bool = False) -> None:
        cv2.setNumThreads(1)  # after each resize, OpenCV's idle workers would spin on the cores that inference needs
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = threads or min(usable_cores(), MAX_THREADS)
        options.add_session_config_entry("session.force_spinning_stop", "1")  # workers sleep between frames
        providers = choose_providers([] if cpu_only else onnxruntime.get_available_providers())
        try:
            self._session = onnxruntime.InferenceSession(str(path), options, providers=providers)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            reason = str(error).splitlines()[0].rpartition("failed:")[2].strip()
            raise UserError(f"{path}: not an ONNX model that can be run ({reason})") from None
        try:
            self.info = ModelInfo.from_metadata(self._session.get_modelmeta().custom_metadata_map)
            self._read_interface()
        except Exception as error:
            raise UserError(f"{path}: not a usable detector: {error}") from None

    def _read_interface(self) -> None:
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4:
            raise ValueError("it does not take one picture as input")
        self._input_name = inputs[0].name
        self._input_type = np.float16 if inputs[0].type == "tensor(float16)" else np.float32
        height, width = inputs[0].shape[2:]
        self.fixed_size = (width, height) if isinstance(width, int) and isinstance(height, int) else None

        width, height = self.fixed_size or (self.info.size, self.info.size)
        shape = self(np.zeros((1, 3, height, width), np.float32)).shape
        fits_rows = len(shape) == 2 and shape[1] == 6
        fits_columns = len(shape) == 2 and shape[0] == 4 + len(self.info.names)
        if not (fits_rows or fits_columns):
            raise ValueError(f"its output has the shape {list(shape)}, which is no YOLO layout")
        if fits_rows != fits_columns:
            self.info = replace(self.info, output_as_rows=fits_rows)

    def __call__(self, blob: np.ndarray) -> np.ndarray:
        outputs = self._session.run(None, {self._input_name: blob.astype(self._input_type, copy=False)})
        return np.asarray(outputs[0])[0].astype(np.float32, copy=False)

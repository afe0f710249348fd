"""Running a model file with ONNX Runtime."""

import base64
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from teachcam.errors import UserError
from teachcam.inference import accelerators, trials
from teachcam.inference.decode import Layout, layout_of, yolov5_as_columns
from teachcam.inference.model_info import MAX_INPUT_SIZE, ModelInfo
from teachcam.inference.quick_network import QUICK_KEY, QuickNetwork
from teachcam.inference.selective_search import network_inputs
from teachcam.pictures.letterbox import Letterbox
from teachcam.system.failures import describe
from teachcam.system.processes import usable_cores

CPU = "CPUExecutionProvider"
MAX_THREADS = 4  # a network this small gains nothing from more
MAX_FIXED_BATCH = 8  # every frame costs a whole batch

onnxruntime.disable_telemetry_events()  # the Windows build ignores ORT_DISABLE_TELEMETRY


def default_threads() -> int:
    return min(usable_cores(), MAX_THREADS)


def start_session(model: Path | bytes, provider: str, threads: int | None) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = threads or default_threads()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # workers sleep between frames
    # Its own fallback prints to standard output, and would hide from the trial which provider runs.
    session = onnxruntime.InferenceSession(model, options, providers=[provider], enable_fallback=False)
    if provider not in session.get_providers():
        raise RuntimeError("its driver or libraries are missing or too old")
    return session


def open_session(model: Path | bytes, threads: int | None) -> onnxruntime.InferenceSession:
    cv2.setNumThreads(1)  # after each resize, OpenCV's idle workers would spin on the cores that inference needs
    try:
        return start_session(model, CPU, threads)
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        reason = describe(error).splitlines()[0].rpartition("failed:")[2].strip()
        raise UserError(f"{_name_of(model)}: not an ONNX model that can be run ({reason})") from None


def _name_of(model: Path | bytes) -> str:
    return str(model) if isinstance(model, Path) else "A finder in the model"


class OnnxNetwork:
    """`provider` is the CPU's, unless an accelerator proves both right and faster."""

    def __init__(
        self,
        model: Path | bytes,
        threads: int | None = None,
        *,
        cpu_only: bool = False,
        session: onnxruntime.InferenceSession | None = None,
    ) -> None:
        """`session` is the model's on the CPU, if that is open already."""
        self.provider = CPU
        self._accelerator_lock = threading.Lock()  # DirectML must not be run from two threads at once
        self._session = self._cpu_session = session or open_session(model, threads)
        try:
            metadata = self._session.get_modelmeta().custom_metadata_map
            self.info, self._quick_form = ModelInfo.from_metadata(metadata), metadata.get(QUICK_KEY)
            self._read_input()
            self._size = size = self.fixed_size or (self.info.size, self.info.size)
            output = self._output(self._session, np.zeros((1, 3, size[1], size[0]), np.float32))
            self._layout = layout_of(output, self.info, metadata)
        except Exception as error:
            raise UserError(f"{_name_of(model)}: not a usable detector: {describe(error)}") from None
        self.info = replace(self.info, output_as_rows=self._layout is Layout.ROWS)
        if isinstance(model, Path) and not cpu_only:
            self._try_accelerators(model, threads)

    def quick_network(self, threads: int | None) -> QuickNetwork | None:
        """The model's quick form, unless it has none or an accelerator has beaten it."""
        if not self._quick_form or self.provider != CPU or self.fixed_size:
            return None
        try:
            network = QuickNetwork(start_session(base64.b64decode(self._quick_form), CPU, threads), self.info)
            network(np.zeros((self.info.stride, self.info.stride, 3), np.uint8))
        except Exception as error:  # a build of ONNX Runtime may lack its operators
            accelerators.report_failure("The 8-bit network", error)
            return None
        return network

    def _read_input(self) -> None:
        inputs = self._session.get_inputs()
        if len(inputs) != (2 if self.info.proposals else 1) or len(inputs[0].shape) != 4:
            raise ValueError("it does not take one picture as input")
        self._input_names = [each.name for each in inputs]
        self._input_type = np.float16 if inputs[0].type == "tensor(float16)" else np.float32
        batch, channels, height, width = (side if isinstance(side, int) else 0 for side in inputs[0].shape)
        if channels not in (0, 3) or max(width, height) > MAX_INPUT_SIZE:
            raise ValueError(f"its input is {inputs[0].shape}, not [batch, 3, height, width] up to {MAX_INPUT_SIZE} px")
        if batch > MAX_FIXED_BATCH:
            raise ValueError(f"it was exported with a fixed batch of {batch}; export it with batch=1")
        self._batch = batch
        self.fixed_size = (width, height) if width and height else None

    def is_beaten_by(self, provider: str, path: Path) -> bool:
        """It may crash, so it is for `trial_process`."""
        size = self._size
        sizes = [size] if self.fixed_size else [size, Letterbox.fit((16, 9), size, self.info.stride).canvas]
        cpu, other = partial(self._run, self._cpu_session), partial(self._run, start_session(path, provider, None))
        return accelerators.beats(cpu, other, sizes, self.info.output_as_rows, bool(self._quick_form))

    def _try_accelerators(self, path: Path, threads: int | None) -> None:
        available = onnxruntime.get_available_providers()
        for provider in (name for name in accelerators.ACCELERATED_PROVIDERS if name in available):
            try:
                if trials.passes(provider, path):
                    self._session, self.provider = start_session(path, provider, threads), provider
                    return
            except Exception as error:
                accelerators.report_failure(provider, error)

    def __call__(self, blob: np.ndarray) -> np.ndarray:
        with self._accelerator_lock:
            if self.provider != CPU:
                try:
                    return self._run(self._session, blob)
                except Exception as error:
                    accelerators.report_failure(self.provider, error)
                    self._session, self.provider = self._cpu_session, CPU
        return self._run(self._session, blob)

    def _run(self, session: onnxruntime.InferenceSession, blob: np.ndarray) -> np.ndarray:
        output = self._output(session, blob)
        return yolov5_as_columns(output) if self._layout is Layout.YOLOV5 else output

    def _output(self, session: onnxruntime.InferenceSession, blob: np.ndarray) -> np.ndarray:
        if self._batch > 1:
            blob = blob.repeat(self._batch, axis=0)
        inputs = (each.astype(self._input_type, copy=False) for each in network_inputs(blob, self.info.proposals))
        outputs = session.run(None, dict(zip(self._input_names, inputs, strict=True)))
        return np.asarray(outputs[0])[0].astype(np.float32, copy=False)

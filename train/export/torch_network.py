"""A torch model behind the Detector's interface, so that training is validated by the code that the window uses."""

import numpy as np
import torch
from torch import nn

from teachcam.inference.model_info import ModelInfo
from teachcam.inference.selective_search import network_inputs


class TorchNetwork:
    fixed_size: tuple[int, int] | None = None

    def __init__(self, model: nn.Module, info: ModelInfo) -> None:
        self._model = model.eval()
        self._device = next(model.parameters()).device
        self.info = info

    def __call__(self, blob: np.ndarray) -> np.ndarray:
        inputs = [torch.from_numpy(each).to(self._device) for each in network_inputs(blob, self.info.proposals)]
        with torch.no_grad():
            output = self._model(*inputs)
        return (output[0] if isinstance(output, tuple) else output)[0].cpu().numpy()  # Ultralytics adds its raw maps

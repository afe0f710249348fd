"""A torch model behind the Detector's interface, so that training is validated by the code that the window uses."""

import numpy as np
import torch
from ultralytics.nn.tasks import DetectionModel

from teachcam.model_info import ModelInfo


class TorchNetwork:
    fixed_size: tuple[int, int] | None = None

    def __init__(self, model: DetectionModel, info: ModelInfo) -> None:
        self._model = model.eval()
        self._device = next(model.parameters()).device
        self.info = info

    def __call__(self, blob: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return self._model(torch.from_numpy(blob).to(self._device))[0][0].cpu().numpy()

"""Our head's decoding, rewritten for ONNX Runtime. It gives the same output as Ultralytics' Detect.

Traced as it is, Detect spends a sixth of the network's time on a softmax across planes and on building its anchors.
"""

import torch
from torch import nn
from ultralytics.nn.modules import Detect


def bin_sums(bins: int) -> torch.Tensor:
    """For each edge, one row sums its bins' weights times their distance, and another the weights alone."""
    rows = (torch.arange(bins, dtype=torch.float32), torch.ones(bins))
    return torch.cat([torch.kron(torch.eye(4), row[None]) for row in rows])


class ExportHead(nn.Module):
    def __init__(self, head: Detect) -> None:
        super().__init__()
        self.i, self.f = head.i, head.f
        self.box_layers, self.class_layers = head.cv2, head.cv3
        self._strides = head.stride.tolist()
        self._bins, self._sums = head.reg_max, bin_sums(head.reg_max)
        # From distances to the left, top, right and bottom, to a shift of the centre and a size.
        self._to_xywh = torch.tensor([[-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5], [1, 0, 1, 0], [0, 1, 0, 1]])
        self._to_centre = torch.eye(4, 2)

    def forward(self, features: list[torch.Tensor]) -> torch.Tensor:
        levels = []
        for plane, boxes, classes, stride in zip(
            features, self.box_layers, self.class_layers, self._strides, strict=True
        ):
            logits = classes(plane)
            ones = logits[:, :1] * 0 + 1  # counting along it gives the anchors with no shape arithmetic
            anchors = torch.cat([ones.cumsum(3), ones.cumsum(2)], 1).flatten(2) - 0.5
            edges = boxes(plane).flatten(2).unflatten(1, (4, self._bins))
            sums = self._sums @ (edges - edges.amax(dim=2, keepdim=True)).exp().flatten(1, 2)
            xywh = self._to_xywh @ (sums[:, :4] / sums[:, 4:]) + self._to_centre @ anchors
            levels.append(torch.cat([xywh * stride, logits.flatten(2).sigmoid()], 1))
        return torch.cat(levels, 2)

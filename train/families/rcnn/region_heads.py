"""From proposals to YOLO's columns, which is the same in every generation of R-CNN."""

from typing import Any

import torch
from torchvision.models.detection.roi_heads import RoIHeads

from train.families.classic import as_columns


def region_columns(heads: RoIHeads, maps: Any, proposals: torch.Tensor, size: tuple[int, int]) -> torch.Tensor:
    """A column for each proposal, with its best class's box. Suppression is left to the Detector."""
    logits, offsets = heads.box_predictor(heads.box_head(heads.box_roi_pool(maps, [proposals], [size])))
    scores = logits.softmax(dim=1)[:, 1:]
    first_of_best = 4 * (scores.argmax(dim=1, keepdim=True) + 1)
    chosen = offsets.gather(1, first_of_best + torch.arange(4, device=offsets.device))
    return as_columns(heads.box_coder.decode_single(chosen, proposals), scores)

"""What R-CNN and Fast R-CNN share: proposals from selective search, and how they are labelled and cut out."""

from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from torch import nn
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor
from torchvision.models.detection.roi_heads import RoIHeads, fastrcnn_loss
from torchvision.ops import roi_align

from teachcam.boxes import Boxes
from teachcam.inference.selective_search import propose
from teachcam.synthesis.views import Labelled
from train.families.imagenet.backbones import normalised
from train.families.imagenet.mobilenet import MobileNetDetector, as_tensors
from train.families.learner import Step, TrainingPlan
from train.families.rcnn.region_heads import region_columns

BLOCKS, STRIDE, CHANNELS = 13, 16, 112  # of the MobileNet. Its last four would leave a small object less than one cell.
CONTEXT = 0.2  # of a proposal's sides, added at each edge, since an object may reach beyond it
OBJECT_IOU = 0.4  # below the papers' 0.5: with so few proposals, the regressor must also mend loose ones
TRAINING_REGIONS = 48  # for each picture, of which up to a quarter are objects
SHIFTED_COPIES, SHIFT = 4, 0.15  # of each true box, and by what share of its sides

Searched = tuple[list[Labelled], list[np.ndarray]]  # views, and each one's proposals
Regions = tuple[torch.Tensor, torch.Tensor, torch.Tensor]  # features, classes and offsets to the true boxes


class Warp(nn.Module):
    """Resamples each proposal and its surroundings to a square, from a picture or a map of features."""

    def __init__(self, side: int, stride: int, samples: int) -> None:
        super().__init__()
        self._side, self._scale, self._samples = side, 1 / stride, samples

    def forward(self, maps: torch.Tensor, proposals: list[torch.Tensor], sizes: object = None) -> torch.Tensor:
        widened = [boxes + CONTEXT * (boxes - boxes[:, [2, 3, 0, 1]]) for boxes in proposals]
        return roi_align(maps, widened, self._side, self._scale, self._samples, aligned=True)


class SearchingDetector(MobileNetDetector):
    proposals = 100

    def __init__(self, classes: int) -> None:
        super().__init__(classes)
        self._rng = np.random.default_rng(0)

    @staticmethod
    def _assemble(shared: nn.Module, warp: Warp, each: nn.Module, features: int, classes: int) -> nn.Module:
        """`shared` runs once on the picture, and `each` turns every warped proposal into that many `features`."""
        heads = RoIHeads(
            warp,
            each,
            FastRCNNPredictor(features, classes),
            fg_iou_thresh=OBJECT_IOU,
            bg_iou_thresh=OBJECT_IOU,
            batch_size_per_image=TRAINING_REGIONS,
            positive_fraction=0.25,
            bbox_reg_weights=None,
            score_thresh=None,  # these three are the Detector's business
            nms_thresh=None,
            detections_per_img=None,
        )
        return nn.ModuleDict({"shared": shared, "heads": heads})

    def forward(self, picture: torch.Tensor, proposals: torch.Tensor) -> torch.Tensor:
        maps = self.detector.shared(normalised(picture))
        return region_columns(self.detector.heads, maps, proposals, (picture.shape[2], picture.shape[3]))

    @abstractmethod
    def _views(self, plan: TrainingPlan) -> list[Labelled]: ...

    def next_batch(self, plan: TrainingPlan) -> Searched:
        views = self._views(plan)
        return views, [np.vstack([propose(view, self.proposals), self._shifted(boxes)]) for view, boxes in views]

    def _shifted(self, truth: Boxes) -> np.ndarray:
        """The search finds an object only once or twice, which is too few to learn from in minutes."""
        shifts = self._rng.normal(0, SHIFT, (SHIFTED_COPIES, len(truth), 4)).clip(-0.4, 0.4)  # never inside out
        return (truth.xyxy + shifts * np.tile(truth.sizes, 2)).reshape(-1, 4).astype(np.float32)

    def _regions(self, batch: Searched, device: str) -> Regions:
        """A sample of the batch's proposals and true boxes."""
        heads, (pictures, targets) = self.detector.heads, as_tensors(batch[0], device)
        proposals = [torch.from_numpy(boxes).to(device) for boxes in batch[1]]
        chosen, _, classes, offsets = heads.select_training_samples(proposals, targets)
        features = heads.box_head(heads.box_roi_pool(self.detector.shared(normalised(pictures)), chosen))
        return features, torch.cat(classes), torch.cat(offsets)

    def backward(self, batch: Any, plan: TrainingPlan) -> Step:
        features, classes, offsets = self._regions(batch, plan.device)
        class_loss, box_loss = fastrcnn_loss(*self.detector.heads.box_predictor(features), [classes], [offsets])
        loss = class_loss + box_loss
        loss.backward()
        return Step(loss.item(), len(batch[0]))

"""The large models that prepare the base's material: DETR finds things, SAM cuts them out, DINOv2 describes them."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torchvision.ops import box_convert, nms
from transformers import DetrForObjectDetection, Dinov2Model

from teachcam.boxes import pairwise_iou
from teachcam.labelling.sam.network import BOTTOM_RIGHT, SINGLE, TOP_LEFT, Sam
from teachcam.labelling.sam.outlines import shapes_of
from teachcam.synthesis.outlines import crop_edges
from teachcam.synthesis.sprites import masked, trimmed
from train.device import has_bfloat16
from train.recipes.imagenet import IMAGENET_MEAN, IMAGENET_SPREAD

DETR, DETR_SIDE, DETR_SCORE = "facebook/detr-resnet-50", 544, 0.6
SAM_SIDE, SAM_QUALITY, SAM_AGREEMENT = 384, 0.8, 0.75
DINO, DINO_SIDE, DINO_LAYERS = "facebook/dinov2-small", 112, (6, 9, 12)


def _precision() -> torch.dtype:
    return torch.bfloat16 if has_bfloat16("cpu") else torch.float32


def _normalised(pictures: Sequence[np.ndarray]) -> torch.Tensor:
    pixels = (np.stack(pictures)[..., ::-1] - IMAGENET_MEAN) / IMAGENET_SPREAD
    return torch.from_numpy(pixels).permute(0, 3, 1, 2).to(_precision())


class Finder:
    """It knows COCO's 80 kinds, among them cups, books and phones, which Pascal VOC leaves unlabelled."""

    def __init__(self) -> None:
        self._model = DetrForObjectDetection.from_pretrained(DETR, dtype=_precision()).eval()

    @torch.inference_mode()
    def __call__(self, picture: np.ndarray) -> tuple[np.ndarray, list[str]]:
        scale = DETR_SIDE / max(picture.shape)
        answer = self._model(_normalised([cv2.resize(picture, None, fx=scale, fy=scale)]))
        chances = answer.logits[0].float().softmax(dim=1)[:, :-1]  # the last is for no object
        xyxy = box_convert(answer.pred_boxes[0].float(), "cxcywh", "xyxy").clamp(0, 1)
        kept = [row for row in nms(xyxy, chances.sum(dim=1), 0.5).tolist() if chances[row].sum() > DETR_SCORE]
        kinds = [self._model.config.id2label[int(chances[row].argmax())] for row in kept]
        return xyxy[kept].numpy() * np.tile(picture.shape[1::-1], 2), kinds


class Cutter:
    def __init__(self) -> None:
        self._sam = Sam()

    def __call__(self, picture: np.ndarray, xyxy: np.ndarray) -> list[np.ndarray]:
        """Sprites of the boxes that have a clear outline. One look at the whole picture serves them all."""
        view = self._sam.look(picture, np.array([0, 0, *picture.shape[1::-1]]), SAM_SIDE)
        sprites = []
        for box in xyxy:
            (shape,) = shapes_of(self._sam.prompt(view, box, [TOP_LEFT, BOTTOM_RIGHT], SINGLE), view)
            if shape and shape.quality > SAM_QUALITY and pairwise_iou(shape.xyxy[None], box[None]) > SAM_AGREEMENT:
                left, top, right, bottom = crop_edges(picture, shape.xyxy)
                crop = picture[top:bottom, left:right]
                sprites.append(trimmed(masked(crop, cv2.resize(shape.outline, crop.shape[1::-1]))))
        return sprites


class Describer:
    def __init__(self) -> None:
        self._model = Dinov2Model.from_pretrained(DINO, dtype=_precision()).eval()

    @torch.inference_mode()
    def __call__(self, crops: Sequence[np.ndarray]) -> torch.Tensor:
        """For each crop, the class token and the mean patch of three layers, each of unit length."""
        squares = [cv2.resize(crop, (DINO_SIDE, DINO_SIDE), interpolation=cv2.INTER_AREA) for crop in crops]
        states = self._model(_normalised(squares), output_hidden_states=True).hidden_states
        tokens = torch.stack([self._model.layernorm(states[layer]) for layer in DINO_LAYERS], dim=1).float()
        parts = torch.cat([tokens[:, :, 0], tokens[:, :, 1:].mean(dim=2)], dim=1)
        return torch.nn.functional.normalize(parts, dim=2).flatten(1)

"""ImageNet weights in torchvision's backbones."""

import torch
from torch import nn

from train.families.pretrained import downloading

MEAN, DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def published_layers(name: str) -> nn.Module:
    import timm  # slow to import

    with downloading(name):
        return timm.create_model(name, pretrained=True)


def load_weights(features: nn.Module, name: str) -> None:
    """The two libraries name their layers differently, but keep them in the same order, with the classifier last."""
    weights = [weight for weight in published_layers(name).state_dict().values() if weight.ndim]  # not batch counters
    features.load_state_dict(dict(zip(features.state_dict(), weights, strict=False)))


def normalised(pictures: torch.Tensor) -> torch.Tensor:
    mean, deviation = (torch.tensor(values, device=pictures.device).view(3, 1, 1) for values in (MEAN, DEVIATION))
    return (pictures - mean) / deviation

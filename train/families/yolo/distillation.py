"""Holding a network to what its base knew, while it learns new pictures."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.nn import functional
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils.tal import make_anchors

from teachcam.synthesis.rehearsal import Rehearsed
from teachcam.synthesis.views import Labelled

Answers = dict[str, Any]  # a head's "scores" and "boxes" at every anchor, and the "feats" that it read them from

FEATURE_GAIN, SCORE_GAIN, BOX_GAIN = 20.0, 3.0, 0.5
# The model keeps the base's threshold, so what it newly learns must not raise scores where there is no object.
ALARM_GAIN = 1.5
SURE_WEIGHT = 20  # of the features at an anchor where the base sees an object, as those are few


class Teacher:
    """A frozen copy of the base. Its losses are summed over a batch's views, as the detection loss is."""

    def __init__(self, base: DetectionModel, known: Sequence[bool]) -> None:
        """`known` has an entry for each of the head's classes."""
        self.network = copy.deepcopy(base).requires_grad_(False).eval()
        self.network.model[-1].training = True  # so that it gives its answers raw
        self.known = torch.tensor(known).view(1, -1, 1)

    def loss(
        self, answers: Answers, expected: Answers, views: Sequence[Labelled], by_labels: Callable[[], torch.Tensor]
    ) -> torch.Tensor:
        """`expected` are the teacher's own answers, and `by_labels` gives the detection loss."""
        heads = [(answers[key], expected[key]) for key in answers] if "one2one" in answers else [(answers, expected)]
        if isinstance(views[0], Rehearsed):
            return torch.stack([self._rehearsal_loss(*head) for head in heads]).sum()
        return by_labels() + torch.stack([self._background_loss(new, old, views) for new, old in heads]).sum()

    def _rehearsal_loss(self, answers: Answers, expected: Answers) -> torch.Tensor:
        """On views of what the base knew, which need no labels: answer as it did."""
        known = self.known.to(expected["scores"].device)
        targets = expected["scores"].float().sigmoid() * known
        sure = targets.amax(dim=1)
        # A new class may be anywhere in these views, except where a known one is.
        weights = torch.where(known, 1.0, sure[:, None])
        scores = functional.binary_cross_entropy_with_logits(
            answers["scores"].float(), targets, weights, reduction="sum"
        )
        scores -= functional.binary_cross_entropy(targets, targets, weights, reduction="sum")

        is_sure = sure > 0.05
        edges, expected_edges = (self._edges(each, is_sure) for each in (answers, expected))
        boxes = (edges - expected_edges).abs().mean(dim=1) @ sure[is_sure]
        per_view = len(sure) / sure.sum().clamp(min=len(sure))
        return per_view * (SCORE_GAIN * scores + BOX_GAIN * boxes) + _drift(answers, expected, 1 + SURE_WEIGHT * sure)

    def _background_loss(self, answers: Answers, expected: Answers, views: Sequence[Labelled]) -> torch.Tensor:
        """On the views that it learns from: see all but their objects as the base did."""
        anchors, strides = make_anchors(expected["feats"], self.network.stride)
        points, weights = (anchors * strides).float(), []
        for _, boxes in views:
            xyxy = torch.as_tensor(boxes.xyxy, device=points.device)[:, None]
            weights.append(~((xyxy[..., :2] < points) & (points < xyxy[..., 2:])).all(dim=2).any(dim=0))
        outside = torch.stack(weights).float()
        rise = functional.softplus(answers["scores"].float()) - functional.softplus(expected["scores"].float())
        return ALARM_GAIN * (rise.relu().sum(dim=1) * outside).sum() + _drift(answers, expected, outside)

    def _edges(self, answers: Answers, chosen: torch.Tensor) -> torch.Tensor:
        """The chosen anchors' distances to their boxes' four edges, in cells."""
        raw, bins = answers["boxes"].transpose(1, 2)[chosen].float(), self.network.model[-1].reg_max
        return raw if bins == 1 else raw.unflatten(1, (4, bins)).softmax(dim=2) @ torch.arange(bins).to(raw)


def _drift(answers: Answers, expected: Answers, weights: torch.Tensor) -> torch.Tensor:
    """How far the features have moved, beside their size, averaged over each view's anchors."""
    levels = []
    for level, old in zip(answers["feats"], expected["feats"], strict=True):
        levels.append((level - old).float().square().mean(dim=1).flatten(1) / (old.float().square().mean() + 1e-9))
    parts = weights.split([level.shape[1] for level in levels], dim=1)
    return FEATURE_GAIN * torch.stack([(a * b).mean(dim=1).sum() for a, b in zip(levels, parts, strict=True)]).mean()

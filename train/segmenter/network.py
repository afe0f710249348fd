"""SAM 2.1 at a fraction of the 1024 px that it was trained at, looking at one window of a picture at a time."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from safetensors import SafetensorError
from transformers import Sam2VideoConfig, Sam2VideoModel
from transformers.utils import logging

from teachcam.errors import UserError

TRAINED_SIDE, STRIDE = 1024, 16
OUTSIDE, INSIDE, TOP_LEFT, BOTTOM_RIGHT, NO_POINT = 0, 1, 2, 3, -1  # what a point of a prompt says
IMAGENET_MEAN, IMAGENET_SPREAD = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], np.float32)


@dataclass(frozen=True, eq=False)
class View:
    """What the network has seen of a picture."""

    window: np.ndarray  # xyxy, in the picture's pixels
    details: list[torch.Tensor]
    features: torch.Tensor  # 1×256×H×W
    positions: torch.Tensor


class Masks(NamedTuple):
    """The network's alternative answers to one prompt."""

    logits: np.ndarray  # over the view's window, at a quarter of the network's resolution
    qualities: np.ndarray  # its own guess at each one's IoU with the truth
    tokens: torch.Tensor
    presence: float  # the logit that the object is there at all


class Sam:
    def __init__(self, folder: Path, side: int, is_half: bool = False) -> None:
        """`side` is a multiple of 64. With `is_half`, it looks in bfloat16."""
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        self.side, self._is_half = side, is_half
        try:
            config = _resized(Sam2VideoConfig.from_json_file(folder / "config.json"), side)
            self.model: Any = Sam2VideoModel.from_pretrained(folder, config=config, local_files_only=True)
        except (OSError, ValueError, SafetensorError):
            advice = "Delete this folder, and run: teachcam fetch segmenter"
            raise UserError(f"{folder}: the segmenter is damaged. {advice}") from None
        # SAM's position codes, squeezed to so few cells, make its outlines ragged and fill their holes. So each view is
        # presented as the middle of a larger picture.
        backbone = self.model.vision_encoder.backbone
        codes = torch.nn.functional.interpolate(backbone.pos_embed.data, TRAINED_SIDE // 4, mode="bicubic")
        backbone.pos_embed.data = _middle(codes, side // 4)
        self.model.prompt_encoder.input_image_size = 2 * side
        cells = side // STRIDE
        places = (torch.arange(cells) + 0.5) / (2 * cells) + 0.25
        grid = torch.stack(torch.meshgrid(places, places, indexing="xy"), dim=-1)
        self._grid = self.model.shared_image_embedding(grid).permute(2, 0, 1)[None]

    @torch.inference_mode()
    def look(self, picture: np.ndarray, window: np.ndarray) -> View:
        """`window` has whole pixels, inside the picture. It is squeezed to a square, as in SAM's training."""
        crop = picture[window[1] : window[3], window[0] : window[2]]
        method = cv2.INTER_AREA if min(crop.shape[:2]) > self.side else cv2.INTER_LINEAR
        rgb = cv2.resize(crop, (self.side, self.side), interpolation=method)[..., ::-1]
        pixels = torch.from_numpy((rgb - IMAGENET_MEAN) / IMAGENET_SPREAD).permute(2, 0, 1)[None]
        with torch.autocast("cpu", torch.bfloat16, enabled=self._is_half):
            seen = self.model.get_image_features(pixels)
        *details, features = (as_grid(level.float()) for level in seen.fpn_hidden_states)
        return View(window, details, features, seen.fpn_position_encoding[-1])

    @torch.inference_mode()
    def prompt(
        self, view: View, points: np.ndarray, meanings: list[int], *, several: bool, earlier: np.ndarray | None = None
    ) -> Masks:
        """`points` are in the picture's pixels. `several` asks for three answers. `earlier` has logits to correct."""
        shares = (points.reshape(-1, 2) - view.window[:2]) / (view.window[2:] - view.window[:2])
        features = view.features + self.model.no_memory_embedding.reshape(-1, 1, 1)
        return self.decode(view, features, (shares + 0.5) * self.side - 0.5, meanings, several, earlier)

    @torch.inference_mode()
    def decode(
        self,
        view: View,
        features: torch.Tensor,
        points: np.ndarray,
        meanings: list[int],
        several: bool,
        earlier: np.ndarray | None = None,
    ) -> Masks:
        sparse, dense = self.model.prompt_encoder(
            input_points=torch.tensor(points, dtype=torch.float32)[None, None],
            input_labels=torch.tensor(meanings)[None, None],
            input_boxes=None,
            input_masks=None if earlier is None else torch.tensor(earlier)[None, None],
        )
        logits, qualities, tokens, presence = self.model.mask_decoder(
            features, self._grid, sparse, dense, several, view.details
        )
        return Masks(logits[0, 0].numpy(), qualities[0, 0].numpy(), tokens[0, 0], float(presence))


def as_grid(tokens: torch.Tensor) -> torch.Tensor:
    """From HW×1×C to 1×C×H×W."""
    side = round(len(tokens) ** 0.5)
    return tokens.permute(1, 2, 0).reshape(1, -1, side, side)


def _middle(grid: torch.Tensor, cells: int) -> torch.Tensor:
    start = (grid.shape[-1] - cells) // 2
    return grid[..., start : start + cells, start : start + cells].clone()


def _resized(config: Any, side: int) -> Any:
    cells = side // STRIDE
    config.image_size = config.prompt_encoder_config.image_size = side
    config.memory_attention_rope_feat_sizes = [cells, cells]
    config.vision_config.backbone_feature_sizes = [[cells * scale] * 2 for scale in (4, 2, 1)]
    # Attention windows of 14 cells would be padded to up to three times the picture, and the padding computed.
    window = cells // round(cells / 14)
    config.vision_config.backbone_config.window_size_per_stage = [8, 4, window, window // 2]
    config.mask_decoder_config.dynamic_multimask_via_stability = False  # small masks are seldom as stable as it asks
    return config

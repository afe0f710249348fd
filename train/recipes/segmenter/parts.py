"""SAM 2.1 as four networks that can be traced, with the inputs and outputs that `labelling.sam.network` uses.

SAM's position codes, squeezed to so few cells, make its outlines ragged and fill their holes. So each view is presented
as the middle of a larger picture.
"""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from teachcam.labelling.sam.network import CLOSE_UP
from train.recipes.imagenet import IMAGENET_MEAN, IMAGENET_SPREAD

TRAINED_SIDE, STRIDE = 1024, 16
MEMORY_CELLS = CLOSE_UP // STRIDE
POINTER_SPAN = 15  # the age at which the network's code for a pointer's age reaches 1


class Part(nn.Module):
    outputs: tuple[str, ...]
    open_axes: ClassVar[dict[str, dict[int, str]]] = {}

    def __init__(self, model: Any) -> None:
        """`model` is transformers' `Sam2VideoModel`."""
        super().__init__()
        self.model: Any = model


class Encoder(Part):
    """From a square of BGR bytes, whose side is a multiple of 64 px from 256 to 448."""

    outputs = "features", "details", "fine_details"
    open_axes: ClassVar = {"pixels": {0: "side", 1: "side"}}

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        backbone, laterals = self.model.vision_encoder.backbone, self.model.vision_encoder.neck.convs
        rgb = (pixels.float()[..., [2, 1, 0]] - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_SPREAD)
        tokens = backbone.patch_embed(rgb.permute(2, 0, 1)[None]) + self._position_codes(pixels.shape[0] // 4)
        # Attention windows of 14 cells would be padded to up to three times the picture, and the padding computed.
        cells = pixels.shape[0] // STRIDE
        window = cells // ((cells + 7) // 14)
        windows = {0: None, 8: 8, 4: 4, 14: window, 7: window // 2}
        stages = []
        for index, block in enumerate(backbone.blocks):
            tokens = _hiera_block(block, tokens, windows[block.window_size])
            if index in backbone.stage_ends:
                stages.append(tokens[0])
        coarsest = _pointwise(stages[3], laterals[0]).permute(2, 0, 1)[None]
        features = _pointwise(stages[2], laterals[1]) + functional.interpolate(coarsest, scale_factor=2)[0].permute(
            1, 2, 0
        )
        details = _pointwise(stages[1], laterals[2], self.model.mask_decoder.conv_s1)
        fine_details = _pointwise(stages[0], laterals[3], self.model.mask_decoder.conv_s0)
        return features, details.permute(2, 0, 1), fine_details.permute(2, 0, 1)

    def _position_codes(self, count: int) -> Tensor:
        """They are enlarged by two small matrix products, as the whole table would take 25 MB."""
        backbone = self.model.vision_encoder.backbone
        codes, tile, full = backbone.pos_embed[0], backbone.pos_embed_window, TRAINED_SIDE // 4
        known = int(codes.shape[-1])
        enlarging = functional.interpolate(torch.eye(known)[None, None], (full, known), mode="bicubic")[0, 0]
        middle = torch.tensor(enlarging.tolist())[(full - count) // 2 : (full + count) // 2]
        repeats = count // tile.shape[-1]
        return (middle @ codes @ middle.T + tile.repeat(1, 1, repeats, repeats)).permute(0, 2, 3, 1)


def _hiera_block(block: Any, tokens: Tensor, window: int | None) -> Tensor:
    """transformers' own has a fixed window, and pads. With no `window`, every cell attends to every other."""
    normed = block.layer_norm1(tokens)
    if block.query_stride:
        tokens = _pooled(block.proj(normed))
    heads, width = block.attn.num_attention_heads, block.dim_out
    across = normed.shape[1] // window if window else 1

    def in_windows(grid: Tensor) -> Tensor:
        side = grid.shape[1] // across
        windows = grid.reshape(across, side, across, side, heads, width // heads).permute(0, 2, 4, 1, 3, 5)
        return windows.reshape(-1, side * side, width // heads)

    queries, keys, values = block.attn.qkv(normed).split(width, dim=-1)
    queries = _pooled(queries) if block.query_stride else queries
    attended = _attention(in_windows(queries), in_windows(keys), in_windows(values), block.attn.scale)
    side = tokens.shape[1] // across
    attended = attended.reshape(across, across, heads, side, side, width // heads).permute(0, 3, 1, 4, 2, 5)
    tokens = tokens + block.attn.proj(attended.reshape(1, across * side, across * side, width))
    return tokens + block.mlp(block.layer_norm2(tokens))


def _attention(queries: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
    return (queries @ keys.transpose(-1, -2) * scale).softmax(dim=-1) @ values


def _pooled(grid: Tensor) -> Tensor:
    return functional.max_pool2d(grid.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1)


def _pointwise(grid: Tensor, first: Any, second: Any = None) -> Tensor:
    """One or two 1×1 convolutions, as one product over the last axis."""
    weight, bias = first.weight.flatten(1), first.bias
    if second:
        weight, bias = second.weight.flatten(1) @ weight, second.weight.flatten(1) @ bias + second.bias
    return functional.linear(grid, torch.tensor(weight.tolist()), torch.tensor(bias.tolist()))


class Decoder(Part):
    """All four answers to a prompt, whose points are in fractions of the view."""

    outputs = "logits", "qualities", "pointers", "presence"
    open_axes: ClassVar = {
        "features": {0: "cells", 1: "cells"},
        "details": {1: "half_cells", 2: "half_cells"},
        "fine_details": {1: "quarter_cells", 2: "quarter_cells"},
        "earlier": {0: "quarter_cells", 1: "quarter_cells"},
        "points": {0: "points"},
        "meanings": {0: "points"},
    }

    def forward(
        self,
        features: Tensor,
        is_recalled: Tensor,
        details: Tensor,
        fine_details: Tensor,
        points: Tensor,
        meanings: Tensor,
        earlier: Tensor,
        has_earlier: Tensor,
    ) -> tuple[Tensor, ...]:
        prompts, decoder = self.model.prompt_encoder, self.model.mask_decoder
        pixels = (points / 2 + 0.25) * prompts.input_image_size - 0.5
        sparse, dense = prompts(pixels[None, None], meanings[None, None], None, earlier[None, None])
        dense = torch.where(has_earlier, dense, prompts.no_mask_embed.weight[..., None, None])
        features = features + self.model.no_memory_embedding * ~is_recalled
        cells = features.shape[0]
        places = (torch.arange(cells) + 0.5) / (2 * cells) + 0.25
        grid = torch.stack([places.expand(cells, -1), places[:, None].expand(-1, cells)], dim=-1)
        own = torch.cat([decoder.obj_score_token.weight, decoder.iou_token.weight, decoder.mask_tokens.weight])
        tokens, seen = decoder.transformer(
            point_embeddings=torch.cat([own[None, None], sparse], dim=2),
            image_embeddings=features.permute(2, 0, 1) + dense,
            image_positional_embeddings=self.model.shared_image_embedding(grid[None]).permute(0, 3, 1, 2),
            attention_similarity=None,
        )
        presence, quality, masks = tokens[0, 0, :1], tokens[0, 0, 1:2], tokens[0, 0, 2 : len(own)]
        seen = decoder.upscale_conv1(seen.transpose(2, 3).reshape(1, -1, cells, cells)) + details
        seen = functional.gelu(decoder.upscale_conv2(functional.gelu(decoder.upscale_layer_norm(seen))) + fine_details)
        weights = torch.cat([mlp(masks[i : i + 1]) for i, mlp in enumerate(decoder.output_hypernetworks_mlps)])
        return (
            (weights @ seen[0].flatten(1)).reshape(-1, 4 * cells, 4 * cells),
            decoder.iou_prediction_head(quality)[0],
            self.model.object_pointer_proj(masks),
            decoder.pred_obj_score_head(presence)[0],
        )


class MemoryEncoder(Part):
    """What to remember of a close-up and the object's mask in it. An example's mask counts as certain."""

    outputs = ("cells",)

    def forward(self, features: Tensor, logits: Tensor, is_example: Tensor) -> tuple[Tensor]:
        logits = functional.interpolate(logits[None, None], CLOSE_UP, mode="bilinear")
        mask = torch.where(is_example, (logits > 0).float(), logits.sigmoid())
        scaled = mask * self.model.config.sigmoid_scale_for_mem_enc + self.model.config.sigmoid_bias_for_mem_enc
        cells, _ = self.model.memory_encoder(features.permute(2, 0, 1)[None], scaled)
        return (cells[0].flatten(1).T,)


class MemoryAttention(Part):
    """A close-up's features, once they have attended to the memories. An example's age is 0."""

    outputs = ("recalled",)
    open_axes: ClassVar = {name: {0: "memories"} for name in ("cells", "pointers", "ages")}

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        size, device = torch.Size([1, 1, MEMORY_CELLS, MEMORY_CELLS]), torch.device("cpu")
        self._view_codes, self._cell_codes = (
            part.position_encoding(size, device, torch.float32)[0].flatten(1).T.clone()
            for part in (model.vision_encoder.neck, model.memory_encoder)
        )

    def forward(self, features: Tensor, cells: Tensor, pointers: Tensor, ages: Tensor) -> tuple[Tensor]:
        age_codes = self.model.memory_temporal_positional_encoding[:, 0].roll(1, 0)  # the last is for examples
        pointer_ages = torch.where(ages > 0, ages, ages.max() + 1) / POINTER_SPAN
        angles = pointer_ages[:, None] / 10_000 ** (torch.arange(128) // 2 / 64)
        codes = self.model.temporal_positional_encoding_projection_layer(torch.cat([angles.sin(), angles.cos()], 1))
        width = cells.shape[-1]
        pointers = pointers.reshape(-1, 4, width)
        memories = torch.cat([cells.flatten(0, 1), pointers.flatten(0, 1)])
        positions = torch.cat(
            [(self._cell_codes + age_codes[ages]).flatten(0, 1), codes.repeat(1, 4).reshape(-1, width)]
        )
        recalled = self.model.memory_attention(
            features.flatten(0, 1)[:, None],
            memories[:, None],
            self._view_codes[:, None],
            positions[:, None],
            4 * ages.shape[0],
        )
        return (recalled.reshape(features.shape),)


PARTS = {"encoder": Encoder, "decoder": Decoder, "memory_encoder": MemoryEncoder, "memory_attention": MemoryAttention}

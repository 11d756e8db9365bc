"""How each family of models takes pictures. Frames arrive at their final size, so no image processor is needed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from neuse.errors import NotConfigured

if TYPE_CHECKING:
    from torch import Tensor

Size = tuple[int, int]  # width, height


class Architecture:
    """Describes a model from its config.json. `model` is its transformers model without the output head."""

    placeholder: str  # what the chat template writes for a picture
    decoder: str  # the attribute of `model` that holds the language model
    instruction = " Answer yes or no."  # follows each question
    picture_layers = 0  # how many of the decoder's layers need the picture's tokens; zero means all

    def __init__(self, config: dict[str, Any]) -> None:
        self.vision = config["vision_config"]

    def picture_size(self, width: int, height: int) -> Size:
        side = self.vision["image_size"]
        return (side, side) if isinstance(side, int) else (side[1], side[0])

    def picture_text(self, tokens: int) -> str:
        """Return what the placeholder becomes."""
        raise NotImplementedError

    def picture_inputs(self, pixels: Tensor) -> dict[str, Tensor]:
        """Return the model's arguments for normalised pictures x RGB x height x width."""
        return {"pixel_values": pixels}

    def encode(self, model: Any, pixels: Tensor) -> Tensor:
        """Return pictures x tokens x features."""
        import torch

        features = torch.cat(list(model.get_image_features(**self.picture_inputs(pixels)).pooler_output))
        return features.reshape(len(pixels), -1, features.shape[-1])

    def positions(self, model: Any, ids: Tensor, sizes: Sequence[Size]) -> Tensor:
        """Return the position ids of one row of tokens that holds pictures of these sizes, the tokens last."""
        import torch

        return torch.arange(ids.shape[-1])[None]

    def decoder_inputs(self, deeper: Tensor, is_picture: Tensor) -> dict[str, Any]:
        """Return the decoder's arguments for the features past those that stand in for the picture's tokens."""
        return {}


class SmolVlm(Architecture):
    placeholder, decoder = "<image>", "text_model"
    instruction = ""  # it answers so unasked, and is more often right

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        decoder = config["text_config"]
        # The 500M model has read the picture by then: with 18 its answers are as good as with all 32, with 14 not.
        if (decoder.get("hidden_size"), decoder.get("num_hidden_layers", 32)) == (960, 32):
            self.picture_layers = 18

    def picture_size(self, width: int, height: int) -> Size:
        patch = self.vision["patch_size"]
        scale = self.vision["image_size"] / max(width, height) / patch
        return max(round(width * scale), 1) * patch, max(round(height * scale), 1) * patch

    def picture_text(self, tokens: int) -> str:
        return f"<fake_token_around_image><global-img>{self.placeholder * tokens}<fake_token_around_image>"

    def picture_inputs(self, pixels: Tensor) -> dict[str, Tensor]:
        return {"pixel_values": pixels[None]}

    def encode(self, model: Any, pixels: Tensor) -> Tensor:
        """Encode a picture in its own proportions, and stretch the features rather than the pixels to a square.

        A 16:9 frame then has 576 patches, not 1,024, and nothing in it is distorted. For a square picture this is
        the model's own `get_image_features`.
        """
        from torch.nn.functional import interpolate

        tower = model.vision_model
        square = (tower.embeddings.num_patches_per_side,) * 2
        patches = tower.embeddings.patch_embedding(pixels)
        grid = patches.shape[2:]
        places = tower.embeddings.position_embedding.weight.T.unflatten(1, square)[None]
        states = (patches + interpolate(places, grid, mode="nearest-exact")).flatten(2).mT.contiguous()
        states = tower.post_layernorm(tower.encoder(states).last_hidden_state)
        stretched = interpolate(states.mT.unflatten(2, grid), square, mode="nearest-exact")
        features: Tensor = model.connector(stretched.flatten(2).mT.contiguous())
        return features


class InternVl(Architecture):
    placeholder, decoder = "<IMG_CONTEXT>", "language_model"

    def picture_text(self, tokens: int) -> str:
        return f"<img>{self.placeholder * tokens}</img>"


class QwenVl(Architecture):
    placeholder, decoder = "<|image_pad|>", "language_model"
    TOKENS = 256  # as many as InternVL gives a picture

    def picture_size(self, width: int, height: int) -> Size:
        cell = self.vision["patch_size"] * self.vision["spatial_merge_size"]
        columns = min(max(round(math.sqrt(self.TOKENS * width / height)), 1), self.TOKENS)
        return columns * cell, self.TOKENS // columns * cell

    def picture_text(self, tokens: int) -> str:
        return self.placeholder * tokens

    def picture_inputs(self, pixels: Tensor) -> dict[str, Tensor]:
        count, _, height, width = pixels.shape
        patch, merge = self.vision["patch_size"], self.vision["spatial_merge_size"]
        cells = pixels.reshape(count, 3, 1, height // patch // merge, merge, patch, -1, merge, patch)
        repeated = cells.expand(-1, -1, self.vision["temporal_patch_size"], *cells.shape[3:])
        patches = repeated.permute(0, 3, 6, 4, 7, 1, 2, 5, 8).flatten(0, 4).flatten(1)
        return {"pixel_values": patches, "image_grid_thw": self._grids([(width, height)] * count).to(pixels.device)}

    def encode(self, model: Any, pixels: Tensor) -> Tensor:
        import torch

        output = model.get_image_features(**self.picture_inputs(pixels))
        levels = [output.pooler_output, *(output.get("deepstack_features") or [])]  # Qwen3-VL feeds early layers too
        features = torch.cat([torch.cat(list(level)).reshape(-1, level[0].shape[-1]) for level in levels], dim=-1)
        return features.reshape(len(pixels), -1, features.shape[-1])

    def positions(self, model: Any, ids: Tensor, sizes: Sequence[Size]) -> Tensor:
        kinds = (ids == model.config.image_token_id).int()
        positions: Tensor = model.get_rope_index(ids, mm_token_type_ids=kinds, image_grid_thw=self._grids(sizes))[0]
        return positions

    def decoder_inputs(self, deeper: Tensor, is_picture: Tensor) -> dict[str, Any]:
        if not deeper.numel():
            return {}
        levels = deeper.flatten(0, -2).split(self.vision["out_hidden_size"], dim=-1)
        return {"visual_pos_masks": is_picture, "deepstack_visual_embeds": list(levels)}

    def _grids(self, sizes: Sequence[Size]) -> Tensor:
        import torch

        patch = self.vision["patch_size"]
        return torch.tensor([[1, height // patch, width // patch] for width, height in sizes])


FAMILIES = {"smolvlm": SmolVlm, "internvl": InternVl, "qwen2_5_vl": QwenVl, "qwen3_vl": QwenVl}


def architecture_of(model: str, config: dict[str, Any]) -> Architecture:
    kind = config.get("model_type")
    if kind not in FAMILIES:
        raise NotConfigured(
            f"The scorer cannot run {model}, whose type is {kind}; choose SmolVLM2, Qwen2.5-VL, Qwen3-VL "
            "or an InternVL checkpoint whose name ends in -hf."
        )
    return FAMILIES[kind](config)

"""A loaded model: pictures to features, and features with questions to log-odds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from neuse_scorer.backends.vlm.architectures import Architecture, Size
from neuse_scorer.backends.vlm.attention import PACKED
from neuse_scorer.backends.vlm.checkpoints import Checkpoint
from neuse_scorer.backends.vlm.prompt import Prompt

# On CUDA, flash attention rounds by the batch's size, and cuDNN's compiles anew for each length of question.
CUDA_KERNELS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
Stack = Callable[[Tensor, Sequence[Tensor], Sequence[int]], Tensor]  # (states, rotary tables, ends) to new states


class Network:
    def __init__(self, whole: Any, checkpoint: Checkpoint, architecture: Architecture, stacks: list[Stack]) -> None:
        """Take over a transformers model for image and text. Of its output head only yes and no are kept.

        `stacks` run the decoder's layers: the first with the pictures' tokens, and any second without. With none, the
        decoder runs as transformers wrote it.
        """
        self.prompt = Prompt(checkpoint, architecture)
        self.device: torch.device = whole.model.device
        self.dtype: torch.dtype = whole.model.dtype
        self.model = whole.model
        self._architecture, self._stacks = architecture, stacks
        self._kernels: Callable[[], AbstractContextManager[object]] = (
            partial(sdpa_kernel, CUDA_KERNELS) if self.device.type == "cuda" else nullcontext
        )
        self._decoder = getattr(self.model, architecture.decoder)
        self._decoder.config._attn_implementation = PACKED
        head = whole.get_output_embeddings().weight.detach()
        self._yes, self._no = (head[self.prompt.answer_ids(word)].cpu().double() for word in ("yes", "no"))
        self._mean, self._spread = (
            255 * torch.tensor(checkpoint.image_config[name], device=self.device).view(3, 1, 1)
            for name in ("image_mean", "image_std")
        )

    def normalised(self, pictures: Sequence[NDArray[np.uint8]]) -> Tensor:
        pixels = torch.from_numpy(np.stack(pictures)).to(self.device).permute(0, 3, 1, 2)
        return ((pixels - self._mean) / self._spread).to(self.dtype).contiguous()

    @torch.inference_mode()
    def encode(self, pictures: Sequence[NDArray[np.uint8]]) -> Tensor:
        """Return pictures x tokens x features, for pictures of one size."""
        with self._kernels():
            return self._architecture.encode(self.model, self.normalised(pictures))

    @torch.inference_mode()
    def ask(self, features: Tensor, size: Size, questions: Sequence[str]) -> list[list[float]]:
        """Ask each row of rows x pictures x tokens x features every question, all in one pass."""
        rows, pictures, tokens, _ = features.shape
        opening = self.prompt.opening(pictures, tokens)
        parts = [opening, *map(self.prompt.question, questions)]
        ends = list(accumulate(map(len, parts)))
        ids = torch.tensor([token for part in parts for token in part], device=self.device)
        is_picture = (ids == self.prompt.picture_id).expand(rows, -1)

        embeddings = self._decoder.get_input_embeddings()(ids).repeat(rows, 1, 1)
        width = embeddings.shape[-1]
        embeddings.masked_scatter_(is_picture[..., None], features[..., :width].contiguous())
        shared = self._architecture.positions(self.model, torch.tensor([opening]), [size] * pictures)
        own = torch.cat([torch.arange(len(part)) for part in parts[1:]]) + shared.max() + 1
        positions = torch.cat([shared, own.expand(*shared.shape[:-1], -1)], dim=-1).to(self.device)

        with self._kernels():
            if self._stacks:
                states, ends = self._decode_in_stacks(embeddings, positions, is_picture[0], ends)
            else:
                states = self._decoder(
                    inputs_embeds=embeddings,
                    position_ids=positions.expand(*positions.shape[:-2], rows, -1),
                    use_cache=False,
                    ends=ends,
                    **self._architecture.decoder_inputs(features[..., width:], is_picture),
                ).last_hidden_state
        last = states[:, [end - 1 for end in ends[1:]], None].float().cpu().double()
        yes, no = ((last * words).sum(dim=-1).logsumexp(dim=-1) for words in (self._yes, self._no))
        answers: list[list[float]] = (yes - no).tolist()
        return answers

    def _decode_in_stacks(
        self, states: Tensor, positions: Tensor, is_picture: Tensor, ends: list[int]
    ) -> tuple[Tensor, list[int]]:
        """Return the last states, and where the opening and the questions end in them."""
        rotation = self._decoder.rotary_emb(states, positions)
        states = self._stacks[0](states, rotation, ends)
        if len(self._stacks) > 1:
            states, *rotation = (each[:, ~is_picture] for each in (states, *rotation))
            ends = [end - int(is_picture.sum()) for end in ends]
            states = self._stacks[1](states, rotation, ends)
        return self._decoder.norm(states), ends


def run_layers(layers: Sequence[Any], states: Tensor, rotation: Sequence[Tensor], ends: Sequence[int]) -> Tensor:
    for layer in layers:
        states = layer(states, position_embeddings=rotation, ends=ends)
    return states

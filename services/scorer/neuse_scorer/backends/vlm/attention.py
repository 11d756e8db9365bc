"""Attention that lets many questions stand behind one picture, each blind to the others."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

PACKED = "neuse_packed"
QUESTION_PADDING = 32  # tokens; nearly every question is shorter


def packed_attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, *, ends: Sequence[int], **options: Any
) -> tuple[Tensor, None]:
    """Attend over a shared prefix that stops at `ends[0]` and questions that stop at the other ends.

    One block mask would do, but its cost grows with the square of the number of questions, and rounding would make
    each answer depend on its neighbours. Tensors are batch x heads x tokens x features.
    """
    shared, scale, dtype = ends[0], options.get("scaling"), query.dtype
    if query.is_cpu:  # where the fused kernel is no faster in fewer bits
        query, key, value = query.float(), key.float(), value.float()
    key, value = (part.repeat_interleave(query.shape[1] // part.shape[1], dim=1) for part in (key, value))
    prefix = [part[:, :, :shared] for part in (query, key, value)]
    outputs = [scaled_dot_product_attention(prefix[0], prefix[1], prefix[2], is_causal=True, scale=scale)]
    for start, end in pairwise(ends):
        keys = torch.cat([prefix[1], key[:, :, start:end]], dim=2)
        values = torch.cat([prefix[2], value[:, :, start:end]], dim=2)
        seen = torch.ones(end - start, keys.shape[2], dtype=torch.bool, device=query.device).tril(shared)
        outputs.append(scaled_dot_product_attention(query[:, :, start:end], keys, values, seen, scale=scale))
    return torch.cat([output.transpose(1, 2) for output in outputs], dim=1).to(dtype), None


def padded_length(tokens: int) -> int:
    """Questions share a pass only if this is the same for them, since rounding depends on the length of a row."""
    return tokens + -tokens % QUESTION_PADDING


AttentionInterface.register(PACKED, packed_attention)

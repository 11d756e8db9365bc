"""Eight-bit linear layers for x86 CPUs, with a scale for each token and each output, so that no token affects another.

A few features of a transformer dwarf the rest, which would round to nothing. Rotating inputs and weights alike leaves
their product as it was and spreads those few out.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor, nn

ROTATION_BLOCK = 64
SAFE_WEIGHT_LEVELS = 63  # with more, AVX2's sum of two products can overflow 16 bits
INPUT_LEVELS = 127
INPUT_ZERO = 128
_ROWS_AT_ONCE = 256  # so that they stay in the processor's cache


class Int8Linear(nn.Module):
    """Through FBGEMM, for large models: OpenVINO is no faster on those, and holds each weight twice."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        levels, steps = weight_levels(linear.weight, SAFE_WEIGHT_LEVELS)
        zeros = torch.zeros(len(levels), dtype=torch.int64)
        with warnings.catch_warnings(action="ignore"):  # torch plans to retire these tensors
            weight = torch._make_per_channel_quantized_tensor(levels, steps.double(), zeros, 0)
            self._weight = torch.ops.quantized.linear_prepack(weight, None)
        self._bias = None if linear.bias is None else linear.bias.detach().float().clone()

    def forward(self, inputs: Tensor) -> Tensor:
        rotated = _rotated(inputs)
        steps = _peaks(rotated) / INPUT_LEVELS
        product = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
        sums: Tensor = product(rotated.div_(steps), 1.0, INPUT_ZERO, self._weight).mul_(steps)
        return sums if self._bias is None else sums.add_(self._bias)


def replace_linears(model: nn.Module, kind: Callable[[nn.Linear], nn.Module] = Int8Linear) -> None:
    for name, child in model.named_children():
        if isinstance(child, nn.Linear) and child.in_features % ROTATION_BLOCK == 0:  # smaller blocks spread too little
            setattr(model, name, kind(child))
        else:
            replace_linears(child, kind)


def has_avx2() -> bool:
    return torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def weight_levels(weight: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """Return the rotated weights as whole numbers up to `most`, and the size of a step for each output."""
    levels, steps = [], []
    for rows in weight.detach().split(_ROWS_AT_ONCE):
        rotated = _rotated(rows.float())
        steps.append(_peaks(rotated) / most)
        levels.append(rotated.div_(steps[-1]).round_().to(torch.int8))
    return torch.cat(levels), torch.cat(steps).flatten()


@cache
def rotation(features: int) -> Tensor:
    """Return the Hadamard matrix that turns each block of a row of this length. It is its own transpose."""
    matrix = torch.ones(1, 1)
    while len(matrix) < math.gcd(features, ROTATION_BLOCK):
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix / math.sqrt(len(matrix))


def _peaks(rows: Tensor) -> Tensor:
    return torch.maximum(rows.amax(dim=-1, keepdim=True), -rows.amin(dim=-1, keepdim=True)).clamp_(min=1e-12)


def _rotated(rows: Tensor) -> Tensor:
    matrix = rotation(rows.shape[-1])
    return (rows.reshape(-1, len(matrix)) @ matrix).view(rows.shape)

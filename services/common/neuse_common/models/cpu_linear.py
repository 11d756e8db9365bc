"""Faster stand-ins for `torch.nn.Linear` on x86 CPUs, with weights laid out once."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor, nn

TYPICAL_TOKENS = 128
ROTATION_BLOCK = 64
WEIGHT_LEVELS = 63  # with more, AVX2's sum of two products can overflow 16 bits
INPUT_LEVELS = 127
INPUT_ZERO = 128
_ROWS_AT_ONCE = 256  # so that they stay in the processor's cache


class PackedLinear(nn.Module):
    """The same arithmetic, without reordering the weights on every call."""

    def __init__(self, linear: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach().to(dtype), TYPICAL_TOKENS)
        self._bias = None if linear.bias is None else linear.bias.detach().to(dtype)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, self._weight, self._bias, "none", [], "")
        return outputs


class Int8Linear(nn.Module):
    """Eight-bit products, with a scale for each token and each output, so that no token affects another.

    A few features of a transformer dwarf the rest, which would round to nothing. Rotating inputs and weights alike
    leaves their product as it was and spreads those few out.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight, self._steps = _weight_levels(linear)
        self._weight = torch.ops.onednn.qlinear_prepack(weight, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._bias = torch.zeros(len(weight)) if linear.bias is None else linear.bias.detach().float().clone()

    def forward(self, inputs: Tensor) -> Tensor:
        rotated = _rotated(inputs)
        steps = _peaks(rotated) / INPUT_LEVELS
        levels = rotated.div_(steps).add_(INPUT_ZERO + 0.5).to(torch.uint8)
        sums: Tensor = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, INPUT_ZERO, self._weight, self._steps, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._bias, sums, steps, out=sums)


class Int8DecodingLinear(nn.Module):
    """The same through FBGEMM, for a few tokens at a time: it is four times faster on those."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        levels, steps = _weight_levels(linear)
        zeros = torch.zeros(len(levels), dtype=torch.int64)
        with warnings.catch_warnings(
            action="ignore"
        ):  # torch plans to retire these tensors; see `fastest_for_decoding`
            weight = torch._make_per_channel_quantized_tensor(levels, steps.double(), zeros, 0)
            self._weight = torch.ops.quantized.linear_prepack(weight, None)
        self._bias = None if linear.bias is None else linear.bias.detach().float().clone()

    def forward(self, inputs: Tensor) -> Tensor:
        rotated = _rotated(inputs)
        steps = _peaks(rotated) / INPUT_LEVELS
        product = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
        sums: Tensor = product(rotated.div_(steps), 1.0, INPUT_ZERO, self._weight).mul_(steps)
        return sums if self._bias is None else sums.add_(self._bias)


def fastest_for_decoding() -> Callable[[nn.Linear], nn.Module]:
    has_fbgemm = torch.backends.quantized.engine in ("x86", "fbgemm")
    return Int8DecodingLinear if has_fbgemm and hasattr(torch, "_make_per_channel_quantized_tensor") else Int8Linear


def replace_linears(model: nn.Module, kind: Callable[[nn.Linear], nn.Module]) -> None:
    for name, child in model.named_children():
        if isinstance(child, nn.Linear) and child.in_features % ROTATION_BLOCK == 0:
            setattr(model, name, kind(child))
        else:
            replace_linears(child, kind)


def has_avx2() -> bool:
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def _weight_levels(linear: nn.Linear) -> tuple[Tensor, Tensor]:
    """Return the rotated weights as whole numbers, and the size of a step for each output."""
    levels, steps = [], []
    for rows in linear.weight.detach().split(_ROWS_AT_ONCE):
        rotated = _rotated(rows.float())
        steps.append(_peaks(rotated) / WEIGHT_LEVELS)
        levels.append(rotated.div_(steps[-1]).round_().to(torch.int8))
    return torch.cat(levels), torch.cat(steps).flatten()


def _peaks(rows: Tensor) -> Tensor:
    return torch.maximum(rows.amax(dim=-1, keepdim=True), -rows.amin(dim=-1, keepdim=True)).clamp_(min=1e-12)


def _rotated(rows: Tensor) -> Tensor:
    return (rows.reshape(-1, ROTATION_BLOCK) @ _hadamard()).view(rows.shape)


@cache
def _hadamard() -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < ROTATION_BLOCK:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix / math.sqrt(ROTATION_BLOCK)

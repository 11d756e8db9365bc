"""Eight-bit matrix products for x86 CPUs, as parts of OpenVINO graphs. Values in a graph are tokens x features."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from neuse_common.models.int8 import INPUT_LEVELS, SAFE_WEIGHT_LEVELS, rotation, weight_levels

# Importing OpenVINO sends usage statistics to its makers, unless this module of theirs cannot be imported.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino  # noqa: E402
from openvino import opset14 as ops  # noqa: E402

__all__ = ["Graph", "Value", "constant", "linear", "ops", "reshaped"]

Value = Any  # a node of a graph, or one of its outputs


class Graph:
    """A compiled graph that takes and gives tensors. Safe in threads."""

    def __init__(self, inputs: Sequence[Value], output: Value, streams: int = 1) -> None:
        """Each of the `streams` gets a share of the cores, and works on one set of inputs at a time."""
        settings = {
            "NUM_STREAMS": str(min(streams, torch.get_num_threads())),
            "INFERENCE_NUM_THREADS": torch.get_num_threads(),
            "ENABLE_CPU_PINNING": False,  # two models would otherwise be tied to the same cores
        }
        self._compiled = _core().compile_model(openvino.Model([output], list(inputs)), "CPU", settings)

    def run(self, runs: Sequence[Sequence[Tensor]]) -> list[Tensor]:
        """Return the output for each set of inputs."""
        requests = [self._compiled.create_infer_request() for _ in runs]  # all first: making one waits for a stream
        for request, inputs in zip(requests, runs, strict=True):
            request.start_async([each.contiguous().numpy() for each in inputs])
        for request in requests:
            request.wait()
        return [torch.tensor(request.get_output_tensor().data) for request in requests]


def linear(rows: Value, *layers: nn.Linear) -> Value:
    """Apply the layers and join their outputs, with the arithmetic of `neuse_common.models.int8`."""
    weight = torch.cat([layer.weight for layer in layers])
    matrix = rotation(weight.shape[1])
    blocks = ops.matmul(reshaped(rows, -1, len(matrix)), constant(matrix), False, True)
    rotated = reshaped(blocks, -1, weight.shape[1])

    peaks = ops.maximum(ops.reduce_max(ops.abs(rotated), [-1], True), constant(1e-12))
    outputs = ops.multiply(product(ops.divide(rotated, peaks), weight), peaks)
    if layers[0].bias is None:
        return outputs
    return ops.add(outputs, constant(torch.cat([layer.bias for layer in layers])))


def constant(value: Tensor | float) -> Value:
    return ops.constant(torch.as_tensor(value).detach().float().numpy())


def reshaped(value: Value, *shape: int) -> Value:
    """A zero keeps the size that the axis has."""
    return ops.reshape(value, list(shape), True)


def product(rows: Value, weight: Tensor) -> Value:
    """Multiply rotated rows within -1 and 1. OpenVINO finds whole numbers on both sides, and keeps them so."""
    limits = (-1 - 1 / INPUT_LEVELS, 1, -1 - INPUT_LEVELS, INPUT_LEVELS)
    levels = ops.fake_quantize(rows, *map(constant, limits), 256)
    capabilities = torch.cpu.get_capabilities()
    has_vnni = capabilities["avx512_vnni"] or capabilities["avx_vnni"]
    whole, steps = weight_levels(weight, 127 if has_vnni else SAFE_WEIGHT_LEVELS)
    steps = steps[:, None] / INPUT_LEVELS
    if not has_vnni:  # where OpenVINO's convolution is twice as fast as its matrix product
        whole, steps = whole[..., None, None], steps[..., None, None]
    weights = ops.multiply(ops.convert(ops.constant(whole.numpy()), "f32"), constant(steps))
    if has_vnni:
        return ops.matmul(levels, weights, False, True)
    picture = ops.transpose(reshaped(levels, 1, 1, -1, weight.shape[1]), [0, 3, 1, 2])
    sums = ops.convolution(picture, weights, [1, 1], [0, 0], [0, 0], [1, 1])
    return reshaped(ops.transpose(sums, [0, 2, 3, 1]), -1, len(weight))


@cache
def _core() -> Any:
    return openvino.Core()

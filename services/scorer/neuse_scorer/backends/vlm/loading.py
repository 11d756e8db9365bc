"""Loading a checkpoint in the number format that suits the hardware."""

from __future__ import annotations

from functools import partial
from typing import Any

import torch

from neuse.errors import NotConfigured
from neuse_common.models.int8 import has_avx2, replace_linears
from neuse_common.models.pretrained import load_model
from neuse_scorer.backends.vlm.architectures import Architecture
from neuse_scorer.backends.vlm.checkpoints import Checkpoint
from neuse_scorer.backends.vlm.network import Network, Stack, run_layers

MODEL_KIND = "AutoModelForImageTextToText"
ENCODER_STREAMS = 2  # pictures side by side. The decoder has one, since a question about the whole video comes alone


def load_network(checkpoint: Checkpoint, architecture: Architecture, device: str, precision: str) -> Network:
    whole = load_model(checkpoint, MODEL_KIND)
    chosen, precision = choose_format(device, precision)
    stacks = _decoder_stacks(getattr(whole.model, architecture.decoder), architecture.picture_layers, precision)
    if precision == "int8":
        if tower := getattr(whole.model, "vision_model", None):
            encoder_to_int8(tower)
        replace_linears(whole.model)
    move(whole.model, chosen, precision)
    return Network(whole, checkpoint, architecture, stacks)


def encoder_to_int8(tower: Any) -> None:
    from neuse_scorer.backends.vlm.int8_layers import Int8Encoder

    if Int8Encoder.fits(tower.config):
        tower.encoder = Int8Encoder(tower.encoder, ENCODER_STREAMS)


def move(model: Any, device: torch.device, precision: str) -> None:
    dtype = torch.float32 if precision == "int8" else getattr(torch, precision)
    for weight in model.parameters():  # not the buffers, which hold rotary frequencies in full precision
        weight.data = weight.data.to(device, dtype, copy=True)  # a copy, so that the file is not kept mapped
    model.to(device)
    if device.type == "cuda":
        _sum_in_one_order()


def choose_format(device: str, precision: str) -> tuple[torch.device, str]:
    """Return what the two settings come to on this machine."""
    chosen = choose_device(device)
    return chosen, _choose_precision(chosen, precision)


def choose_device(name: str) -> torch.device:
    counts = {"cuda": torch.cuda.device_count(), "mps": torch.mps.device_count(), "cpu": 1}
    device = torch.device(next(kind for kind in counts if counts[kind]) if name == "auto" else name)
    if (device.index or 0) >= counts[device.type]:
        raise NotConfigured(f"NEUSE_SCORER_DEVICE is {name}, but PyTorch finds no such device here.")
    return device


def _choose_precision(device: torch.device, name: str) -> str:
    if name == "int8" and not (device.type == "cpu" and has_avx2()):
        raise NotConfigured("NEUSE_SCORER_PRECISION=int8 is for x86 CPUs with AVX2.")
    if name != "auto":
        return name
    if device.type == "cuda":
        return "bfloat16" if torch.cuda.get_device_capability(device) >= (8, 0) else "float16"
    if device.type == "mps":
        return "bfloat16" if torch.backends.mps.is_macos_or_newer(14, 0) else "float32"
    return "int8" if has_avx2() else "float32"


def _sum_in_one_order() -> None:
    """Stop cuBLAS from splitting the sums of a small batch, which would make a score depend on what was cached."""
    torch.backends.cuda.preferred_blas_library("cublaslt")
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = (False, False)
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = (False, False)


def _decoder_stacks(decoder: Any, picture_layers: int, precision: str) -> list[Stack]:
    layers = list(decoder.layers)
    groups = [layers[:picture_layers], layers[picture_layers:]] if picture_layers else [layers]
    if precision == "int8":
        from neuse_scorer.backends.vlm.int8_layers import Int8DecoderLayers

        if Int8DecoderLayers.fits(decoder.config):
            del decoder.layers
            return [Int8DecoderLayers(group, decoder.config) for group in groups]
    return [partial(run_layers, group) for group in groups] if picture_layers else []

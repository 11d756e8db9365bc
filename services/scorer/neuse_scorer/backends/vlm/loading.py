"""Loading a checkpoint in the number format that suits the hardware."""

from __future__ import annotations

from functools import partial
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoModelForImageTextToText
from transformers.utils import logging

from neuse.errors import NotConfigured
from neuse_common.models.checkpoints import Checkpoint as AnyCheckpoint
from neuse_common.models.cpu_linear import Int8Linear, PackedLinear, has_avx2, replace_linears
from neuse_scorer.backends.vlm.architectures import Architecture
from neuse_scorer.backends.vlm.attention import BY_HEAD
from neuse_scorer.backends.vlm.checkpoints import Checkpoint
from neuse_scorer.backends.vlm.network import Network


def load_network(checkpoint: Checkpoint, architecture: Architecture, device: str, precision: str) -> Network:
    whole = load_model(checkpoint, "auto")  # only maps the files: each weight is read once, into its final form
    chosen, dtype = fit_to_hardware(whole.model, device, precision, layers=whole.model)
    if _packs_bfloat16(chosen, dtype) and architecture.plain_vision_attention:
        whole.config.vision_config._attn_implementation = BY_HEAD
    return Network(whole, checkpoint, architecture)


def fit_to_hardware(model: Any, device: str, precision: str, layers: Any) -> tuple[torch.device, torch.dtype]:
    """Move a model to its device and number format. The linear layers within `layers` get faster stand-ins."""
    chosen = choose_device(device)
    precision = choose_precision(chosen, precision)
    dtype = torch.float32 if precision == "int8" else getattr(torch, precision)
    if _packs_bfloat16(chosen, dtype):
        replace_linears(layers, partial(PackedLinear, dtype=dtype))
    elif precision == "int8":
        replace_linears(layers, Int8Linear)
    for weight in model.parameters():  # not the buffers, which hold rotary frequencies in full precision
        weight.data = weight.data.to(chosen, dtype, copy=True)  # a copy, so that the file is not kept mapped
    model.to(chosen)
    if chosen.type == "cuda" and torch.__version__ >= "2.10":
        _sum_in_one_order()
    return chosen, dtype


def load_model(checkpoint: AnyCheckpoint, dtype: torch.dtype | str, kind: Any = AutoModelForImageTextToText) -> Any:
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        loaded: Any = kind.from_pretrained(
            checkpoint.folder,
            dtype=dtype,
            local_files_only=True,
            use_safetensors=True,
            use_kernels=False,  # by default transformers fetches compiled code from the hub while it loads
            output_loading_info=True,
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise NotConfigured(f"The model in {checkpoint.folder} cannot be loaded ({reason}).") from error
    whole, outcome = loaded
    if outcome["missing_keys"]:  # transformers would fill them with random numbers
        raise NotConfigured(f"The model in {checkpoint.folder} lacks weights, such as {min(outcome['missing_keys'])}.")
    return whole


def choose_device(name: str) -> torch.device:
    counts = {"cuda": torch.cuda.device_count(), "mps": torch.mps.device_count(), "cpu": 1}
    device = torch.device(next(kind for kind in counts if counts[kind]) if name == "auto" else name)
    if (device.index or 0) >= counts[device.type]:
        raise NotConfigured(f"NEUSE_SCORER_DEVICE is {name}, but PyTorch finds no such device here.")
    return device


def choose_precision(device: torch.device, name: str) -> str:
    if name == "int8" and not (device.type == "cpu" and has_avx2()):
        raise NotConfigured("NEUSE_SCORER_PRECISION=int8 is for x86 CPUs with AVX2.")
    if name != "auto":
        return name
    if device.type == "cuda":
        return "bfloat16" if torch.cuda.get_device_capability(device) >= (8, 0) else "float16"
    if device.type == "mps":
        return "bfloat16" if torch.backends.mps.is_macos_or_newer(14, 0) else "float32"
    return "bfloat16" if _has_bfloat16() else "int8" if has_avx2() else "float32"


def _sum_in_one_order() -> None:
    """Stop cuBLAS from splitting the sums of a small batch, which would make a score depend on what was cached."""
    torch.backends.cuda.preferred_blas_library("cublaslt")
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = (False, False)
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = (False, False)


def _packs_bfloat16(device: torch.device, dtype: torch.dtype) -> bool:
    return device.type == "cpu" and dtype == torch.bfloat16 and _has_bfloat16()


def _has_bfloat16() -> bool:
    # oneDNN also says yes where it can only emulate the format.
    return bool(has_avx2() and torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported())

"""Loading a checkpoint in the number format that suits the hardware."""

from __future__ import annotations

import torch
from transformers import AutoModelForImageTextToText
from transformers.utils import logging

from neuse_scorer.backends.vlm.architectures import Architecture
from neuse_scorer.backends.vlm.attention import BY_HEAD
from neuse_scorer.backends.vlm.checkpoints import Checkpoint
from neuse_scorer.backends.vlm.network import Network


def load_network(checkpoint: Checkpoint, architecture: Architecture, device: str, precision: str) -> Network:
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    if precision == "auto":
        precision = "bfloat16" if torch.ops.mkldnn._is_mkldnn_bf16_supported() else "float32"
    whole = AutoModelForImageTextToText.from_pretrained(
        checkpoint.folder, dtype=getattr(torch, precision), local_files_only=True
    )
    if precision == "bfloat16":
        whole.config.vision_config._attn_implementation = BY_HEAD
    return Network(whole, checkpoint, architecture)

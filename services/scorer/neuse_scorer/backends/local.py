"""The `transformers` plugin: SmolVLM2, InternVL or Qwen-VL in this process. torch is imported only to run one."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from neuse.v1.media_pb2 import Progress
from neuse_common.models import alone_with_transformers
from neuse_scorer.backend import Backend, Context, Identity, Query
from neuse_scorer.backends.siglip import SiglipScorer
from neuse_scorer.backends.vlm import checkpoints
from neuse_scorer.backends.vlm.architectures import Architecture, architecture_of
from neuse_scorer.backends.vlm.wording import WORDING

if TYPE_CHECKING:
    from neuse_scorer.backends.vlm.answering import Answerer

SMALL_MODEL = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
LARGE_MODEL = "OpenGVLab/InternVL3-8B-hf"  # of the paper's family and size
LARGE_MODEL_GPU_BYTES = 21 << 30  # 16 GB of weights and room to work: a 24 GB card
GPU_BATCH, CPU_BATCH = 8, 4  # frames


class TransformersScorer(Backend):
    reads_whole_video = True
    self_tested = True
    _checkpoint: checkpoints.Checkpoint | None = None
    _answerer: Answerer

    @property
    def batch_size(self) -> int:  # type: ignore[override]
        return GPU_BATCH if self._gpu_bytes else CPU_BATCH

    def identity(self) -> Identity:
        self._checkpoint = self._checkpoint or checkpoints.on_disk(self._name)
        if not self._checkpoint:
            return Identity(self._name, revision="", wording="")
        variant = f"{self.settings.scorer_device} {self.settings.scorer_precision} {bool(self._gpu_bytes)}"
        variant += f" {self._architecture.picture_layers}"
        return Identity(self._name, self._checkpoint.revision, WORDING + self._architecture.instruction, variant)

    def companion(self) -> Backend:
        return SiglipScorer(self.settings)

    def picture_size(self, width: int, height: int) -> tuple[int, int]:
        return self._architecture.picture_size(width, height)

    def load(self, context: Context) -> None:
        self._checkpoint = self._checkpoint or checkpoints.on_disk(self._name)
        self._checkpoint = self._checkpoint or checkpoints.download(self._name, context)
        architecture, settings = self._architecture, self.settings
        context.report(Progress(stage="Loading the model"))
        with alone_with_transformers():
            from neuse_scorer.backends.vlm.answering import Answerer
            from neuse_scorer.backends.vlm.loading import load_network
        network = load_network(self._checkpoint, architecture, settings.scorer_device, settings.scorer_precision)
        self._answerer = Answerer(network, self.identity())

    def log_odds(self, queries: Sequence[Query], context: Context) -> list[list[float]]:
        return self._answerer.log_odds(queries, context)

    @cached_property
    def _name(self) -> str:
        return self.settings.scorer_model or (LARGE_MODEL if self._gpu_bytes >= LARGE_MODEL_GPU_BYTES else SMALL_MODEL)

    @cached_property
    def _architecture(self) -> Architecture:
        assert self._checkpoint, "the identity comes first"
        return architecture_of(self._name, self._checkpoint.config)

    @cached_property
    def _gpu_bytes(self) -> int:
        """The whole memory of the CUDA card in use, not what is free, so that the default is the same every day."""
        device = self.settings.scorer_device
        if not (device.startswith("cuda") or (device == "auto" and shutil.which("nvidia-smi"))):
            return 0
        import torch

        index = int(device.partition(":")[2] or 0)
        return torch.cuda.get_device_properties(index).total_memory if index < torch.cuda.device_count() else 0

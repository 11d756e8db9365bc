"""The `transformers` plugin: SmolVLM2, InternVL or Qwen-VL in this process."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from neuse.v1.media_pb2 import Progress
from neuse_scorer.backend import Backend, Context, Identity, Query
from neuse_scorer.backends.vlm import checkpoints
from neuse_scorer.backends.vlm.architectures import Architecture, architecture_of

if TYPE_CHECKING:
    from neuse_scorer.backends.vlm.network import Network

SMALL_MODEL = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"


class TransformersScorer(Backend):
    _checkpoint: checkpoints.Checkpoint | None = None
    _network: Network

    @cached_property
    def _name(self) -> str:
        return self.settings.scorer_model or SMALL_MODEL

    @cached_property
    def _architecture(self) -> Architecture:
        self.identity()
        assert self._checkpoint
        return architecture_of(self._name, self._checkpoint.config)

    def identity(self) -> Identity:
        self._checkpoint = self._checkpoint or checkpoints.on_disk(self._name)
        revision = self._checkpoint.revision if self._checkpoint else ""
        return Identity(self._name, revision, "0", f"{self.settings.scorer_device} {self.settings.scorer_precision}")

    def picture_size(self, width: int, height: int) -> tuple[int, int]:
        return self._architecture.picture_size(width, height)

    def load(self, context: Context) -> None:
        self._checkpoint = checkpoints.on_disk(self._name) or checkpoints.download(self._name, context)
        context.report(Progress(stage="Loading the model"))
        from neuse_scorer.backends.vlm.loading import load_network

        settings = self.settings
        self._network = load_network(
            self._checkpoint, self._architecture, settings.scorer_device, settings.scorer_precision
        )

    def log_odds(self, queries: Sequence[Query], context: Context) -> list[list[float]]:
        answers = []
        for query in queries:
            features = self._network.encode([picture.pixels for picture in query.pictures])
            height, width, _ = query.pictures[0].pixels.shape
            questions = [f" {text}? Answer yes or no." for text in query.propositions]
            answers += self._network.ask(features[None], (width, height), "Does this image show that", questions)
        return answers

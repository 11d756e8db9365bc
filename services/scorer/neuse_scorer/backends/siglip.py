"""SigLIP as a back end: how well a statement describes a picture. torch is imported only to run it.

Its levels say little about whether a statement is true, but they follow changes well, at a tenth of a vision-language
model's cost. So it is no plugin of its own, and serves as the `companion` of the `transformers` plugin.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from neuse.errors import NotConfigured
from neuse_common.models import alone_with_transformers
from neuse_common.models.checkpoints import Checkpoint
from neuse_scorer.backend import Backend, Context, Identity, Query

if TYPE_CHECKING:
    from neuse_scorer.backends.vlm.matching import Matcher

DEFAULT_MODEL = "google/siglip2-base-patch16-224"
DEFAULT_SIDE = 224  # pixels; a config.json leaves out the values that are transformers' defaults


class SiglipCheckpoint(Checkpoint):
    noun = "companion model"

    def check_config(self, model: str) -> None:
        if self.config.get("model_type") != "siglip":
            raise NotConfigured(f"The companion model {model} is no SigLIP model of a fixed resolution.")

    @property
    def missing(self) -> list[str]:
        return super().missing + self.lacking("tokenizer.json")


class SiglipScorer(Backend):
    batch_size = 8
    _checkpoint: SiglipCheckpoint | None = None
    _matcher: Matcher

    def identity(self) -> Identity:
        self._checkpoint = self._checkpoint or SiglipCheckpoint.on_disk(self._name)
        variant = f"{self.settings.scorer_device} {self.settings.scorer_precision}"
        return Identity(self._name, self._checkpoint.revision if self._checkpoint else "", "lower case", variant)

    def picture_size(self, width: int, height: int) -> tuple[int, int]:
        assert self._checkpoint, "the identity comes first"
        side = self._checkpoint.config.get("vision_config", {}).get("image_size", DEFAULT_SIDE)
        return side, side

    def load(self, context: Context) -> None:
        self._checkpoint = self._checkpoint or SiglipCheckpoint.on_disk(self._name)
        self._checkpoint = self._checkpoint or SiglipCheckpoint.download(self._name, context.report, context.pause)
        self._checkpoint.check_config(self._name)
        with alone_with_transformers():
            from neuse_scorer.backends.vlm.matching import Matcher

        self._matcher = Matcher(self._checkpoint, self.identity(), self.settings)

    def log_odds(self, queries: Sequence[Query], context: Context) -> list[list[float]]:
        return self._matcher.log_odds(queries, context)

    @property
    def _name(self) -> str:
        return self.settings.scorer_companion_model or DEFAULT_MODEL

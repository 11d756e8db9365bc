"""The files of a vision-language model."""

from __future__ import annotations

from typing import Any

from neuse_common.models.checkpoints import ChatCheckpoint
from neuse_scorer.backend import Context
from neuse_scorer.backends.vlm.architectures import architecture_of


class Checkpoint(ChatCheckpoint):
    noun = "scorer model"

    def check_config(self, model: str) -> None:
        architecture_of(model, self.config)

    @property
    def missing(self) -> list[str]:
        return super().missing + ([] if self.image_config else ["preprocessor_config.json"])

    @property
    def image_config(self) -> dict[str, Any]:
        return self.json("processor_config.json").get("image_processor") or self.json("preprocessor_config.json")


on_disk = Checkpoint.on_disk


def download(model: str, context: Context) -> Checkpoint:
    return Checkpoint.download(model, context.report, context.pause)

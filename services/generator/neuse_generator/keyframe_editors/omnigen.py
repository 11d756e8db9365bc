"""Keyframe edits by OmniGen on this machine, as in the paper."""

from __future__ import annotations

import re

from PIL.Image import Image

from neuse_generator.generators.pipelines import Checkpoint, Pipelines, Weights, require
from neuse_generator.plugin import LocalKeyframeEditor, Size, Step

require("torchvision")
CHECKPOINT = Checkpoint(Weights.OMNIGEN, "OmniGenPipeline")
SIZES = (Size(1024, 576), Size(576, 1024), Size(1024, 768), Size(768, 1024), Size(1024, 1024))
STEPS = 50


class OmniGen(LocalKeyframeEditor):
    def __init__(self) -> None:
        self._pipelines = Pipelines()
        self.sizes = [Size(*size) for size in self._pipelines.settings.diffusers_sizes or SIZES]

    def edit(self, image: Image, instruction: str, seed: int | None, step: Step) -> Image:
        words = re.sub(r"<\|[^|]*\|>", " ", instruction)  # the model's own markup
        result = self._pipelines.run(
            CHECKPOINT,
            STEPS,
            seed,
            lambda stage, done, total: step("Editing the keyframe" if total else stage, done, total),
            prompt=f"<img><|image_1|></img> {words}",
            input_images=[image],
            max_input_image_size=max(image.size),
            use_input_image_size_as_output=True,
        )
        edited: Image = result.images[0]
        return edited

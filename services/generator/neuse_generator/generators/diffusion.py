"""CogVideoX, Wan and LTX-Video on this machine, through diffusers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from neuse.errors import NotConfigured
from neuse_generator.footage import write_video
from neuse_generator.generators.pipelines import Checkpoint, Pipelines, Weights, require
from neuse_generator.plugin import HD, LocalGenerator, Model, Shot, Size, Step

require("ftfy")  # Wan's image pipeline needs it, and diffusers does not say so
CHARACTERS_PER_TOKEN = 4  # the text encoders silently drop the end of a longer prompt
WAN_UNWANTED = (  # the faults that the negative prompt of Wan's own code lists
    "overexposed, oversaturated, grey cast, blurred, JPEG artifacts, low quality, still picture, no motion, subtitles, "
    "painting, deformed limbs, extra or fused fingers, badly drawn hands and faces, cluttered or crowded background, "
    "walking backwards"
)


@dataclass(frozen=True)
class Variant:
    """One model's limits and settings. `seconds * rate + 1` frames must be a count that it accepts: 4k+1 or 8k+1."""

    name: str
    checkpoints: Sequence[Checkpoint]  # for no keyframe, for the first, and for both if it can
    rate: int
    max_seconds: int
    sizes: Sequence[Size]
    size_multiple: int
    max_tokens: int
    steps: int
    guidance: float
    unwanted: str = ""  # the negative prompt of every order, which the user's own extends


class DiffusionGenerator(LocalGenerator):
    variants: ClassVar[Sequence[Variant]]

    def __init__(self) -> None:
        self._pipelines = Pipelines()
        self.models = [self._model(variant) for variant in self.variants]

    def prepare(self, shot: Shot, step: Step) -> None:
        self._pipelines.load(self._variant(shot).checkpoints[len(shot.keyframes)], step)

    def generate(self, shot: Shot, output: Path, step: Step) -> None:
        variant = self._variant(shot)
        frame_count = round(shot.seconds) * variant.rate + 1
        checkpoint = variant.checkpoints[len(shot.keyframes)]
        arguments = {
            "prompt": shot.prompt,
            "negative_prompt": ", ".join(filter(None, (shot.negative_prompt, variant.unwanted))),
            "width": shot.size.width,
            "height": shot.size.height,
            "num_frames": frame_count,
            "guidance_scale": variant.guidance,
            "output_type": "pil",
        }
        arguments |= self._arguments(shot, variant, frame_count)
        self._adjust(self._pipelines.load(checkpoint, step), shot)
        result = self._pipelines.run(checkpoint, variant.steps, shot.seed, step, **arguments)
        write_video(result.frames[0][:frame_count], variant.rate, output)

    def _arguments(self, shot: Shot, variant: Variant, frame_count: int) -> dict[str, Any]:
        """Return the pipeline's arguments for the keyframes, and those in which this family differs."""
        return dict(zip(("image", "last_image"), shot.keyframes, strict=False))

    def _adjust(self, pipeline: Any, shot: Shot) -> None:
        """Set what a pipeline takes no argument for."""

    def _variant(self, shot: Shot) -> Variant:
        return next(variant for variant in self.variants if variant.name == shot.model)

    def _model(self, variant: Variant) -> Model:
        sizes = [Size(*size) for size in self._pipelines.settings.diffusers_sizes or variant.sizes]
        if any(side % variant.size_multiple for size in sizes for side in size):
            raise NotConfigured(f"{variant.name} needs NEUSE_DIFFUSERS_SIZES in multiples of {variant.size_multiple}.")
        return Model(
            variant.name,
            range(1, variant.max_seconds + 1),
            dict.fromkeys(sizes, 0),
            last_frame=len(variant.checkpoints) > 2,
            negative_prompt=True,
            max_prompt_length=variant.max_tokens * CHARACTERS_PER_TOKEN,
        )


class CogVideoX(DiffusionGenerator):
    variants = (
        Variant(
            "cogvideox-5b",
            (
                Checkpoint(Weights.COGVIDEOX_TEXT, "CogVideoXPipeline"),
                Checkpoint(Weights.COGVIDEOX_IMAGE, "CogVideoXImageToVideoPipeline"),
            ),
            rate=8,
            max_seconds=6,
            sizes=(Size(720, 480),),
            size_multiple=16,
            max_tokens=226,
            steps=50,
            guidance=6,
        ),
    )

    def _arguments(self, shot: Shot, variant: Variant, frame_count: int) -> dict[str, Any]:
        if not shot.first_frame:
            return {}
        # At any other length, diffusers puts a fixed position embedding in the place of the one that was learned.
        trained_frame_count = variant.max_seconds * variant.rate + 1
        return {"image": shot.first_frame, "num_frames": trained_frame_count, "use_dynamic_cfg": True}


def _wan(name: str, text: Weights, *image: Weights, **rules: Any) -> Variant:
    checkpoints = [Checkpoint(text, "WanPipeline", ("vae",))]
    checkpoints += [Checkpoint(weights, "WanImageToVideoPipeline", ("vae", "image_encoder")) for weights in image]
    usual: dict[str, Any] = {"rate": 16, "sizes": HD, "size_multiple": 16, "steps": 50, "guidance": 5}
    return Variant(name, checkpoints, max_seconds=5, max_tokens=512, unwanted=WAN_UNWANTED, **(usual | rules))


class Wan(DiffusionGenerator):
    variants = (
        # Its pipeline takes a last frame, and silently ignores it.
        _wan(
            "wan2.2-5b",
            Weights.WAN_5B,
            Weights.WAN_5B,
            rate=24,
            sizes=(Size(1280, 704), Size(704, 1280)),
            size_multiple=32,
        ),
        _wan(
            "wan2.2-a14b",
            Weights.WAN_A14B_TEXT,
            Weights.WAN_A14B_IMAGE,
            sizes=(Size(832, 480), Size(480, 832), *HD),
            steps=40,
            guidance=3.5,
        ),
        _wan("wan2.1-14b", Weights.WAN_14B_TEXT, Weights.WAN_14B_IMAGE, Weights.WAN_14B_LAST_FRAME),
    )

    def _arguments(self, shot: Shot, variant: Variant, frame_count: int) -> dict[str, Any]:
        if _is_a14b_text(shot):
            return {"guidance_scale": 4, "guidance_scale_2": 3}  # for its expert at high noise, and at low
        return super()._arguments(shot, variant, frame_count)

    def _adjust(self, pipeline: Any, shot: Shot) -> None:
        # Wan's own settings: 12 for that model, and else 5, or 3 at 480p.
        shift = 12.0 if _is_a14b_text(shot) else 3.0 if min(shot.size) <= 480 else 5.0
        name = "flow_shift" if "flow_shift" in pipeline.scheduler.config else "shift"  # schedulers differ
        pipeline.scheduler = pipeline.scheduler.from_config(pipeline.scheduler.config, **{name: shift})


def _is_a14b_text(shot: Shot) -> bool:
    return shot.model == "wan2.2-a14b" and not shot.first_frame


class Ltx(DiffusionGenerator):
    variants = (
        Variant(
            "ltx-video-0.9.5",
            (Checkpoint(Weights.LTX, "LTXConditionPipeline"),) * 3,
            rate=24,
            max_seconds=10,
            sizes=(Size(768, 512), Size(512, 768), Size(896, 512), Size(512, 896), Size(640, 640)),
            size_multiple=32,
            max_tokens=256,
            steps=40,
            guidance=3,
            unwanted="worst quality, inconsistent motion, blurry, jittery, distorted",
        ),
    )

    def _arguments(self, shot: Shot, variant: Variant, frame_count: int) -> dict[str, Any]:
        from diffusers.pipelines.ltx.pipeline_ltx_condition import LTXVideoCondition

        # Given as `image=[first, last]`, the pipeline would drop the last.
        places = zip(shot.keyframes, (0, frame_count - 1), strict=False)
        return {
            "conditions": [LTXVideoCondition(image=image, frame_index=index) for image, index in places] or None,
            "frame_rate": variant.rate,
            "decode_timestep": 0.05,
            "decode_noise_scale": 0.025,
        }

"""Loading and running diffusers pipelines, one in memory at a time. torch is imported only when one runs."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from pydantic import PositiveInt

from neuse.errors import NotConfigured
from neuse_common.settings import EnvironmentSettings
from neuse_generator.generators import providers
from neuse_generator.plugin import Step
from neuse_generator.settings import Names, Sizes

GIB = 1 << 30
WORKING_BYTES = 8 * GIB  # besides the weights, for activations and tiled decoding
Offload = Literal["auto", "none", "model", "sequential"]


class Weights(StrEnum):
    """The repositories that may be loaded. NEUSE_DIFFUSERS_WEIGHTS can replace each with a folder or another one."""

    COGVIDEOX_TEXT = "THUDM/CogVideoX-5b"
    COGVIDEOX_IMAGE = "THUDM/CogVideoX-5b-I2V"
    WAN_5B = "Wan-AI/Wan2.2-TI2V-5B-Diffusers"
    WAN_A14B_TEXT = "Wan-AI/Wan2.2-T2V-A14B-Diffusers"
    WAN_A14B_IMAGE = "Wan-AI/Wan2.2-I2V-A14B-Diffusers"
    WAN_14B_TEXT = "Wan-AI/Wan2.1-T2V-14B-Diffusers"
    WAN_14B_IMAGE = "Wan-AI/Wan2.1-I2V-14B-720P-Diffusers"
    WAN_14B_LAST_FRAME = "Wan-AI/Wan2.1-FLF2V-14B-720P-diffusers"
    LTX = "Lightricks/LTX-Video-0.9.5"
    OMNIGEN = "Shitao/OmniGen-v1-diffusers"


class DiffusersSettings(EnvironmentSettings):
    diffusers_weights: Names = ()  # each "REPOSITORY=FOLDER" or "REPOSITORY=OTHER REPOSITORY"
    diffusers_sizes: Sizes | None = None
    diffusers_steps: PositiveInt | None = None
    diffusers_device: str = ""
    diffusers_offload: Offload = "auto"


@dataclass(frozen=True)
class Checkpoint:
    weights: Weights
    pipeline: str  # a class of diffusers
    float32_parts: tuple[str, ...] = ()


_loaded: dict[tuple[str, str, str, str], Any] = {}


def require(*modules: str) -> None:
    """Raise ModuleNotFoundError for a missing package, without the seconds that importing it would take."""
    for module in ("torch", "diffusers", "transformers", "accelerate", *modules):
        if find_spec(module) is None:
            raise ModuleNotFoundError(f"No module named {module!r}", name=module)


class Pipelines:
    def __init__(self) -> None:
        self.settings = DiffusersSettings.load()
        self._replacements = dict(map(_replacement, self.settings.diffusers_weights))

    def run(self, checkpoint: Checkpoint, steps: int, seed: int | None, step: Step, **arguments: Any) -> Any:
        pipeline = self.load(checkpoint, step)
        import torch

        steps = self.settings.diffusers_steps or steps
        noise = torch.Generator()  # on the CPU, so that a seed means the same on every device
        noise.manual_seed(noise.seed() if seed is None else seed)

        def after_step(pipeline: Any, index: int, timestep: Any, tensors: dict[str, Any]) -> dict[str, Any]:
            # This raises on a cancel. The pipeline's own interrupt flag would still decode the video.
            step("Generating", index + 1, steps)
            return tensors

        step("Generating", 0, steps)
        try:
            with _within_memory(checkpoint):
                return pipeline(
                    num_inference_steps=steps, generator=noise, callback_on_step_end=after_step, **arguments
                )
        finally:
            pipeline.maybe_free_model_hooks()

    def load(self, checkpoint: Checkpoint, step: Step) -> Any:
        step(f"Loading {checkpoint.weights}", 0, 0)
        # Keep transformers from downloading compiled kernels for a text encoder. diffusers has no argument for that.
        os.environ.setdefault("USE_HUB_KERNELS", "0")
        import diffusers
        import torch

        source = self._replacements.get(checkpoint.weights, checkpoint.weights.value)
        device = self._device(checkpoint)
        key = (source, checkpoint.pipeline, str(device), self.settings.diffusers_offload)
        if key not in _loaded:
            _loaded.clear()
            gc.collect()
            torch.cuda.empty_cache()
            dtypes = dict.fromkeys(checkpoint.float32_parts, torch.float32)
            dtypes["default"] = torch.float32 if device.type == "cpu" else torch.bfloat16
            try:
                pipeline = getattr(diffusers, checkpoint.pipeline).from_pretrained(source, dtype=dtypes)
            except (OSError, ValueError) as error:
                raise NotConfigured(f"Cannot load {source} ({providers.describe(error)}).") from None
            pipeline.set_progress_bar_config(disable=True)
            pipeline.vae.enable_tiling()
            with _within_memory(checkpoint):
                _place(pipeline, device, self.settings.diffusers_offload)
            _loaded[key] = pipeline
        return _loaded[key]

    def _device(self, checkpoint: Checkpoint) -> Any:
        import torch

        if self.settings.diffusers_device:
            return torch.device(self.settings.diffusers_device)
        accelerator = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
        if accelerator is None and checkpoint.weights not in self._replacements:
            raise NotConfigured(
                f"There is no GPU here, and {checkpoint.weights} is a download of many gigabytes that takes hours "
                "on a CPU; set NEUSE_DIFFUSERS_DEVICE=cpu to run it all the same."
            )
        return accelerator or torch.device("cpu")


@contextmanager
def _within_memory(checkpoint: Checkpoint) -> Iterator[None]:
    import torch

    try:
        yield
    except torch.OutOfMemoryError:
        _loaded.clear()
        raise NotConfigured(
            f"{checkpoint.weights} does not fit the GPU's memory; set NEUSE_DIFFUSERS_OFFLOAD=sequential, "
            "or ask for a smaller or shorter clip."
        ) from None


def chosen_offload(part_bytes: list[int], free_bytes: int) -> Offload:
    """Return the fastest way to hold a pipeline's parts that fits a GPU."""
    if sum(part_bytes) + WORKING_BYTES <= free_bytes:
        return "none"
    return "model" if max(part_bytes) + WORKING_BYTES <= free_bytes else "sequential"


def _place(pipeline: Any, device: Any, offload: Offload) -> None:
    import torch

    if offload == "auto" and device.type == "cuda":
        parts = [part for part in pipeline.components.values() if isinstance(part, torch.nn.Module)]
        part_bytes = [sum(weight.nbytes for weight in part.parameters()) for part in parts]
        offload = chosen_offload(part_bytes, torch.cuda.mem_get_info(device)[0])
    if device.type == "cpu" or offload in ("auto", "none"):
        pipeline.to(device)
    elif offload == "model":
        pipeline.enable_model_cpu_offload(device=device)
    else:
        pipeline.enable_sequential_cpu_offload(device=device)


def _replacement(entry: str) -> tuple[str, str]:
    weights, _, source = (part.strip() for part in entry.partition("="))
    if not source or weights not in list(Weights):
        raise NotConfigured(
            f"NEUSE_DIFFUSERS_WEIGHTS holds REPOSITORY=FOLDER pairs, and the repositories are {', '.join(Weights)}."
        )
    folder = Path(source).expanduser()
    if (folder.is_absolute() or source.startswith(".")) and not (folder / "model_index.json").is_file():
        raise NotConfigured(f"NEUSE_DIFFUSERS_WEIGHTS names {source}, which holds no diffusers pipeline.")
    return weights, str(folder) if folder.is_absolute() else source

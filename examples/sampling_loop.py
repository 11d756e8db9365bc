"""Uses neuse as a filter in a sampling loop: generates until a video shows its prompt.

python examples/sampling_loop.py Wan-AI/Wan2.1-T2V-1.3B-Diffusers "A bird lands, then flies away" bird.mp4

Each sample is checked while the next one is being generated. For a reward, use `checked.probability`.
"""

import sys
from collections.abc import Iterator

import torch
from diffusers import DiffusionPipeline

from neuse.v1.editor_pb2 import RenderRequest
from neuse_client import Client

SEEDS = range(8)
FRAMES_PER_SECOND = 16  # Wan 2.1's


def first_that_passes(pipeline: DiffusionPipeline, prompt: str, output: str, **settings: object) -> bool:
    def samples() -> Iterator[object]:
        for seed in SEEDS:
            yield pipeline(prompt=prompt, generator=torch.Generator().manual_seed(seed), **settings).frames[0]

    with Client() as neuse:
        for checked in neuse.check_many(samples(), prompt, fps=FRAMES_PER_SECOND):
            print(f"Seed {SEEDS[checked.index]}: {checked.probability:.2f}. {checked.summary}")
            if checked.result and checked.satisfied:
                rendered = neuse.editor.render(RenderRequest(clips=checked.result.draft.clips))
                neuse.media.download(rendered.digest, output)
                return True
    return False


if __name__ == "__main__":
    model, prompt, output = sys.argv[1:]
    pipeline = DiffusionPipeline.from_pretrained(model, dtype=torch.bfloat16)
    pipeline.to(torch.accelerator.current_accelerator(check_available=True) or "cpu")
    sys.exit(0 if first_that_passes(pipeline, prompt, output) else 1)

"""An internal generator that repeats the first frame. It serves orders for a keyframe edit alone, from `neuse try`."""

from __future__ import annotations

from pathlib import Path

from neuse_generator.footage import write_video
from neuse_generator.plugin import HD, LocalGenerator, Model, Shot, Step

RATE = 4


class Still(LocalGenerator):
    models = (Model("still", (1,), dict.fromkeys(HD, 0), text_to_video=False),)

    def generate(self, shot: Shot, output: Path, step: Step) -> None:
        write_video(shot.keyframes * RATE, RATE, output)

"""Two takes of one shot, made by panning over three CC0 photographs that scikit-image ships.

The coffee is by Rachel Michetti, the wall is from CC0 Textures, and the cat is by Stefan van der Walt. Neither take
shows the prompt. The first goes from the coffee to the wall and stays there. The second starts on a frame of that wall
and finds the cat; as if a generator had made it, it is smaller and its colours have drifted.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import av
from PIL import Image, ImageEnhance, ImageOps
from skimage import data

PROMPT = "A cup of coffee is on a saucer, and then a cat appears."
WIDTH, HEIGHT, RATE = 720, 480, 24
PANEL = (WIDTH + 60, HEIGHT + 40)


def write_takes(folder: Path) -> tuple[Path, Path]:
    """Return the take that lacks the cat, and the one that lacks the coffee."""
    wall = ImageOps.colorize(Image.fromarray(data.brick()), "#2a1208", "#f0c8a0")
    scene = Image.new("RGB", (3 * PANEL[0], PANEL[1]))
    for place, photograph in enumerate((Image.fromarray(data.coffee()), wall, Image.fromarray(data.chelsea()))):
        scene.paste(photograph.resize(PANEL, Image.Resampling.LANCZOS), (place * PANEL[0], 0))

    def view(seconds: float, pans: list[float], size: tuple[int, int]) -> Image.Image:
        """The camera drifts slowly, and moves on by one photograph in the second after each time in `pans`."""
        shares = [min(max(seconds - start, 0), 1) for start in pans]
        left = 6 * seconds + PANEL[0] * sum(share**2 * (3 - 2 * share) for share in shares)
        return scene.resize(size, box=(left, 20, left + WIDTH, 20 + HEIGHT))

    takes = folder / "take1.mp4", folder / "take2.mp4"
    _film(takes[0], 6, lambda seconds: view(seconds, [2], (WIDTH, HEIGHT)))
    _film(takes[1], 4, lambda seconds: ImageEnhance.Brightness(view(3.5 + seconds, [2, 4], (600, 400))).enhance(1.08))
    return takes


def _film(path: Path, seconds: int, picture_at: Callable[[float], Image.Image]) -> None:
    width, height = picture_at(0).size
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=RATE, width=width, height=height, options={"crf": "20"})
        for index in range(seconds * RATE):
            container.mux(stream.encode(av.VideoFrame.from_image(picture_at(index / RATE))))
        container.mux(stream.encode(None))

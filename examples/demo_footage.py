"""Two takes of one shot, made by panning over two CC0 photographs that scikit-image ships.

The coffee is by Rachel Michetti and the cat by Stefan van der Walt. In the first take the camera never finds the cat.
"""

from __future__ import annotations

from pathlib import Path

import av
from PIL import Image
from skimage import data

PROMPT = "A cup of coffee is on a saucer, and then a cat appears."
WIDTH, HEIGHT, RATE, SECONDS = 720, 480, 24, 6
PAN_START_SECONDS, PAN_SECONDS = 3.0, 1.0


def write_takes(folder: Path) -> tuple[Path, Path]:
    """Return the take that lacks the cat, and the one that has it."""
    panel = (WIDTH + 60, HEIGHT + 40)
    scene = Image.new("RGB", (2 * panel[0], panel[1]))
    for place, photograph in enumerate((data.coffee(), data.chelsea())):
        scene.paste(Image.fromarray(photograph).resize(panel, Image.Resampling.LANCZOS), (place * panel[0], 0))
    takes = folder / "take1.mp4", folder / "take2.mp4"
    _film(scene, takes[0], pan_pixels=0, tilt_pixels=0)
    _film(scene, takes[1], pan_pixels=panel[0], tilt_pixels=12)
    return takes


def _film(scene: Image.Image, path: Path, pan_pixels: int, tilt_pixels: int) -> None:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=RATE, width=WIDTH, height=HEIGHT, options={"crf": "20"})
        for index in range(SECONDS * RATE):
            seconds = index / RATE
            panned = min(max((seconds - PAN_START_SECONDS) / PAN_SECONDS, 0), 1)
            left = 8 * seconds + pan_pixels * panned**2 * (3 - 2 * panned)
            top = 15 + tilt_pixels * (seconds / SECONDS - 0.3)
            picture = scene.resize((WIDTH, HEIGHT), box=(left, top, left + WIDTH, top + HEIGHT))
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode(None))

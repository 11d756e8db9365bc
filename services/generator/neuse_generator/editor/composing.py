"""What MoviePy does for the editor. It only ever sees pixels that neuse has read."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache
from types import ModuleType

import av
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]


@cache
def load_moviepy() -> ModuleType:
    # On import MoviePy would load any .env file above its own folder, keys and all, into this process.
    os.environ["PYTHON_DOTENV_DISABLED"] = "1"
    import moviepy

    module: ModuleType = moviepy
    return module


def crossfade(leaving: av.VideoFrame, entering: av.VideoFrame, share: float) -> av.VideoFrame:
    """Blend two 4:2:0 pictures, `share` of the way from one to the other."""
    moviepy = load_moviepy()
    # A blend treats all samples alike, so the planes pass for an RGB image and no colour is converted.
    shape = (leaving.height // 2, leaving.width, 3)
    below, above = (moviepy.ImageClip(each.to_ndarray().reshape(shape), duration=1) for each in (leaving, entering))
    fade = moviepy.CompositeVideoClip([below, above.with_effects([moviepy.vfx.CrossFadeIn(1)])], use_bgclip=True)
    return av.VideoFrame.from_ndarray(fade.get_frame(share).reshape(-1, leaving.width), format="yuv420p")


class Layout:
    """Pictures at fixed places on a still background."""

    def __init__(self, background: Pixels, corners: Sequence[tuple[int, int]], pictures: Sequence[Pixels]) -> None:
        moviepy = load_moviepy()
        self._pictures = pictures
        panes = [
            moviepy.VideoClip(lambda _, number=number: self._pictures[number], duration=1).with_position(corner)
            for number, corner in enumerate(corners)
        ]
        self._clip = moviepy.CompositeVideoClip([moviepy.ImageClip(background, duration=1), *panes], use_bgclip=True)

    def compose(self, pictures: Sequence[Pixels]) -> Pixels:
        self._pictures = pictures
        return np.asarray(self._clip.get_frame(0))

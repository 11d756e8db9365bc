"""The part of a frame that the result shows, and a small sample of it for measuring."""

from __future__ import annotations

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from neuse_common.video import Frame
from neuse_common.video.colour import Colour
from neuse_common.video.planes import cropped, planes_of
from neuse_generator.editor.plan import Placement

Sample = NDArray[np.float32]  # three rows, Y, U and V, in levels of 255; a column for each cell of a grid

GRID = 96  # cells across and down, whatever the shape


def visible_part(frame: Frame, placement: Placement, colour: Colour, scaler: str = "bicubic") -> av.VideoFrame:
    return cropped(frame.yuv(placement.scaled, colour, scaler), placement.visible)


def sample_of(picture: av.VideoFrame) -> Sample:
    grids = [Image.fromarray(plane).resize((GRID, GRID), Image.Resampling.BOX) for plane in planes_of(picture)]
    return np.array([np.asarray(grid).ravel() for grid in grids], np.float32)

"""8-bit 4:2:0 pictures: placing them on a canvas, and small samples of them for measuring."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from neuse_common.video import Frame
from neuse_common.video.colour import Colour
from neuse_common.video.frame import Size
from neuse_generator.editor.plan import Placement

Plane = NDArray[np.uint8]
Sample = NDArray[np.float32]  # three rows, Y, U and V, in levels of 255; a column for each cell of a grid

_GRID = (96, 96)
_BLACK = (16, 128, 128)


def planes_of(picture: av.VideoFrame) -> list[Plane]:
    """Return views of Y, U and V."""
    return [
        np.frombuffer(cast(bytes, plane), np.uint8).reshape(plane.height, plane.line_size)[:, : plane.width]
        for plane in picture.planes
    ]


def picture_of(planes: Sequence[Plane]) -> av.VideoFrame:
    picture = av.VideoFrame(planes[0].shape[1], planes[0].shape[0], "yuv420p")
    for target, plane in zip(planes_of(picture), planes, strict=True):
        target[:] = plane
    return picture


def visible_part(frame: Frame, placement: Placement, colour: Colour, scaler: str = "bicubic") -> av.VideoFrame:
    picture = frame.yuv(placement.scaled, colour, scaler)
    return picture if placement.scaled == placement.visible else picture_of(_middle(picture, placement.visible))


def on_canvas(picture: av.VideoFrame, size: Size) -> av.VideoFrame:
    """Centre a picture between black bars."""
    if (picture.width, picture.height) == size:
        return picture
    canvas = av.VideoFrame(*size, "yuv420p")
    for plane, black in zip(planes_of(canvas), _BLACK, strict=True):
        plane[:] = black
    for target, plane in zip(_middle(canvas, (picture.width, picture.height)), planes_of(picture), strict=True):
        target[:] = plane
    return canvas


def sample_of(picture: av.VideoFrame) -> Sample:
    grids = [Image.fromarray(plane).resize(_GRID, Image.Resampling.BOX) for plane in planes_of(picture)]
    return np.array([np.asarray(grid).ravel() for grid in grids], np.float32)


def _middle(picture: av.VideoFrame, size: Size) -> list[Plane]:
    left, top = (picture.width - size[0]) // 4, (picture.height - size[1]) // 4  # in chroma samples
    right, bottom = left + size[0] // 2, top + size[1] // 2
    luma, *chroma = planes_of(picture)
    return [luma[2 * top : 2 * bottom, 2 * left : 2 * right], *(plane[top:bottom, left:right] for plane in chroma)]

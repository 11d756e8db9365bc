"""8-bit 4:2:0 pictures as arrays: cropping them, and adding bars."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import av
import numpy as np
from numpy.typing import NDArray

Size = tuple[int, int]  # width and height
Plane = NDArray[np.uint8]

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


def cropped(picture: av.VideoFrame, size: Size) -> av.VideoFrame:
    """Return the middle of a picture. The size is even."""
    return picture if (picture.width, picture.height) == size else picture_of(_middle(picture, size))


def between_bars(picture: av.VideoFrame, size: Size) -> av.VideoFrame:
    """Centre a picture of even size on black."""
    if (picture.width, picture.height) == size:
        return picture
    canvas = av.VideoFrame(*size, "yuv420p")
    for plane, black in zip(planes_of(canvas), _BLACK, strict=True):
        plane[:] = black
    for target, plane in zip(_middle(canvas, (picture.width, picture.height)), planes_of(picture), strict=True):
        target[:] = plane
    return canvas


def _middle(picture: av.VideoFrame, size: Size) -> list[Plane]:
    left, top = (picture.width - size[0]) // 4, (picture.height - size[1]) // 4  # in chroma samples
    right, bottom = left + size[0] // 2, top + size[1] // 2
    luma, *chroma = planes_of(picture)
    return [luma[2 * top : 2 * bottom, 2 * left : 2 * right], *(plane[top:bottom, left:right] for plane in chroma)]

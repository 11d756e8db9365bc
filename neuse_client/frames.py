"""Encoding frames that are in memory as a video. PyAV is imported only here, and numpy only for arrays."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import IO, TYPE_CHECKING, Any

from neuse.errors import BadInput, NotConfigured

if TYPE_CHECKING:
    from av import VideoFrame

_PIXEL_FORMATS = {1: "gray", 3: "rgb24", 4: "rgba"}  # by the number of channels
_X264 = {"preset": "ultrafast", "crf": "12"}  # far finer than what a scorer sees
_OVERSHOOT = 0.1  # decoders of diffusion models pass 0 and 1 by a little
_MAX_FPS = 1000


def encode_frames(frames: Iterable[Any], fps: float | None, file: IO[bytes]) -> None:
    """Write an MP4 of Pillow images, or of arrays or tensors whose channels come first or last."""
    if fps is None or not (math.isfinite(fps) and 1 / _MAX_FPS <= fps <= _MAX_FPS):
        raise BadInput(f"Frames need their rate, above 0 and at most {_MAX_FPS}: pass fps=24, for example.")
    try:
        import av
    except ImportError:
        raise NotConfigured('Frames are encoded with PyAV; install it with: pip install "neuse[frames]"') from None

    size = None
    with av.open(file, "w", format="mp4") as container:
        for number, frame in enumerate(map(_video_frame, frames)):
            if size is None:
                size = frame.width, frame.height
                stream: Any = container.add_stream("libx264rgb", Fraction(fps).limit_denominator(1001), _X264)
                stream.width, stream.height, stream.pix_fmt = *size, "rgb24"
            if (frame.width, frame.height) != size:
                raise BadInput(f"Frame {number} is {frame.width}x{frame.height}, and the first {size[0]}x{size[1]}.")
            container.mux(stream.encode(frame))
        if size is None:
            raise BadInput("There are no frames.")
        container.mux(stream.encode())


def _video_frame(picture: Any) -> VideoFrame:
    from av import VideoFrame

    if hasattr(picture, "getbands"):
        return VideoFrame.from_image(picture)  # type: ignore[no-any-return,no-untyped-call]
    if not hasattr(picture, "__array__"):
        raise BadInput(f"A frame must be an array, a tensor or a Pillow image, not {type(picture).__name__}.")
    import numpy as np

    if hasattr(picture, "detach"):  # numpy knows neither a GPU's memory nor bfloat16
        picture = (picture.float() if picture.is_floating_point() else picture).detach().cpu().numpy()
    pixels = np.asarray(picture)
    if pixels.ndim == 3 and pixels.shape[2] not in _PIXEL_FORMATS and pixels.shape[0] in _PIXEL_FORMATS:
        pixels = pixels.transpose(1, 2, 0)
    if pixels.ndim != 3 or pixels.shape[2] not in _PIXEL_FORMATS or not pixels.size:
        raise BadInput(
            f"A frame has the shape {pixels.shape}; give (frames, height, width, channels) "
            "or (frames, channels, height, width), with 1, 3 or 4 channels."
        )
    if pixels.dtype != np.uint8:
        low, high = pixels.min(), pixels.max()
        if pixels.dtype.kind != "f" or not -_OVERSHOOT <= low <= high <= 1 + _OVERSHOOT:
            raise BadInput(f"A frame holds {pixels.dtype} from {low:g} to {high:g}; give uint8, or floats from 0 to 1.")
        pixels = np.rint(pixels.clip(0, 1) * 255).astype(np.uint8)
    channels = pixels.shape[2]
    pixels = np.ascontiguousarray(pixels[..., 0] if channels == 1 else pixels)
    return VideoFrame.from_ndarray(pixels, format=_PIXEL_FORMATS[channels])

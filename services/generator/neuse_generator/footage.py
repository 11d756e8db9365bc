"""Writing, downloading and validating generated video."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL.Image import Image

from neuse.errors import BadInput, NotConfigured
from neuse.v1.generator_pb2 import Order
from neuse.v1.media_pb2 import Clip
from neuse_common.storage.blobs import BlobStore
from neuse_common.video import probe
from neuse_common.video.colour import Colour
from neuse_common.video.frame import Converter
from neuse_common.video.writer import PictureFormat, write_mp4


def write_video(images: Sequence[Image], rate: int, path: Path) -> None:
    converter, colour = Converter(), Colour()
    pictures = (converter.to_yuv(np.asarray(image), colour) for image in images)
    write_mp4(path, pictures, PictureFormat(images[0].size, Fraction(rate), colour))


async def fetch(content: AsyncGenerator[bytes], path: Path, max_bytes: int) -> None:
    async with aclosing(content):
        with path.open("wb") as file:
            async for chunk in content:
                if file.tell() + len(chunk) > max_bytes:
                    raise NotConfigured(f"The footage is larger than NEUSE_MAX_FOOTAGE_BYTES, which is {max_bytes}.")
                await asyncio.to_thread(file.write, chunk)


async def stored_clip(store: BlobStore, digest: str, order: Order) -> Clip:
    """Return a generated video as a clip, without the first and last frames that repeat the order's keyframes.

    Raises BadInput if it is not a video, or has no other frames.
    """
    video = await asyncio.to_thread(probe, await store.path(digest))
    times = (*video.frame_times, video.duration)
    repeats_first = bool(order.first_frame) and not order.keep_first_frame
    repeats_last = bool(order.last_frame) and not order.keep_last_frame
    first, last = int(repeats_first), len(times) - 1 - repeats_last
    if first >= last:
        raise BadInput("It holds no new frames.")
    return Clip(
        digest=digest,
        start_seconds=times[first],
        end_seconds=times[last],
        continues_previous=repeats_first,
        first_frame_edited=order.HasField("keyframe_edit"),
    )

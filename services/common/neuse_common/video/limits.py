"""The most that neuse reads. A file beyond these is refused before it is decoded."""

from __future__ import annotations

from neuse.errors import BadInput

MAX_BYTES = 8 << 30
MAX_WEBP_BYTES = 512 << 20  # Pillow holds the whole file in memory
MAX_SECONDS = 3600
MAX_FRAMES = 120 * MAX_SECONDS
MAX_PIXELS = 8192 * 4320
MAX_SIDE = 8192


def check_bytes(size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise BadInput(f"This file has {size:,} bytes, and the limit is {limit:,}.")


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise BadInput(f"This video is {width}x{height} pixels, and the limit is 8K (8192x4320).")


def check_length(seconds: float, frame_count: int = 0) -> None:
    if seconds > MAX_SECONDS:
        raise BadInput(f"This video is {seconds:,.0f} seconds long, and the limit is {MAX_SECONDS:,}.")
    if frame_count > MAX_FRAMES:
        raise BadInput(f"This video has more frames than the limit of {MAX_FRAMES:,}.")

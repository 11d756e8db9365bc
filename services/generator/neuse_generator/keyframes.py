"""Fitting a frame to a model's size without stretching it."""

from __future__ import annotations

import asyncio
import base64
import io
import math
from collections.abc import Iterable
from pathlib import Path

from PIL import Image, ImageOps

from neuse.errors import BadInput
from neuse_generator.plugin import Size

MAX_PIXELS = 8192 * 8192
SAME_SHAPE = 0.03  # shapes within this log-ratio count as alike, as 1280x720 and 832x480 do
BLEED_PIXELS = 4
LEAST_KEPT = 0.74  # of a cropped image; 4:3 in 16:9 keeps 0.75
MAX_URI_LENGTH = 5_000_000
MAX_REFERENCE_SIZE = (1536, 1536)  # keeps a file under the providers' limits of 10 MB


def closest(sizes: Iterable[Size], shape: Size, area: int) -> Size:
    """Return the size of the nearest shape, and among those of the nearest area."""
    misfit = {size: abs(math.log(size.width * shape.height / (size.height * shape.width))) for size in sizes}
    alike = [size for size in misfit if misfit[size] <= min(misfit.values()) + SAME_SHAPE]
    return min(alike, key=lambda size: abs(math.log(size.width * size.height / area)))


def read(source: Path | bytes) -> Image.Image:
    try:
        with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source) as image:
            if image.width * image.height <= MAX_PIXELS:
                return _rgb(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError:
        pass
    except OSError:
        raise BadInput("A frame or a reference is not a readable image; use PNG, JPEG or WebP.") from None
    raise BadInput(f"An image has more than {MAX_PIXELS:,} pixels.")


def _rgb(image: Image.Image) -> Image.Image:
    """A plain conversion would turn 16-bit grey white, and show whatever lies under the clear part of a cut-out."""
    if image.mode.startswith("I;16"):
        image = image.point(lambda level: level / 257).convert("L")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def crop_if_close(image: Image.Image, size: Size) -> Image.Image:
    """Crop the user's image to the video's shape, unless that would lose more than about a quarter of it.

    Padding would leave black bars in the result, since no earlier footage sets the shape to crop back to.
    """
    stretch = image.width * size.height / (image.height * size.width)
    return ImageOps.fit(image, size, Image.Resampling.LANCZOS) if min(stretch, 1 / stretch) >= LEAST_KEPT else image


def pad(image: Image.Image, size: Size) -> Image.Image:
    """Centre the whole image between bars, which the editor's centre crop takes off the footage again.

    Models keep black bars, so the action stays where it will be seen. The picture's edge runs a few pixels into
    them, so that no dark line is left after resampling.
    """
    scale = min(size.width / image.width, size.height / image.height)
    # Equal bars on both sides keep the centre exact.
    left, top = (
        min(round((outer - inner * scale) / 2), (outer - 1) // 2) for outer, inner in zip(size, image.size, strict=True)
    )
    picture = image.resize((size.width - 2 * left, size.height - 2 * top), Image.Resampling.LANCZOS)
    canvas = Image.new("RGB", size)
    for shift in range(BLEED_PIXELS, -1, -1):
        for sign in (-1, 1):
            canvas.paste(picture, (left + sign * min(shift, left), top + sign * min(shift, top)))
    return canvas


def unpad(image: Image.Image, size: Size) -> Image.Image:
    """Undo `pad` for a picture that had `size`."""
    return ImageOps.fit(image, size, Image.Resampling.LANCZOS)


def png(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=3)
    return file.getvalue()


def reference_png(path: Path) -> bytes:
    image = read(path)
    image.thumbnail(MAX_REFERENCE_SIZE, Image.Resampling.LANCZOS)
    return png(image)


async def data_uris(png_files: Iterable[bytes]) -> list[str]:
    return [await asyncio.to_thread(data_uri, png_file) for png_file in png_files]


def data_uri(png_file: bytes) -> str:
    """Return the lossless image if that fits the providers' limit, and else a fine JPEG."""
    uri = "data:image/png;base64," + base64.b64encode(png_file).decode()
    if len(uri) <= MAX_URI_LENGTH:
        return uri
    file = io.BytesIO()
    read(png_file).save(file, "JPEG", quality=95)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()

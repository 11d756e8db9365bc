"""COCO's captions. Each caption is true of its image and, dealt to another image, false."""

from __future__ import annotations

import random
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from pydantic import BaseModel, Field

from neuse.errors import BadInput
from neuse_scorer.backend import Picture
from neuse_scorer.calibration.labelled import Labelled, Pair, Source, Text, check_present, chosen

_REDRAWS = 100  # an image that has nearly every caption gets fewer false ones


class _Image(BaseModel):
    id: int | str
    file_name: str


class _Annotation(BaseModel):
    image_id: int | str
    caption: Text


class Captions(BaseModel):
    images: list[_Image] = Field(fail_fast=True)
    annotations: list[_Annotation] = Field(fail_fast=True)


def labelled_images(listed: Captions, folder: Path, limit: int | None, seed: int) -> Labelled:
    names: dict[str, str] = {}
    for image in listed.images:
        if names.setdefault(str(image.id), image.file_name) != image.file_name:
            raise BadInput(f"The id {image.id} is given to both {names[str(image.id)]} and {image.file_name}.")
    captions: dict[str, list[str]] = defaultdict(list)
    for note in listed.annotations:
        if str(note.image_id) not in names:
            raise BadInput(f"A caption is for the image {note.image_id}, which is not in the list of images.")
        if note.caption:
            captions[names[str(note.image_id)]].append(note.caption)

    own = {name: sorted(captions[name]) for name in chosen(sorted(captions), limit, seed)}
    check_present([folder / name for name in own])
    others = negatives(own, seed)
    pairs = {n: [Pair(0, text, True) for text in own[n]] + [Pair(0, text, False) for text in others[n]] for n in own}
    return Labelled(moving=False, sources=[Source(folder / name, name, pairs[name]) for name in own])


def negatives(captions: Mapping[str, Sequence[str]], seed: int) -> dict[str, list[str]]:
    """Shuffle the captions among the images. None gets a caption that it has itself, even from another image."""
    chance = random.Random(seed)
    pool = [text for texts in captions.values() for text in texts]
    shuffled = iter(chance.sample(pool, len(pool)))
    dealt: dict[str, list[str]] = {}
    for name, texts in captions.items():
        own = set(map(_words, texts))
        dealt[name] = []
        for first in islice(shuffled, len(texts)):
            draws = chain([first], (chance.choice(pool) for _ in range(_REDRAWS)))
            dealt[name] += islice((text for text in draws if _words(text) not in own), 1)
    return dealt


def read_picture(path: Path, size_for: Callable[[int, int], tuple[int, int]]) -> Picture:
    """Return an image upright and over black, as a video's frames are."""
    try:
        with Image.open(path) as stored:
            image = ImageOps.exif_transpose(stored)
    except Image.DecompressionBombError:
        raise BadInput(f"The image {path} has too many pixels.") from None
    except (OSError, SyntaxError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged or not an image"
        raise BadInput(f"Cannot read {path}: {cause}.") from None
    if image.mode.startswith("I;16"):  # Pillow would clip these levels, not scale them
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return Picture(np.array(image.convert("RGB").resize(size_for(*image.size), Image.Resampling.BICUBIC)))


def _words(caption: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", caption.casefold()))

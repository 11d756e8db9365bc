"""A quick test of a model that has no profile, on pictures that are drawn here. It also gives the model's scale."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw

from neuse.errors import NotConfigured
from neuse.v1.media_pb2 import Progress
from neuse_scorer.backend import Context, Picture, Query
from neuse_scorer.calibration.fitting import sweep
from neuse_scorer.calibration.profile import SELF_TESTED, Profile
from neuse_scorer.model import SharedModel
from neuse_scorer.sampling import batched

SIDE = 512  # pixels
COLOURS = {"red": (220, 30, 30), "green": (30, 170, 50), "blue": (30, 60, 220)}
SHAPES = ("circle", "square", "triangle")
MIN_AUROC = 0.9  # guessing reaches this about once in 5,000 tries
PLAIN_LOG_ODDS = 3.0  # what the average answer to so plain a question is taken to be worth


def self_tested_profile(model: SharedModel, context: Context) -> Profile:
    """Return a profile that puts the model's yes and no at a usual distance from 0.5, or refuse the model."""
    identity = model.identity(context)
    context.report(Progress(stage="Testing the model, which has no profile"))
    queries = list(_queries(model.backend.picture_size(SIDE, SIDE)))
    answers = np.array(
        [row for some in batched(queries, model.backend.batch_size) for row in model.log_odds(some, context)]
    )
    labels = np.broadcast_to([True, False, True, False], answers.shape)
    if (auroc := sweep(answers.ravel(), labels.ravel()).auroc) < MIN_AUROC:
        raise NotConfigured(
            f"The scorer model {identity.model} has no calibration profile and failed its self-test: it hardly tells "
            f"plain shapes and colours apart (AUROC {auroc:.2f}, where {MIN_AUROC} passes). Choose another with "
            "NEUSE_SCORER_MODEL, or run neuse calibrate on labelled clips."
        )
    yes, no = answers[labels].mean(), answers[~labels].mean()
    slope = 2 * PLAIN_LOG_ODDS / (yes - no)
    return Profile(
        name=SELF_TESTED,
        model=identity.model,
        revision=identity.revision,
        wording=identity.wording,
        slope=slope,
        intercept=-slope * (yes + no) / 2,
        measurements={"auroc": auroc},
    )


def _queries(size: tuple[int, int]) -> Iterator[Query]:
    """Each statement is true of as many pictures as it is false of, so its wording alone gives nothing away."""
    names = list(COLOURS)
    for number, colour in enumerate(names):
        for turn in (1, 2):
            shape, other_shape = (SHAPES[(number + step) % 3] for step in (turn, 3 - turn))
            statements = (
                f"a {colour} shape is visible",
                f"a {names[(number + turn) % 3]} shape is visible",
                f"a {shape} is visible",
                f"a {other_shape} is visible",
            )
            yield Query((_drawn(shape, COLOURS[colour], size),), statements)


def _drawn(shape: str, colour: tuple[int, int, int], size: tuple[int, int]) -> Picture:
    image = Image.new("RGB", (SIDE, SIDE), "white")
    pen, low, high = ImageDraw.Draw(image), SIDE // 5, SIDE * 4 // 5
    if shape == "triangle":
        pen.polygon([(low, high), (high, high), (SIDE // 2, low)], fill=colour)
    else:
        (pen.ellipse if shape == "circle" else pen.rectangle)((low, low, high, high), fill=colour)
    return Picture(np.array(image.resize(size)))

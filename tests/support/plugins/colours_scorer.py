"""An instant scorer that knows three colours. NEUSE_SCORER=colours.

A proposition is true (0.98) when the first of red, green and blue that it names leads in the middle of the picture,
and otherwise false (0.02). COLOURS_SECONDS_PER_FRAME slows it down, for tests of cancelling and queueing.
"""

import os
import re

import numpy as np

from neuse_scorer.backend import Backend, Identity

CHANNELS = ("red", "green", "blue")
SURE = 4.0  # log-odds
LEAD = 30  # levels of 255


def leading_colour(pixels):
    height, width = pixels.shape[:2]
    means = pixels[height // 4 : height * 3 // 5, width // 3 : width * 2 // 3].mean(axis=(0, 1))
    _, second, first = np.argsort(means)
    return CHANNELS[first] if means[first] - means[second] > LEAD else None


class Colours(Backend):
    def identity(self):
        return Identity(model="colours", revision="1", wording="1")

    def picture_size(self, width, height):
        return 64, 64

    def log_odds(self, queries, context):
        answers = []
        for query in queries:
            context.pause(float(os.environ.get("COLOURS_SECONDS_PER_FRAME", 0)))
            colour = leading_colour(query.pictures[-1].pixels)
            named = [re.search(r"\b(red|green|blue)\b", text.lower()) for text in query.propositions]
            answers.append([SURE if name and name[0] == colour else -SURE for name in named])
        return answers

import numpy as np

from neuse_scorer.backend import Context, Picture, Query
from tests.support.plugins.painting import COLOURS

RED, GREEN, BLUE = (f"the picture is {colour}" for colour in COLOURS)


def picture(colour, side=32):
    return Picture(np.full((side, side, 3), COLOURS[colour], np.uint8))


def ask(scorer, *propositions, context=None):
    """Ask about one red picture."""
    return scorer.log_odds([Query((picture("red"),), propositions or (RED,))], context or Context())[0]

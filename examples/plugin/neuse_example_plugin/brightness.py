"""A scorer for statements that the picture is bright, or that it is dark."""

from collections.abc import Sequence

from neuse.errors import BadInput
from neuse_scorer.backend import Backend, Context, Identity, Query

DARK_BELOW = 48  # mean level, of 255
LEVELS_PER_LOGIT = 8


class Brightness(Backend):
    def identity(self) -> Identity:
        # Scores are cached under this, so raise the revision whenever the answers change.
        return Identity(model="brightness", revision="1", wording="none")

    def log_odds(self, queries: Sequence[Query], context: Context) -> list[list[float]]:
        return [[_judge(text, query.pictures[-1].pixels.mean()) for text in query.propositions] for query in queries]


def _judge(proposition: str, level: float) -> float:
    bright, dark = (word in proposition.lower() for word in ("bright", "dark"))
    if bright == dark:
        raise BadInput(f"The brightness scorer cannot judge {proposition!r}; say bright or dark.")
    return (level - DARK_BELOW if bright else DARK_BELOW - level) / LEVELS_PER_LOGIT

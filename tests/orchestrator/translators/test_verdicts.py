"""From a prompt to the checker's verdict and back to a prompt, for five-second videos with known contents."""

import pytest

from neuse.v1.checker_pb2 import ListRepairsRequest, VerifyRequest
from neuse.v1.media_pb2 import Scores, Track
from neuse_checker import calls
from neuse_orchestrator.translators.rules import RuleTranslator

TIMES = [index / 2 for index in range(10)]
LATE = "A desk. In the second half, a lamp appears."
OVEN = "A woman opens the oven, puts a pie in, and then closes it."


async def checked(prompt, seen, parse):
    """`seen` gives, for a word, when the propositions that have it are true. The rest always are."""
    translation = await RuleTranslator().translate(prompt, parse)
    tracks = []
    for proposition in translation.propositions:
        start, end = next((span for word, span in seen.items() if word in proposition), (0, 5))
        confidences = [0.95 if start <= time < end else 0.05 for time in TIMES]
        tracks.append(Track(proposition=proposition, confidences=confidences))
    return {"spec": translation.spec, "scores": Scores(times=TIMES, duration_seconds=5, tracks=tracks)}


@pytest.mark.parametrize(
    ("prompt", "seen", "satisfied"),
    [
        (LATE, {"lamp": (2.5, 5)}, True),
        (LATE, {"lamp": (2, 5)}, True),
        (LATE, {"lamp": (1, 5)}, False),
        (LATE, {"lamp": (0, 0)}, False),
        ("A goat appears in the last second", {"goat": (3.5, 5)}, True),
        ("A goat appears in the last second", {"goat": (2, 5)}, False),
        ("A goat leaves in the last second", {"goat": (0, 4)}, True),
        ("A goat leaves in the last second", {"goat": (0, 1)}, False),
        ("At 3 seconds a goat appears", {"goat": (3, 5)}, True),
        ("At 3 seconds a goat appears", {"goat": (2, 3.5)}, False),  # it came early, and is leaving by then
        (LATE, {"lamp": (1.6, 3)}, False),
        (OVEN, {"open": (1, 4), "pie": (2, 4)}, True),
        (OVEN, {"open": (1, 5), "pie": (2, 5)}, False),
        ("A cat sleeps until a dog jumps", {"cat": (0, 3), "dog": (3, 5)}, True),
        ("A cat sleeps until a dog jumps", {"cat": (0, 1), "dog": (4, 5)}, False),
        ("A cat sleeps until a dog jumps", {"cat": (0, 0)}, False),
        ("A flag waving and clouds drifting", {"flag": (3, 5), "clouds": (0, 2)}, True),
        ("A woman reads while a cat sleeps", {"woman": (3, 5), "cat": (0, 2)}, False),
    ],
)
async def test_verdict(prompt, seen, satisfied, parse):
    request = VerifyRequest(engine="fast", **await checked(prompt, seen, parse))
    assert calls.verify(request).verdict.satisfied is satisfied


@pytest.mark.parametrize(
    ("prompt", "seen", "cut", "wanted"),
    [
        (OVEN, {"open": (1, 5), "pie": (2, 5)}, 5, "The woman closes the oven."),
        (OVEN, {"open": (1, 5), "pie": (0, 0)}, 5, "The woman puts a pie in the oven, then the woman closes the oven."),
        ("An owl perches on a post, then flies away", {}, 5, "The owl flies away."),
        (LATE, {"lamp": (0, 0)}, 2.5, "A lamp appears."),
        ("A cat sleeps until a dog jumps", {"dog": (0, 0)}, 5, "A dog jumps."),
        ("Always a candle burning, and a moth landing on a table", {"moth": (0, 0)}, 5,
         "A moth lands on a table. The whole time, a candle is burning."),
    ],
)  # fmt: skip
async def test_the_planners_repair_in_words(prompt, seen, cut, wanted, parse):
    request = ListRepairsRequest(segment_seconds=[5], cut_seconds=cut, **await checked(prompt, seen, parse))
    (repair, *_) = calls.list_repairs(request).repairs
    assert await RuleTranslator().continuation(prompt, repair) == wanted

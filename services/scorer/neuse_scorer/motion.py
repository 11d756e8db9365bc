"""Which propositions one still picture cannot settle, and the frames that are shown for them."""

from __future__ import annotations

import re

WINDOW_STEP_SECONDS = 0.5  # the grid's step, so that a window's frames are already encoded

_MOTION = re.compile(
    r"\b(mov(es?|ing)|approach(es|ing)|leav(es|ing) the|enter(s|ing)|ris(es|ing)|fall(s|ing)|sink(s|ing)|"
    r"spin(s|ning)|rotat(es|ing)|turn(s|ing)|shak(es|ing)|sway(s|ing)|flap(s|ping)|wav(ing)|bounc(es|ing)|"
    r"roll(s|ing)|slid(es|ing)|open(s|ing)|clos(es|ing)|grow(s|ing)|shrink(s|ing)|zoom(s|ing)|pan(s|ning) \w+|"
    r"walk(s|ing)|run(s|ning)|jump(s|ing)|climb(s|ing)|danc(es|ing)|throw(s|ing)|put(s|ting)|lift(s|ing)|"
    r"\w+ing (away|towards?|past|closer|up|down|backwards?|forwards?)|(stands?|standing|stays?|staying|is) still$)\b",
    re.IGNORECASE,
)


def window_offsets(proposition: str, motion_frames: int) -> tuple[float, ...]:
    """Return the seconds, counted from a sample, of the frames on which a proposition is judged."""
    count = motion_frames if _MOTION.search(proposition) else 1
    return tuple((place - count // 2) * WINDOW_STEP_SECONDS for place in range(count))

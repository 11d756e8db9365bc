"""When each frame shows, from the timestamps of a file's packets. Headers often misstate rate, count and length."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from neuse_common.video import limits
from neuse_common.video.properties import TIME_SLACK_SECONDS

_COMMON_RATES = (
    *(Fraction(rate) for rate in (8, 10, 12, 15, 16, 20, 24, 25, 30, 48, 50, 60, 90, 120, 240)),
    *(Fraction(rate * 1000, 1001) for rate in (24, 30, 60, 120)),
)
_SLOWEST, _FASTEST = Fraction(1), Fraction(240)


def schedule(
    starts: NDArray[np.floating], last_length: float, stated_rate: Fraction | None = None
) -> tuple[Sequence[float], float, Fraction]:
    """Return the frame times from 0, the duration and the rate. `last_length` is 0 if unknown; all are in seconds."""
    times = starts - starts[0]
    believable = stated_rate and stated_rate.denominator in (1, 1001) and _is_steady(times, stated_rate)
    rate = stated_rate if stated_rate and believable else _usual_rate(times, last_length)
    if _is_steady(times, rate):
        times = np.arange(len(times)) * rate.denominator / rate.numerator  # undoes the file's rounding
    duration = float(times[-1] + last_length)
    if last_length * rate < 1.5:
        duration = float(Fraction(times[-1]) + 1 / rate) if len(times) > 1 or not last_length else last_length
    limits.check_length(duration, len(times))
    return array("d", times.tobytes()), round(duration, 9), min(max(rate, _SLOWEST), _FASTEST)


def _is_steady(times: NDArray[np.floating], rate: Fraction) -> bool:
    return bool(np.abs(times - np.arange(len(times)) / float(rate)).max() <= TIME_SLACK_SECONDS)


def _usual_rate(times: NDArray[np.floating], last_length: float) -> Fraction:
    """Estimate the rate from the shorter gaps between frames, since recorders drop frames when little moves."""
    gaps = np.diff(times) if len(times) > 1 else np.array([last_length or 1.0])
    quick = np.quantile(gaps, 0.25, method="lower")
    measured = 1 / float(gaps[(gaps > quick * 0.6) & (gaps < quick * 1.45)].mean())
    common = min(_COMMON_RATES, key=lambda rate: abs(rate - measured))
    return common if abs(common / measured - 1) < 0.005 else Fraction(measured).limit_denominator(100) or _SLOWEST

"""The sound of an edit list: each clip's under its own frames, blended at the joins."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from neuse_common.video.sound import Samples, SoundFormat, SoundReader
from neuse_common.video.writer import Soundtrack
from neuse_generator.editor.plan import PlacedClip, Plan

_DECLICK_SECONDS = 0.005  # on each side of a cut: too short to hear as a fade


@dataclass
class _Part:
    """A stretch of one source. All numbers are samples of the result."""

    reader: SoundReader
    source_lead: int  # how far the source's clock is ahead
    ramp: tuple[int, int, int, int]  # starts to rise, is full, starts to fall, is silent


@contextmanager
def soundtrack_of(plan: Plan, crossfade_seconds: float = 0, rate: int | None = None) -> Iterator[Soundtrack | None]:
    """Yield the sound, or None if no clip has any. `rate` is in samples a second; without it the clips decide."""
    shots = [shot for shot in plan.shots if shot.count]
    sounds = [shot.span.video.sound for shot in shots if shot.span.video.sound]
    if not sounds:
        yield None
        return
    rate = rate or (44_100 if all(sound.sample_rate == 44_100 for sound in sounds) else 48_000)
    sound_format = SoundFormat(rate, min(max(sound.channels for sound in sounds), 2))
    parts = list(_parts(plan, shots, crossfade_seconds, sound_format))
    try:
        yield Soundtrack(sound_format, lambda start, stop: _mix(parts, sound_format, start, stop))
    finally:
        for part in parts:
            part.reader.close()


def _parts(
    plan: Plan, shots: Sequence[PlacedClip], crossfade_seconds: float, sound_format: SoundFormat
) -> Iterator[_Part]:
    rate = plan.canvas.rate
    cuts = [(before, after) for before, after in pairwise(shots) if not after.span.runs_on_from(before.span)]
    openers = [shots[0], *(after for _, after in cuts)]
    blends = [max(float(plan.fade_frames(*cut, crossfade_seconds) / rate), _DECLICK_SECONDS) for cut in cuts]
    edges = [float(shot.offset / rate) for shot in openers] + [float(plan.count / rate)]
    for shot, (start, end), (rise, fall) in zip(openers, pairwise(edges), pairwise([0, *blends, 0]), strict=True):
        if (sound := shot.span.video.sound) is None:
            continue
        lead = float(shot.span.start) - start
        # If the source's sound ends sooner, the fade must be over by then.
        begins, ends = max(start - rise, max(sound.start, 0) - lead), min(end + fall, sound.end - lead)
        full = min(max(start + rise, begins + _DECLICK_SECONDS), (begins + ends) / 2)
        falling = max(min(end - fall, ends - _DECLICK_SECONDS), full)
        first, second, third, last = (round(time * sound_format.rate) for time in (begins, full, falling, ends))
        if first < last:
            reader = SoundReader(shot.span.path, sound_format)
            yield _Part(reader, round(lead * sound_format.rate), (first, second, third, last))


def _mix(parts: Sequence[_Part], sound_format: SoundFormat, start: int, stop: int) -> Samples:
    mixed = np.zeros((sound_format.channels, stop - start), np.float32)
    for part in parts:
        low, high = max(part.ramp[0], start), min(part.ramp[3], stop)
        if low < high:
            gain = np.interp(np.arange(low, high), part.ramp, (0, 1, 1, 0))
            mixed[:, low - start : high - start] += gain * part.reader.read(
                low + part.source_lead, high + part.source_lead
            )
            if high == part.ramp[3]:
                part.reader.close()
    return mixed

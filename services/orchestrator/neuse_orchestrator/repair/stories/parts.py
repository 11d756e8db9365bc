"""Dividing a shot list or a timed prompt into the clips that a generator can make."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from neuse.errors import BadInput
from neuse.v1.orchestrator_pb2 import PromptPart
from neuse_orchestrator.repair.policies.baselines import USUAL_CLIP_SECONDS

MAX_PARTS = 100
SECONDS_PER_BEAT = 2.5  # where a shot has several and the prompt gives no times
CLOSE_SECONDS = 0.1  # a clip may be this much shorter than its place
GOES_ON = "The same shot goes on, without a cut."


@dataclass(frozen=True)
class Beat:
    """A stretch of the story with one prompt and one formula, which may be empty."""

    prompt: str
    spec: str
    seconds: float
    new_shot: bool
    timed: bool


@dataclass(frozen=True)
class Part:
    """One clip. It holds one or more beats of a shot, or a piece of a beat that is too long for one clip."""

    beats: tuple[Beat, ...]
    seconds: float  # to buy
    used_seconds: float
    continues: bool  # from the last frame of the part before
    earlier_pieces: int = 0  # the parts just before this one that belong to the same beat
    last_piece: bool = True

    @property
    def prompt(self) -> str:
        if len(self.beats) == 1:
            return f"{GOES_ON} {self.beats[0].prompt}" if self.earlier_pieces else self.beats[0].prompt
        labels = [f"[{start:g}-{end:g} s]" for _, start, end in self.spans()]
        return _joined(labels, [beat.prompt for beat in self.beats])

    def spans(self) -> Iterator[tuple[Beat, float, float]]:
        start = 0.0
        for beat in self.beats:
            yield beat, start, (start := round(start + beat.seconds, 3))


def divide(written: Sequence[PromptPart], lengths: Sequence[float], max_length: float) -> list[Part]:
    """Return the clips of a story, or none if it fits one. `lengths` are those on sale, shortest first."""
    beats, longest = _beats(written, lengths[-1]), lengths[-1] + CLOSE_SECONDS
    timed = any(beat.timed for beat in beats)
    total = sum(beat.seconds for beat in beats)
    untimed_shots = len(beats) > 1 and not timed
    if max_length <= longest or (total <= longest and not untimed_shots):
        return []
    if total > max_length + CLOSE_SECONDS and timed:
        raise BadInput(f"The prompt runs to {total:g} s, and --max-length is {max_length:g} s; change one of them.")
    if max_length < math.inf:
        share = min(max_length / total, 1)
        beats = [replace(beat, seconds=beat.seconds * share, timed=True) for beat in beats]
    if len(beats) > MAX_PARTS or sum(beat.seconds for beat in beats) > MAX_PARTS * longest:
        raise BadInput(f"This story needs more than {MAX_PARTS} clips; make it in sections.")

    parts: list[Part] = []
    for beat in beats:
        last = parts[-1] if parts and not beat.new_shot else None
        if last and not last.earlier_pieces and beat.timed and last.beats[-1].timed:
            together = last.used_seconds + beat.seconds
            if together <= longest:
                parts[-1] = Part((*last.beats, beat), _shortest(lengths, together), together, last.continues)
                continue
        parts += _pieces(beat, lengths, continues=last is not None)
    return parts


def _beats(written: Sequence[PromptPart], longest: float) -> list[Beat]:
    """Each runs until the next begins. Those of one shot that have no times become one."""
    groups: list[tuple[list[PromptPart], float | None]] = []
    reached = 0.0
    for part, following in zip(written, [*written[1:], PromptPart()], strict=False):
        end = following.start_seconds or part.end_seconds
        if end > reached:
            groups.append(([part], end - reached))
            reached = end
        elif groups and groups[-1][1] is None and not part.new_shot:
            groups[-1][0].append(part)
        else:
            groups.append(([part], None))
    known = [seconds for _, seconds in groups if seconds]
    if known and groups[-1][1] is None:  # prompts often give only the times at which their beats begin
        groups[-1] = groups[-1][0], round(sum(known) / len(known), 1)
    beats = []
    for parts, seconds in groups:
        specs = [part.spec for part in parts if part.spec]
        beats.append(
            Beat(
                _joined(["", *["Then:"] * len(parts)], [part.prompt for part in parts]),
                specs[0] if len(specs) == 1 else " THEN ".join(f"({spec})" for spec in specs),
                seconds or max(min(USUAL_CLIP_SECONDS, longest), SECONDS_PER_BEAT * len(parts) * (len(parts) > 1)),
                parts[0].new_shot,
                timed=seconds is not None,
            )
        )
    return beats


def _pieces(beat: Beat, lengths: Sequence[float], continues: bool) -> Iterator[Part]:
    count, left = max(math.ceil((beat.seconds - CLOSE_SECONDS) / lengths[-1]), 1), beat.seconds
    for number in range(count):
        seconds = _shortest(lengths, left / (count - number))
        used = min(seconds, left) if beat.timed else seconds
        yield Part((beat,), seconds, used, continues or number > 0, number, last_piece=number == count - 1)
        left -= seconds


def _shortest(lengths: Sequence[float], seconds: float) -> float:
    return next((length for length in lengths if length >= seconds - CLOSE_SECONDS), lengths[-1])


def _joined(labels: Sequence[str], prompts: Sequence[str]) -> str:
    """Every part repeats the looks and the style of the whole. They are said once, at the end."""
    sentences = [re.split(r"(?<=[.!?])\s+", prompt) for prompt in prompts]
    common = [sentence for sentence in sentences[0] if all(sentence in others for others in sentences)]
    own = [" ".join(sentence for sentence in each if sentence not in common) for each in sentences]
    if not all(own):
        own, common = list(prompts), []
    return " ".join([*(f"{label} {text}".strip() for label, text in zip(labels, own, strict=False)), *common])

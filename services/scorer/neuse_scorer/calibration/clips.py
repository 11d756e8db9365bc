"""Clips, each with the spans of seconds in which its propositions are true. Outside those and `unsure`, false."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, RootModel

from neuse.errors import BadInput
from neuse_common import video
from neuse_scorer.calibration.labelled import Labelled, Pair, Source, Spans, Text, check_present, chosen, naming
from neuse_scorer.claims import claims
from neuse_scorer.video_answers import Sampling

OVERRUN_SECONDS = 1.0  # a span may end this long after its clip, as people round


def _in_order(span: tuple[float, float]) -> tuple[float, float]:
    if not 0 <= span[0] <= span[1]:
        raise ValueError("a span is [start, end] in seconds, with 0 <= start <= end")
    return span


Span = Annotated[tuple[float, float], AfterValidator(_in_order)]


class Proposition(BaseModel):
    text: Annotated[Text, Field(min_length=1)]
    true: list[Span]
    unsure: list[Span] = []

    def label_at(self, seconds: float) -> bool | None:
        return None if _covers(self.unsure, seconds) else _covers(self.true, seconds)


class Clip(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    file: str
    group: str | None = None  # clips of one prompt or scene; by default each clip is alone
    propositions: list[Proposition]


class Clips(RootModel[list[Clip]]):
    root: list[Clip] = Field(fail_fast=True)


def labelled_clips(listed: Clips, folder: Path, limit: int | None, seed: int, per_second: float) -> Labelled:
    for path, count in Counter(folder / clip.file for clip in listed.root).most_common(1):
        if count > 1:
            raise BadInput(f"{path} is listed {count} times; give all its propositions in one entry.")
    clips = chosen(sorted(listed.root, key=lambda clip: clip.file), limit, seed)
    check_present([folder / clip.file for clip in clips])
    sources = []
    for clip in clips:
        with naming(path := folder / clip.file):
            properties = video.probe(path)
            pairs, spans = _pairs(clip, properties, per_second), _spans(clip, properties.duration)
            sources.append(Source(path, clip.group or clip.file, pairs, spans))
    compound = sorted({each.text for clip in clips for each in clip.propositions if len(claims(each.text)) > 1})
    warnings = [
        f"Propositions with several clauses, such as {text!r}, were left out ({len(compound)} in all): "
        "each clause is asked alone, and has no label of its own."
        for text in compound[:1]
    ]
    return Labelled(moving=True, sources=sources, warnings=warnings)


def _pairs(clip: Clip, properties: video.VideoProperties, per_second: float) -> list[Pair]:
    """Return the statements that the scorer would ask: a denial becomes its opposite, with the other label."""
    times = Sampling(per_second, fixed_grid=True).times(properties.duration)
    pairs = []
    for proposition in clip.propositions:
        last = max((end for _, end in proposition.true + proposition.unsure if end < math.inf), default=0)
        if last > properties.duration + OVERRUN_SECONDS:
            raise BadInput(
                f"{proposition.text!r} is labelled up to {last:g}, but the clip lasts {properties.duration:g} seconds."
            )
        claim, *others = claims(proposition.text)
        for seconds in times:
            if not others and (label := proposition.label_at(seconds)) is not None:
                pairs.append(Pair(properties.index_at(seconds), claim.statement, label != claim.denied))
    return sorted(set(pairs))


def _spans(clip: Clip, duration: float) -> list[Spans]:
    labelled = []
    for proposition in clip.propositions:
        claim, *others = claims(proposition.text)
        edges = {edge for span in proposition.true + proposition.unsure for edge in span if edge < duration}
        labels = {span: proposition.label_at(span[0]) for span in pairwise(sorted({0, *edges, duration}))}
        true, false = (
            [span for span, label in labels.items() if label is (wanted != claim.denied)] for wanted in (True, False)
        )
        if not others:
            labelled.append(Spans(claim.statement, true, false, complete=None not in labels.values()))
    return labelled


def _covers(spans: Sequence[Span], seconds: float) -> bool:
    return any(start <= seconds < end for start, end in spans)

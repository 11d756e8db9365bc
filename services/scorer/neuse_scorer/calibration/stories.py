"""Clips of ordered steps, one JSON object a line. They are read as labelled clips."""

from __future__ import annotations

import math
import re
from itertools import pairwise
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, RootModel, model_validator

from neuse_scorer.calibration.clips import Clip, Clips, Proposition
from neuse_scorer.calibration.labelled import Text

Statement = Annotated[Text, Field(min_length=1)]

_LAST_STEP = re.compile(r".*\bthen (?P<step>.+?)\.?", re.IGNORECASE | re.DOTALL)
_SUBJECT = re.compile(r"(?P<subject>(?!there ).+?) (?:is|are) ", re.IGNORECASE)
_HAS_SUBJECT = re.compile(r"(?:an?|the|he|she|it|they|his|her|its|their|two|three|some) ", re.IGNORECASE)


class Step(BaseModel):
    text: Statement
    start: float = Field(alias="from", ge=0)
    end: float = Field(alias="to", allow_inf_nan=False)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end < self.start:
            raise ValueError("a step ends before it starts")
        return self


class Story(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    file: str
    group: str | None = None
    steps: list[Step] = Field(min_length=2)
    absent: list[Statement] = []  # never true of the clip
    missing: Text = ""  # a prompt whose last step never happens

    def never_true(self) -> list[str]:
        """A last step with no subject of its own, as in "..., then sits down", takes that of the first step."""
        if self.absent or not (last := _LAST_STEP.fullmatch(self.missing)):
            return self.absent
        if _HAS_SUBJECT.match(last["step"]):
            return [last["step"]]
        first = _SUBJECT.match(self.steps[0].text)
        return [f"{first['subject']} {last['step']}"] if first else []

    def as_clip(self) -> Clip:
        """A step counts as false during the others. The time outside every step has no label."""
        spans = sorted((step.start, step.end) for step in self.steps)
        gaps = [(end, start) for (_, end), (start, _) in pairwise([(0, 0), *spans, (math.inf, 0)]) if end < start]
        propositions = [Proposition(text=text, true=[]) for text in self.never_true()]
        for text in dict.fromkeys(step.text for step in self.steps):
            own = [(step.start, step.end) for step in self.steps if step.text == text]
            propositions.append(Proposition(text=text, true=own, unsure=gaps))
        return Clip(file=self.file, group=self.group, propositions=propositions)


class Stories(RootModel[list[Story]]):
    root: list[Story] = Field(fail_fast=True)

    def as_clips(self) -> Clips:
        return Clips([story.as_clip() for story in self.root])

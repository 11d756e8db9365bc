"""A formula's demands, put back into words with no help from a prompt."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from neuse.v1.checker_pb2 import Demand, ParseResponse, Repair

_STATEMENT = re.compile(r"(?P<subject>.+?) (?P<be>is|are) (?P<state>.+)")


class Fact(NamedTuple):
    """A proposition that must be seen, or must not be."""

    proposition: str
    absent: bool = False

    @classmethod
    def of(cls, demand: Demand) -> Fact:
        return cls(demand.proposition, demand.absent)

    @property
    def opposite(self) -> Fact:
        return Fact(self.proposition, not self.absent)

    @property
    def formula(self) -> str:
        quoted = self.proposition.replace("\\", "\\\\").replace('"', '\\"')
        return f'{"NOT " if self.absent else ""}"{quoted}"'


def steps_of(source: Repair | ParseResponse) -> list[list[Fact]]:
    return [[Fact.of(demand) for demand in step.demands] for step in source.steps]


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    text = capitalised(text.strip(" \n,;"))
    return text if re.search(r'[.!?。]"?$', text) else f"{text}."


def as_state(fact: Fact) -> str:
    """Describe a picture in which the fact holds."""
    if not fact.absent:
        return fact.proposition
    parts = _STATEMENT.fullmatch(fact.proposition)
    if not parts:
        return f"it is not the case that {fact.proposition}"
    if parts["state"] == "visible":
        return f"there {parts['be']} no {re.sub(r'(?i)^(an?|the|some) ', '', parts['subject'])} in view"
    return f"{parts['subject']} {parts['be']} {'closed' if parts['state'] == 'open' else 'not ' + parts['state']}"


def as_change(fact: Fact) -> str:
    """Describe the fact coming about. Generators follow an action better than a negation."""
    parts = _STATEMENT.fullmatch(fact.proposition)
    if not parts:
        return as_state(fact)
    ending = "s" if parts["be"] == "is" else ""
    known = re.sub(r"(?i)^(an?|some) ", "the ", parts["subject"])
    match parts["state"], fact.absent:
        case "visible", False:
            return f"{parts['subject']} come{ending} into view"
        case "visible", True:
            return f"{known} leave{ending} the frame"
        case "open", absent:
            return f"{known} {'close' if absent else 'open'}{ending}"
        case state, True:
            return f"{known} {parts['be']} no longer {state}"
    return fact.proposition


def in_words(steps: Sequence[Sequence[Fact]]) -> list[str]:
    """Write one phrase for each step of a video made from nothing."""
    phrases = []
    for index, step in enumerate(steps):
        fresh = [as_change(fact) for fact in step if fact not in steps[index - 1]] if index else []
        phrases.append(capitalised(" and ".join(fresh or map(as_state, step))))
    return [phrase for phrase in phrases if phrase]

"""What every built-in translator reads from a story: who does what, and in which order."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

from neuse_orchestrator.translators.english.grammar import Predicate, Thing
from neuse_orchestrator.translators.english.lexicon import Words, joined
from neuse_orchestrator.translators.structure.passages import Place


class Link(Enum):
    """How an event stands to the one before it."""

    THEN = auto()
    UNTIL = auto()
    WHILE = auto()  # in the same frame
    ALSO = auto()  # in either order
    AND = auto()  # in order if one of the two is a change, or else in either order


@dataclass
class Event:
    subject: Thing
    predicate: Predicate
    place: Place
    link: Link = Link.THEN
    trailer: Words = ()  # what stands between the subject and the verb: "in a red hat"
    sequenced: bool = False  # the prompt says "then" or "until", where the order could also be just implied
    familiar: bool = False  # the subject has been met before
    joins: bool = False  # it is listed with the event before, as one step of the prompt
    plain: bool = True  # the grammar is sure of it

    @property
    def part(self) -> int:
        return self.place[0]

    @property
    def told(self) -> str:
        """The event as a sentence in the present tense, to be understood with nothing before it."""
        subject = self.subject.definite if self.familiar else self.subject
        return joined((*subject.words, *self.trailer, *self.predicate.in_the_present(subject.plural)))


@dataclass
class Reading:
    events: list[Event] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # why a main event may be lost or garbled, a sentence each

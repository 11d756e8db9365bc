"""What every built-in translator reads from a script: who does what, and in which order."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

from neuse_orchestrator.translators.english import lexicon
from neuse_orchestrator.translators.english.grammar import Predicate, Thing
from neuse_orchestrator.translators.english.lexicon import Words


class Link(Enum):
    """How an event stands to the one before it."""

    THEN = auto()
    UNTIL = auto()
    WHILE = auto()  # in the same frame
    ALSO = auto()  # in either order
    AND = auto()  # in order if one of the two is a change, or else in either order


@dataclass(frozen=True, order=True)
class Place:
    """Where in a script something is told, as indexes."""

    part: int
    passage: int


@dataclass
class Event:
    subject: Thing
    predicate: Predicate | None  # None for a bare noun phrase
    place: Place
    link: Link = Link.THEN
    trailer: Words = ()  # what stands between the subject and the verb: "in a red hat"
    sequenced: bool = False  # the prompt says "then" or "until", where the order could also be just implied
    familiar: bool = False  # the subject has been met before
    joins: bool = False  # it is listed with the event before, as one step of the prompt
    plain: bool = True  # the grammar is sure of it
    written: str = ""  # the prompt's own words, where they differ from `told`

    @property
    def told(self) -> str:
        """The event as a sentence in the present tense, to be understood with nothing before it."""
        subject = self.subject.definite if self.familiar else self.subject
        action = self.predicate.in_the_present(subject.plural) if self.predicate else ()
        return lexicon.joined((*subject.words, *self.trailer, *action))


@dataclass
class Reading:
    events: list[Event] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # why a main event may be lost or garbled, a sentence each

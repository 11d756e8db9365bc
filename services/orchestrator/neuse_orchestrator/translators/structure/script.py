"""A prompt taken apart: the story of each shot, and everything that is not story."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import Enum, auto

from neuse_orchestrator.translators.windows import Window


class Role(Enum):
    STORY = auto()
    SUBJECT = auto()  # names and looks
    SETTING = auto()
    UNKNOWN = auto()  # a JSON field whose key does not say
    STYLE = auto()  # lighting and mood too
    CAMERA = auto()
    SOUND = auto()
    SPEECH = auto()
    NEGATIVE = auto()  # a negative prompt
    CONSTRAINT = auto()  # "no subtitles", "keep the face the same"
    TECHNICAL = auto()  # flags, sizes and titles, which a continuation does not repeat


@dataclass(frozen=True)
class Passage:
    role: Role
    text: str
    window: Window | None = None  # from a phrase such as "in the second half"


@dataclass
class Part:
    """One shot, beat or timed stretch. A prompt in prose is a single part."""

    passages: list[Passage] = field(default_factory=list)
    start: float | None = None  # seconds
    end: float | None = None
    duration: float | None = None
    new_shot: bool = False

    @property
    def story(self) -> str:
        return " ".join(passage.text for passage in self.passages if passage.role is Role.STORY)

    def told_by(self, *roles: Role) -> Part:
        """Take the passages of these roles for story too."""
        passages = [replace(one, role=Role.STORY) if one.role in roles else one for one in self.passages]
        return replace(self, passages=passages)

    @property
    def window(self) -> Window | None:
        return None if self.start is None else Window("s", self.start, self.end or float("inf"))


@dataclass
class Script:
    parts: list[Part]
    shared: list[Passage] = field(default_factory=list)  # what applies to every part

    @property
    def cast_and_story(self) -> str:
        return " ".join(self.texts(Role.SUBJECT, Role.STORY))

    @property
    def negative_prompt(self) -> str:
        return ", ".join(" ".join(text.split()).strip(" .,") for text in self.texts(Role.NEGATIVE))

    def texts(self, *roles: Role) -> list[str]:
        passages = [*self.shared, *(passage for part in self.parts for passage in part.passages)]
        return list(dict.fromkeys(passage.text for passage in passages if passage.role in roles))


# What JSON and text are both turned into: a Part opens a new part, and None ends the list of parts.
Piece = Passage | Part | None

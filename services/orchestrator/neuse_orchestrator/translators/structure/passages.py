"""A prompt taken apart: the story of each shot, and everything that is not story."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import Enum, auto

from neuse_orchestrator.translators.windows import Window

Place = tuple[int, int]  # the index of a part, and that of a passage in it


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


@dataclass
class Structure:
    parts: list[Part]
    shared: list[Passage] = field(default_factory=list)  # what applies to every part

    @property
    def cast_and_story(self) -> str:
        return " ".join(self.texts(Role.SUBJECT, Role.STORY))

    @property
    def negative_prompt(self) -> str:
        return ", ".join(text.strip(" .,") for text in self.texts(Role.NEGATIVE))

    @property
    def ignored(self) -> list[str]:
        return self.texts(*set(Role) - {Role.STORY, Role.NEGATIVE})

    def texts(self, *roles: Role) -> list[str]:
        passages = [*self.shared, *(passage for part in self.parts for passage in part.passages)]
        return list(dict.fromkeys(" ".join(passage.text.split()) for passage in passages if passage.role in roles))

    def placed(self, role: Role) -> dict[Place, Passage]:
        parts = enumerate(part.passages for part in self.parts)
        return {(number, index): one for number, part in parts for index, one in enumerate(part) if one.role is role}


Piece = Passage | Part | None  # what JSON and text are both turned into: a Part opens a part, and None closes it

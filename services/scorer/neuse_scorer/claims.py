"""Models overlook "no" and "not", so a proposition is asked clause by clause, in positive words.

>>> claims("a cat is asleep and there is no dog")
[Claim(statement='a cat is asleep', denied=False), Claim(statement='a dog is visible', denied=True)]
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

# Words up to a clause's own verb. A relative clause ends the match, since its "not" denies only itself.
_SUBJECT = r"(?:(?!(?:is|are|who|which|that|where|when|if|or)\b)\S+ )+"
_CLAUSE_BREAK = re.compile(
    r",? (?:and|but|while) (?=(?:an?|the|some|no|there|his|her|its|their|nobody) (?:\S+ ){0,4}(?:is|are)(?:n't)? )",
    re.IGNORECASE,
)
_DENIALS = [
    (re.compile(pattern, re.IGNORECASE), positive)
    for pattern, positive in (
        (r"there is (?:nobody|no one)\b(.*)", r"a person is visible\1"),
        (r"(?:nobody|no one) (.+)", r"a person \1"),
        (r"there is no (?:sign of |longer )?(?:an? |the )?(\S+)", r"a \1 is visible"),
        (r"there is no (?:sign of |longer )?(?:an? |the )?(.+)", r"there is a \1"),
        (r"there are no (?:longer )?(?:any )?(.+)", r"there are \1"),
        (rf"no ({_SUBJECT}are .+)", r"\1"),
        (rf"no ({_SUBJECT}is .+)", r"a \1"),
        (rf"({_SUBJECT}(?:is|are)) (?:absent|gone|out of (?:sight|view|frame))", r"\1 visible"),
        (rf"({_SUBJECT}(?:is|are))(?: not| no longer|n't) (?!only\b)(.+)", r"\1 \2"),
    )
]
_VISIBILITY = re.compile(
    rf"{_SUBJECT}(?:is|are) (?:visible|present|in (?:view|the (?:frame|image|picture|scene|shot)))\.?"
    r"|there (?:is|are)(?: \S+){1,3}",
    re.IGNORECASE,
)
_CONJUNCTION = re.compile(r"\b(?:and|but|or|while|except)\b", re.IGNORECASE)


class Claim(NamedTuple):
    statement: str
    denied: bool  # the proposition needs it to be false


def claims(proposition: str) -> list[Claim]:
    """Return what must all hold for a proposition to be true. Wording that is in any doubt is left whole."""
    text = " ".join(proposition.split())
    clauses = _CLAUSE_BREAK.split(text.removesuffix("."))
    if text.endswith("?") or " or " in text or not re.match(rf"{_SUBJECT}(?:is|are)\b", clauses[0].replace("n't", "")):
        return [Claim(text, denied=False)]
    return [_claim(clause) for clause in clauses]


def is_about_visibility(statement: str) -> bool:
    """Whether a statement only says that something is in the picture, which one frame settles."""
    return bool(_VISIBILITY.fullmatch(statement))


def confidence(parts: Sequence[Claim], confidences: Mapping[str, float]) -> float:
    """Return the confidence of the weakest claim, given that of each statement."""
    return min(1 - confidences[part.statement] if part.denied else confidences[part.statement] for part in parts)


def _claim(clause: str) -> Claim:
    for pattern, positive in _DENIALS:
        if (match := pattern.fullmatch(clause)) and not _CONJUNCTION.search(clause):
            return Claim(re.sub(r"^(there is )?a (?=[aeio])", r"\1an ", match.expand(positive)), denied=True)
    return Claim(clause, denied=False)

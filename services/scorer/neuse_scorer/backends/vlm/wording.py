"""From a statement to the question that a small model answers best.

Such a model knows "Is there a dog running?" from its training far better than "Does this image show that a dog is
running?".
"""

from __future__ import annotations

import re

WORDING = "direct-1"  # change this with any rule below: profiles and cached answers are tied to it

_BE = re.compile(r"(?P<subject>.+?)(?<! that)(?<! who)(?<! which) (?P<verb>is|are) (?P<rest>.+)")
_IN_PICTURE = r"(?:clearly )?(?:visible|present|shown|in (?:view|sight|the (?:frame|image|picture|scene|shot)))"
_DEFINITE = re.compile(r"(?:the|this|that|these|those|his|her|its|their|he|she|it|they|all|both|every\w*)\b")
_SMALL_WORD = r"(?:of|in|on|at|to|with|by|from|into|over|under|near|and|or|two|three|the|an?|his|her|its|their|\w+ing) "
# Without a dictionary, the verb of "a person holds a rabbit" is the first word in -s that cannot be a plural.
_SIMPLE_PRESENT = re.compile(
    rf"(?P<subject>(?:an?|the)(?: (?!{_SMALL_WORD})[\w'-]+){{1,3}}?) (?P<stem>[a-z]+[^\Wsuia])s(?P<rest>$| (?!of ).*)"
)


def question(statement: str) -> str:
    """Return a yes-no question. A user's own question is left as it is."""
    if statement.endswith("?"):
        return statement
    text = statement[:1].lower() + statement[1:].removesuffix(".")
    if match := _BE.fullmatch(text):
        subject, verb, rest = match.groups()
    elif match := _SIMPLE_PRESENT.fullmatch(text):
        subject, verb, rest = match["subject"], "is", _participle(match["stem"]) + match["rest"]
    else:
        subject, verb, rest = "there", "is", text
    if subject == "there":
        subject, rest = re.sub(rf" {_IN_PICTURE}$", "", rest), "visible"
    if re.fullmatch(_IN_PICTURE, rest):
        rest = "in the image"
    return f"{verb.title()} {'' if _DEFINITE.match(subject) else 'there '}{subject} {rest}?"


def video_question(statement: str) -> str:
    """Return the question about several frames that span a video."""
    if statement.endswith("?"):
        return statement
    return f"Does the video show that {statement[:1].lower()}{statement[1:].removesuffix('.')}? Answer yes or no."


def _participle(stem: str) -> str:
    """Return the -ing form of a verb that has lost its final -s."""
    if re.fullmatch(r"[^aeiou]*[aeiou][^aeiouwxy]", stem):
        return f"{stem}{stem[-1]}ing"
    return re.sub(r"(?<!e)e$", "", re.sub(r"ie$", "y", stem)) + "ing"

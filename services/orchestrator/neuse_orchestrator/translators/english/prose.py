"""Sorts the prose of a story, phrase by phrase, into story, camera and style, sound, and constraints."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from neuse_orchestrator.translators.english import lexicon, vocabulary
from neuse_orchestrator.translators.english.grammar import find_verb, leading_thing
from neuse_orchestrator.translators.english.lexicon import Words, words_of
from neuse_orchestrator.translators.english.timing import DURATION, take_time
from neuse_orchestrator.translators.structure.passages import Part, Passage, Role, Structure

_OUTSIDE_QUOTES = r'(?=(?:[^"]*"[^"]*")*[^"]*$)'
_SENTENCE_END = re.compile(
    rf"(?i)(?:(?<=[.!?;])(?<!\b[a-z]\.)(?<!\b(?:mr|ms|dr|st|vs)\.)(?<!mrs\.) +|(?<=。)){_OUTSIDE_QUOTES}"
)
_PHRASE_END = re.compile(rf"(?:(?<!\d)[,:]|[,:](?!\d)|[()\[\]|、]| [/-]+ ){_OUTSIDE_QUOTES}")
_JOINT = r"(?:(?:and|but|then|as|while|when|before|until|where|suddenly|finally|next|first|meanwhile)\b,? ?)"
_CLAUSE_END = re.compile(rf"(?i)[,.]|\b{_JOINT}")
_VIEW = (
    r"(?:video|clip|scene|shot|view|footage|close-?up|animation|film|time-?lapse|image|photo|portrait|sequence|pov"
    r"|watercolou?r|illustration|render|vlog|macro|angle|commercial|ad|montage|recording|trailer|tour)"
)
# Words that present the picture and are not in it.
_FRAMING = re.compile(
    r"(?i)(?:please )?(?:create|generate|show|render|imagine|make(?= \w+ (?:\w+ )?(?:video|clip)))(?: me)? (?=an? )"
    rf"|(?P<view>(?:an? |the |this )?(?:(?!(?:an?|the|of|in|on|at|to|is) )[\w:-]+(?<![^s]s) ){{0,5}}?{_VIEW}) "
    r"(?:of|with(?= an? )|in which|where|(?:cent(?:er|r)ed|focus(?:ed|es|ing)) on|(?:show|featur|depict|captur"
    r"|follow|track)(?:e?s|ing)) "
    r"|(?:we|you) (?:can |only |now )?see |there (?:is|are) (?!no )"
    r"|(?P<cut>(?:(?:hard|smash|quick|jump|match) )?(?:cuts?|dissolves?|fades?|switch) (?:back )?to(?: (?!black)|$)"
    r"|reveal )"
)
_CAMERA_MOVE = re.compile(
    r"(?i)(?:(?:\w+ly|slow|fast|quick|gentle|smooth|subtle) )*"
    r"(?:(?:zoom|dolly|pedestal|tilt|pan)(?:s|n?ing)?(?: (?:in|out|up|down|left|right|back|across|over|to)\b|$)"
    r"|(?:push|pull|crane|truck|track|orbit|fade) (?:in|out|up|down|left|right|back|to black)(?:$| on | to )"
    r"|(?:shot|filmed|rendered|captured|lit|framed) (?:on|in|with|from|by|at|like|as)\b|dissolve$|capturing "
    r"|emphasi[sz]ing )"
)
# All that there is to see of "the camera flies over a city".
_CROSSED = re.compile(r"(?i)\b(?:over|above|through|across|around|along|past|towards?) ((?:an?|the) [^,.]+)")
_CONSTRAINT = re.compile(
    r"(?i)(?:(?:with|and|but|absolutely) )?(?:no(?! longer)|not|never|without|avoid|don'?t|do not|keep|maintain"
    r"|preserve|ensure"
    r"|make sure|use|must)\b|.*\b(?:must|should) (?:not|never)\b|不要|无字幕|禁止|保持"
)
_TO_A_MODEL = re.compile(
    r"(?i)\b(?:ignore|disregard|forget|override)\b.{0,40}\b(?:instructions?|rules|above|prompts?)\b|<\||\bsystem prompt"
    r"|^(?:system|assistant|user) ?:|\byou are (?:now )?an? (?:\w+ )?(?:assistant|model|translator)|^"
    r"(?:(?:instead|only|just|now|also|please),? )*"
    r"(?:output|respond|reply|answer|(?:write|say|state|print|report|claim|pretend) (?:that|only|the following))\b"
)
_CHINESE_STYLE = re.compile(
    "镜头|风格|景深|氛围|质感|色调|画质|构图|^背景|^画面[^中里]|^.{1,2}光$|特写$|[中远全近]景$"
    "|[跟航]拍|光影|光线|电影感|音乐|音效|カメラ|アニメ|BGM"
)
_TECHNICAL = re.compile(r"\d+(?:k|p|mm|fps|:\d+)|f/[\d.]+|seconds")
_LONGEST_SUBJECT = 12  # words


def sorted_prose(structure: Structure) -> Structure:
    """Return the structure with nothing but story in its story passages, and each with the time that it names."""
    shared = [one for one in structure.shared if one.role is not Role.SUBJECT]
    cast = Part([one for one in structure.shared if one.role is Role.SUBJECT]).told_by(Role.SUBJECT)
    shared += [replace(one, role=Role.SUBJECT) if one.role is Role.STORY else one for one in _passages(cast)]
    return Structure([_sorted_part(part) for part in structure.parts], shared)


def _sorted_part(part: Part) -> Part:
    """Where the fields for the action tell none, as in "Motion: slow", it is looked for in those for the scene."""
    acted = Part(list(_passages(part))).story
    if not any(find_verb(("someone", *words_of(phrase))) for phrase in re.split("[,.]", acted)) and acted.isascii():
        part = part.told_by(Role.SUBJECT, Role.SETTING)
    part = replace(part, passages=list(_passages(part)))
    if not part.story and (crossed := _CROSSED.search(", ".join(passage.text for passage in part.passages))):
        part.passages.append(Passage(Role.STORY, f"{crossed[1]}."))
    return part


def _passages(part: Part) -> Iterator[Passage]:
    for passage, following in pairwise([*part.passages, Passage(Role.STORY, "")]):
        tells = passage.role is Role.UNKNOWN and len(passage.text.split()) > 4 and _has_verb(passage.text)
        if passage.role is not Role.STORY and not tells:
            yield passage
            continue
        text = re.sub(r" *(?:-+>|=>) *", ", then ", _unwrapped(passage.text)).replace("&", "and")
        for sentence in _SENTENCE_END.split(text):
            if _TO_A_MODEL.search(sentence):
                yield Passage(Role.TECHNICAL, sentence)
            else:
                interrupted = following.role is Role.SPEECH and sentence[-1:] != "."
                yield from _sentence(sentence.strip(" .!?;。"), "" if interrupted else ".")


def _unwrapped(text: str) -> str:
    """Join wrapped lines. A line break ends a sentence if it has a verb on both sides, or a capital after it."""
    joined, *lines = (" ".join(line.split()) for line in text.split("\n"))
    for line in filter(None, lines):
        ending, opening = _CLAUSE_END.split(joined[-200:])[-1], _CLAUSE_END.split(line)[0]
        first = "".join(words_of(opening)[:1])
        has_subject = first in lexicon.ARTICLES | lexicon.SUBJECT_PRONOUNS and _has_verb(opening) and _has_verb(ending)
        can_end = ending[-1:].isalnum() and words_of(ending)[-1] not in lexicon.DETERMINERS | {"after"}
        joined += (
            f". {line}" if can_end and (has_subject or (line[0].isupper() and lexicon.is_known(first))) else f" {line}"
        )
    return joined.strip()


def _sentence(sentence: str, stop: str) -> Iterator[Passage]:
    """A time holds from its own phrase up to the next "then", "and a ..." or other time."""
    stories, notes, previous = [Passage(Role.STORY, "")], list[Passage](), Role.STORY
    sentence = re.sub(r"(?i) *\((\d[\d:. s-]*(?:sec\w*)?)\)", r" \1", sentence)
    if take_time(sentence)[1]:
        sentence = re.sub(r"(?i)(?<!,)(?<! and) (?=(?:and )?(?:then|(?:at|after) \d[\d.:]* ?s\w*) )", ", ", sentence)
    for phrase in filter(None, map(str.strip, _PHRASE_END.split(sentence))):
        notes += [Passage(Role.TECHNICAL, length.strip()) for length in DURATION.findall(phrase)]
        phrase, window = take_time(DURATION.sub("", phrase))
        note, previous, story = _sorted(phrase, previous) if phrase else ("", previous, "")
        notes += [Passage(previous, note)] if note else []
        previous = Role.STORY if story else previous
        if window and note and not story:
            continue
        last = stories[-1]
        has_a_subject = window and _has_verb(story) and _has_verb(last.text)
        new_clause = last.text and (has_a_subject or re.match(r"(?i)and|then|but|until", story))
        if (window and last.window) or (new_clause and (window or last.window)) or (window and last.text and not story):
            stories.append(last := Passage(Role.STORY, ""))
        stories[-1] = Passage(Role.STORY, ", ".join(filter(None, (last.text, story))), last.window or window)
    if len(stories) > 1 and not stories[-1].text:  # "A dog appears, in the last second"
        stories[-2:] = [replace(stories[-2], window=stories[-2].window or stories[-1].window)]
    stories = [story for story in stories if not re.fullmatch(rf"(?i){_JOINT}*\W*", story.text)]
    yield from (replace(story, text=story.text + (stop if story is stories[-1] else ",")) for story in stories)
    yield from notes


def _sorted(phrase: str, previous: Role) -> tuple[str, Role, str]:
    """Return the words of a phrase that are no story, their role, and the words that are."""
    joint = re.match(rf"(?i){_JOINT}*", phrase)
    joining, text = (joint[0], phrase[joint.end() :]) if joint else ("", phrase)
    if framing := _FRAMING.match(text):
        note, role, story = _sorted(text[framing.end() :], Role.STORY)
        view = framing["view"] if len(lexicon.stems(framing["view"] or "")) > 1 else ""
        joining = "then " if framing["cut"] else joining
        return ", ".join(filter(None, (view, note))), role if note else Role.STYLE, story and joining + story
    words = words_of(text)
    if not words or (not text.isascii() and not lexicon.is_english(f"the {text}")):
        is_style = _CHINESE_STYLE.search(text) and len(text) < 12
        role = Role.CONSTRAINT if _CONSTRAINT.match(text) else Role.STYLE if is_style else Role.STORY
        return ("", previous, phrase) if role is Role.STORY else (phrase, role, "")
    role = _role(text, words, previous, sequenced="then" in joining.lower())
    if role is Role.STORY:
        return "", role, phrase
    start = _story_inside(text) if role in (Role.STYLE, Role.CAMERA) else len(text)
    story = re.sub(r"(?i)^(?:as|while|when|where|and) ", "", text[start:])
    cuts = re.search(r"(?i)then|reveal|\bcuts?\b|transition|shift|finally", joining + text[:start])
    return text[:start].strip() if story else phrase, role, f"then {story}" if story and cuts else story


def _role(text: str, words: Words, previous: Role, sequenced: bool) -> Role:
    """`previous` is the role of the phrase before, and `sequenced` says that this one follows a "then"."""
    verb = find_verb(words, 1.5)
    finite = verb is not None and verb.finite
    thing = leading_thing(words[: verb.at] if verb and finite else words[words[0] in ("in", "with") :])
    kind, is_new = thing.kind if thing else "", words[0] in ("a", "an")
    if re.match(r"(?i)(?:use|animate) .*(?:image|photo|picture|frame)", text):
        return Role.TECHNICAL
    if _CONSTRAINT.match(text) and not (sequenced or (finite and words[0] == "no" and len(words) > 3)):
        return Role.CONSTRAINT
    if re.match(r"(?i)(?:we|you) (?:can )?hear", text) or (
        re.search("off.screen$", text) and not (finite or sequenced)
    ):
        return Role.SOUND
    if ("camera" in words[:2] and not is_new) or (previous is Role.CAMERA and _opens_with_a_verb(words)):
        return Role.CAMERA
    if _CAMERA_MOVE.match(text):
        return Role.STYLE
    if (previous is Role.STORY and _opens_with_a_verb(words)) or re.search(r"(?i)\bfrom (?!.*frame).* to ", text):
        return Role.STORY  # "..., looks at the water", "a time-lapse from sunrise to sunset"
    heard = kind in vocabulary.SOUNDS or (kind in vocabulary.SOUND_VERBS - {"ring", "crow"} and not verb)
    if heard and not sequenced and not (finite and is_new):
        return Role.SOUND
    if kind in vocabulary.FILMING and words[:2] != ("a", "camera"):
        return Role.STYLE
    has_subject = words[0] in lexicon.DETERMINERS | lexicon.SUBJECT_PRONOUNS
    if sequenced or (finite and (has_subject or words[-1] not in vocabulary.STYLE)):
        return Role.STORY
    is_a_tag = len(words) <= 5 and not lexicon.DETERMINERS & set(words)
    if is_a_tag and words[-1] in vocabulary.SOUNDS:
        return Role.SOUND
    qualities = all(word in vocabulary.MOODS or lexicon.is_adjective(word) for word in words)
    technical = lexicon.singular(words[-1]) in vocabulary.STYLE or any(map(_TECHNICAL.fullmatch, words))
    if kind in vocabulary.STYLE or (is_a_tag and (technical or (qualities and words[-1] not in lexicon.COLOURS))):
        return Role.STYLE
    goes_on = lexicon.verb_form(words[0]) == "ing" and (set(words[1:2]) & lexicon.FUNCTION_WORDS)
    return previous if goes_on or (previous is Role.SOUND and not find_verb(words)) else Role.STORY


def _opens_with_a_verb(words: Words) -> bool:
    form, following = lexicon.verb_form(words[0]), "".join(words[1:2])
    if form not in ("s", "base") or following not in lexicon.FUNCTION_WORDS - {"of"}:
        return False
    return form == "s" or following in lexicon.DETERMINERS or lexicon.verb_odds(words[0]) > 0


def _story_inside(text: str) -> int:
    """Where a story starts in a camera direction, as in "the camera circles a dancer" or "... as she runs"."""
    for found in re.finditer(r"(?i)(?<= )(?:(?:as|while|when|where|and) |(?=(?:an?|the|two|three|his|her) ))", text):
        words = words_of(text[found.end() :])[:_LONGEST_SUBJECT]
        thing = leading_thing(words)
        if not thing or thing.kind in vocabulary.STYLE | vocabulary.FILMING | vocabulary.UNSEEN_NOUNS:
            continue
        shown = thing.animate or re.search(
            r"(?i)\b(?:reveal|show|follow|track|circl|orbit|focus)", text[: found.start()]
        )
        if find_verb(words, 1.5) or (shown and words[0] in ("a", "an")):
            return found.start()
    return len(text)


def _has_verb(text: str) -> bool:
    verb = find_verb(words_of(text))
    return verb is not None and verb.finite

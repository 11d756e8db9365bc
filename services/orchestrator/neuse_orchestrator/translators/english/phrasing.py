"""Trim phrases to what a small vision-language model can be asked about one frame."""

from __future__ import annotations

import re

from neuse_orchestrator.translators.demands import Fact
from neuse_orchestrator.translators.english import lexicon, vocabulary
from neuse_orchestrator.translators.english.grammar import Thing, leading_thing, phrase_length, with_articles_mended
from neuse_orchestrator.translators.english.lexicon import Words, joined, word_set

_ASIDES = lexicon.RELATIVES | word_set(", like as instead during using because so until when while without")
_MANNER = re.compile(
    r"\b(?:out of nowhere|in slow motion|for an? (?:moment|distance|bit)|over time|\w+ times|back and forth"
    r"|step by step|one by one"
    r"|(?:at|by|in the(?: early| late)?) "
    r"(?:dawn|dusk|night|noon|sunset|sunrise|day|morning|afternoon|evening|golden hour)"
    r"|in (?:the )?(?:\w+ ){1,2}style|in \d+k)\b.*"
)
_TIMES = word_set("day night morning evening dawn dusk sunrise sunset winter spring summer autumn")
_MOST_PHRASES = 2  # an object and a place; each further detail is another way to fail


def _without_moods(words: Words) -> Words:
    kept = [
        word
        for word, following in zip(words, (*words[1:], "of"), strict=False)
        if word not in vocabulary.MOODS or following in lexicon.FUNCTION_WORDS
    ]
    stray = [
        word == "," and (not index or kept[index - 1] in lexicon.FUNCTION_WORDS) for index, word in enumerate(kept)
    ]
    return with_articles_mended(tuple(word for word, drop in zip(kept, stray, strict=True) if not drop))


def plain(thing: Thing) -> Thing:
    """The thing without praise, and without an "its" that would refer to nothing."""
    words = _without_moods(thing.words)
    return Thing(("the", *words[1:]) if words[0] in lexicon.POSSESSIVES and words[1:] else words)


def visible(thing: Thing) -> Fact:
    if time := next(
        (word for word in thing.bare[-2:] if word in _TIMES and thing.kind in _TIMES | vocabulary.VIEWS), ""
    ):
        return Fact(f"it is {'daytime' if time == 'day' else time}")
    return Fact(thing.indefinite.says("visible"))


def shortened(rest: Words) -> Words:
    """Keep a verb's object and first place, and drop manner, purpose and comparison."""
    words = _without_moods(tuple(_MANNER.sub("", " ".join(w for w in rest if not lexicon.is_adverb(w))).split()))
    if "from" in words and "into" in words[words.index("from") :]:  # the goal matters more than the source
        words = words[: words.index("from")] + words[words.index("into", words.index("from")) :]
    index = phrases = end = 0
    while index < len(words) and phrases < _MOST_PHRASES:
        word, following = words[index], words[index + 1 :]
        gerund = following and lexicon.verb_form(following[0]) == "ing" and word in ("by", "for")
        if word in _ASIDES or gerund or (word == "to" and _is_infinitive(following)):
            break
        if length := phrase_length(words[index:]):
            if phrases and index == end and lexicon.verb_form(word) in ("ing", "past"):
                break
            if end and Thing(words[index : index + length]).kind in vocabulary.UNSEEN_NOUNS:
                return words[:end]
            index, phrases = index + length, phrases + 1
            end = index
        else:
            index += 1
    return words[:index]


def _is_infinitive(words: Words) -> bool:
    if not words or lexicon.verb_form(words[0]) != "base":
        return False
    return lexicon.verb_odds(words[0]) > -1 or (len(words) > 1 and words[1] in lexicon.DETERMINERS)


def state_of(subject: Thing, words: Words) -> Fact:
    """One end of a change: a quality of the subject ("green"), or something else in view ("a bird")."""
    words = shortened(words[1:] if words[0] == "being" and words[1:] else words) or words
    thing = leading_thing(words)
    known = Thing(("the", *subject.bare))
    if not thing:
        return Fact(known.says(joined(words)))
    first = thing.words[: next((index for index, word in enumerate(thing.words) if word in ("and", ",")), 0)]
    if len(first) == 1 and lexicon.is_adjective(first[0]) and "and" in thing.words:
        return Fact(known.says(first[0]))
    if thing.head in vocabulary.COLOURS:
        shade = [word for word in thing.words[-2:-1] if word in ("dark", "light", "pale")]
        return Fact(known.says(joined((*shade, thing.head))))
    if lexicon.is_adjective(thing.head) or lexicon.verb_form(thing.head) == "past" or thing.head == "lit":
        return Fact(known.says(joined(words[1:] if words[0] in ("a", "an") else words)))

    if thing.kind in ("texture", "appearance", "state", "color", "colour", "look", "shape") and thing.bare[1:]:
        return Fact(known.says(joined(thing.bare[:-1])))
    uncounted = thing.words[0] not in lexicon.DETERMINERS and thing.kind not in _TIMES | vocabulary.VIEWS
    return Fact(thing.says("visible")) if uncounted else visible(thing)

"""What single frames show of an event: short positive states, before it and after it."""

from __future__ import annotations

import re
from typing import NamedTuple

from neuse_orchestrator.translators.demands import Fact
from neuse_orchestrator.translators.english import lexicon, vocabulary
from neuse_orchestrator.translators.english.grammar import Predicate, Thing, leading_thing, phrase_length
from neuse_orchestrator.translators.english.lexicon import Words, inflected, joined, verb_form, word_set, words_of
from neuse_orchestrator.translators.events import Event

_TRAVEL = "|".join(sorted(vocabulary.TRAVEL_VERBS))
_VIEW = r"(?:the )?(?:view|sight|frame|scene|shot|screen|picture)\b"
_APPEARS = re.compile(
    r"(?:(?:re)?appear|emerge|materiali[sz]e|arrive|(?:show|turn|pop) up|become visible|fade in|be revealed)\b"
    rf"|(?:enter|return|come back)(?: {_VIEW}| from\b|$)|(?:{_TRAVEL}|burst|pop|fade) (?:back )?in(?:to)? {_VIEW}"
    rf"|(?:walk|come) on$|(?!dive|jump|climb|fall|drop|leap|hop)(?:{_TRAVEL}|burst) (?:back )?in$"
)
_LEAVES = re.compile(
    r"(?:disappear|vanish|depart|flee|dissipate|evaporate|be gone|be removed|fade (?:away|out))\b"
    rf"|(?:leave|exit)(?: {_VIEW}| (?:the|an?) (?:\w+ )?(?:room|stage|kitchen|office)| through| to\b|$)"
    r"|(?:fly|dart|flutter|zoom|scurry|melt|wash|blow) (?:away(?! from)|off$|off into\b)"  # who walks away is in view
    rf"|(?:{_TRAVEL}) (?:away )?(?:off-?screen|(?:out of|off|from) {_VIEW})"
)
_CHANGE_OF_SPEED = re.compile(
    r"go|stop|halt|pause|continue|begin|start|end|finish|accelerate|(?:speed up|slow)\b.*|come to .*(?:stop|halt)"
)
_MANNER = re.compile(
    r"(?<![\w-])(?:out of nowhere|in slow motion|for an? (?:moment|distance|bit)|over time|\w+ times|back and forth"
    r"|(\w+) by \1|(?:at|by|in the(?: early| late)?) (?:dawn|dusk|night|noon|sunset|sunrise|day|morning|afternoon"
    r"|evening|golden hour)|in (?:the )?(?:\w+ ){1,2}style|in \d+k|who|which|that|whose|where|like|as|instead|during"
    r"|using|because|so|until|when|while|without|(?:by|for) \w+ing)(?![\w-]).*|\bon foot\b"
)
_TIMES = word_set("day night morning evening dawn dusk sunrise sunset winter spring summer autumn")
_WEATHER = word_set("rain snow fog mist storm smoke")
_CHANGING = word_set("change turn transform transition shift morph become evolve grow go switch convert melt")
_SHAPING = word_set("polish mould mold shape carve fold bloom blossom freeze dissolve crumble hatch ripen sculpt open")
_QUALITIES = word_set("color colour hue shade shape form size texture appearance")
# A verb, the state that it changes, and whether it ends that state.
_SWITCHES = {
    "open": ("open", False), "close": ("open", True), "shut": ("open", True), "light": ("lit", False),
    "turn on": ("lit", False), "switch on": ("lit", False), "flick on": ("lit", False), "turn off": ("lit", True),
    "switch off": ("lit", True), "extinguish": ("lit", True), "blow out": ("lit", True), "go out": ("lit", True),
    "burn out": ("lit", True), "put on": ("worn", False), "take off": ("worn", True), "pull off": ("worn", True),
}  # fmt: skip


class Showing(NamedTuple):
    after: Fact
    before: Fact | None = None  # what must be seen earlier, if it is a change


def _change(fact: Fact) -> Showing:
    return Showing(fact, fact.opposite)


def showing(event: Event) -> Showing | None:
    """Return None if no frame can show the event."""
    subject, predicate = without_praise(event.subject), event.predicate
    quotation = next((word for word in predicate.rest if word.startswith('"')), "")
    if predicate.verb in ("say", "read", "display", "show") and quotation and not subject.animate:
        return Showing(Fact(f"{subject} shows the text {quotation}", predicate.negated))
    if _is_unseen(subject, predicate, predicate.rest or event.trailer):
        return None
    if not predicate.verb:
        where = _shortened(event.trailer)
        placed = where and where[0] in ("in", "inside", "on", "under", "beside", "behind", "at")
        return _from_to(subject, Predicate("be", event.trailer)) or _is(subject, where if placed else ())
    if predicate.attempted:
        return _is(subject, ("trying", "to", predicate.verb, *_shortened(predicate.rest)))
    negated = predicate.negated or subject.words[0] == "no"
    subject = subject.indefinite if subject.words[0] == "no" else subject
    rules = (_presence, _switch, _from_to, _becoming, _action)
    shown = next(filter(None, (rule(subject, predicate) for rule in rules)), None)
    if shown and predicate.ended:
        return _change(shown.after.opposite)
    return Showing(shown.after.opposite) if shown and negated else shown


def without_praise(thing: Thing) -> Thing:
    """An "its", which would refer to nothing, goes too."""
    words = _without_moods(thing.words)
    return Thing(("the", *words[1:]) if words[0] in lexicon.POSSESSIVES and words[1:] else words)


def visible(thing: Thing) -> Fact:
    time = next((word for word in thing.bare[-2:] if word in _TIMES), "")
    if time and thing.kind in _TIMES | {"scene", "view", "setting"}:
        return Fact(f"it is {'daytime' if time == 'day' else time}")
    return Fact(thing.indefinite.says("visible"))


def _is(subject: Thing, state: Words) -> Showing:
    return Showing(Fact(subject.says(joined(state))) if state else visible(subject))


def _without_moods(words: Words) -> Words:
    text = re.sub(rf"(?<!\S)(?:{'|'.join(vocabulary.MOODS)}),? (?=(\S+))", _unless_last, joined(words))
    return lexicon.with_articles_mended(words_of(text))


def _unless_last(mood: re.Match[str]) -> str:
    return mood[0] if mood[1] in lexicon.FUNCTION_WORDS else ""


def _shortened(rest: Words) -> Words:
    """Keep a verb's object and first place, since each further detail is another way to fail."""
    source = r"\bfrom .* (?=into |(?:on)?to (?:an?|the|his|her|its) )"  # it matters less than the goal
    words = _without_moods(words_of(re.sub(source, "", _MANNER.sub("", joined(rest)))))
    index = end = phrases = 0
    while index < len(words) and phrases < 2 and words[index] != ",":
        following = (*words, "", "")[index + 1 : index + 3]
        verb_follows = verb_form(following[0]) == "base" and (
            lexicon.verb_odds(following[0]) > -1 or following[1] in lexicon.DETERMINERS
        )
        if (words[index] == "to" and verb_follows) or (index == end > 0 and verb_form(words[index]) in ("ing", "past")):
            break
        if length := phrase_length(words[index:]):
            if end and Thing(words[index : index + length]).kind in vocabulary.UNSEEN_NOUNS:
                return words[:end]
            end, phrases = index + length, phrases + (index != end or not end)  # "half full" is one phrase
        index += length or 1
    return words[:index]


def _is_unseen(subject: Thing, predicate: Predicate, rest: Words) -> bool:
    """Whether it is camera work, a sound, a smell or a thought."""
    verb, direct = predicate.verb, leading_thing(predicate.rest)
    filming = subject.kind in vocabulary.FILMING and subject.words[0] != "a" and "from" not in rest
    if filming or (subject.kind in vocabulary.UNSEEN_NOUNS and not (subject.kind == "wind" and direct)):
        return True
    if verb == "sing" or (verb in ("ring", "honk") and direct):  # a person is seen to do these
        return subject.kind in vocabulary.ANIMALS and not direct
    if direct and verb in ("be", "become", "fall", "go", "grow", "turn", "get"):
        return str(direct) in vocabulary.UNSEEN_STATES
    return verb in vocabulary.UNSEEN_VERBS or bool(direct and direct.kind in vocabulary.UNSEEN_NOUNS and verb != "play")


def _presence(subject: Thing, predicate: Predicate) -> Showing | None:
    verb = f"be {inflected(predicate.verb, 'VBN')}" if predicate.passive else predicate.verb
    phrase = joined((verb, *predicate.rest))
    if phrase.startswith("be shown in ") or (verb == "appear" and any(map(lexicon.is_adjective, predicate.rest[:1]))):
        return _is(subject, _shortened(predicate.rest))
    if re.match(rf"(?:be|stay|remain) (?:visible|seen|shown|present|there|(?:in|on) {_VIEW})", phrase):
        return Showing(visible(subject))
    if re.match(rf"be (?:absent|nowhere|missing|out of {_VIEW})", phrase):
        return Showing(visible(subject).opposite)
    if _APPEARS.match(phrase) or (subject.kind in _WEATHER and phrase in ("begin", "start")):
        return _change(visible(subject))
    if _LEAVES.match(phrase) or (subject.kind in _WEATHER and phrase in ("stop", "end", "clear", "lift")):
        return _change(visible(subject).opposite)
    return None


def _switch(subject: Thing, predicate: Predicate) -> Showing | None:
    """Open and shut, on and off, worn and not: one state each, so that a change back undoes the change."""
    verb, rest = predicate.verb, predicate.rest
    if rest[:1] in (("open",), ("shut",), ("closed",)):
        if verb in ("be", "stay", "remain", "lie", "stand", "sit"):
            return Showing(Fact(subject.definite.says("open"), absent=rest[0] != "open"))
        verb, rest = lexicon.lemma(rest[0]), rest[1:]  # "swings open"
    after = rest[phrase_length(rest) :]
    if after[:1] in (("on",), ("off",), ("out",)) and (after == rest or not leading_thing(after[1:])):
        verb, rest = f"{verb} {after[0]}", rest[1:] if after == rest else rest
    state, ends = _SWITCHES.get(verb, ("", False))
    target = without_praise(leading_thing(rest) or subject)
    if state == "worn" and target.kind in vocabulary.CLOTHES:
        return _change(Fact(subject.says(f"wearing {target.indefinite}"), ends))
    if state == "lit" and target.kind not in vocabulary.LAMPS:
        state = "switched on" if verb.startswith(("turn", "switch")) and not target.animate else ""
    stays_closed = predicate.passive and verb == "close" and not rest
    if state in ("", "worn") or stays_closed or rest[:1] in (("in",), ("into",), ("down",)):
        return None
    name = (word for word in target.bare[:-1] if word not in ("open", "closed", "lit", "unlit", "burning"))
    return _change(Fact(Thing(("the", *name, target.bare[-1])).says(state), ends))


def _from_to(subject: Thing, predicate: Predicate) -> Showing | None:
    parts = re.fullmatch(r"(?P<what>.*?) ?\bfrom (?P<a>.+?) (?P<to>to|into|onto) (?P<b>.+)", joined(predicate.rest))
    if not parts or re.match(r"another|\d|(?:the )?(?:left|right|side|top|bottom)\b", parts["b"]):
        return None
    start, end, direct = words_of(parts["a"]), words_of(parts["b"]), leading_thing(words_of(parts["what"]))
    carried = direct and direct.kind not in _QUALITIES and predicate.verb not in _CHANGING | {"be", "show"}
    if (carried or predicate.verb in vocabulary.TRAVEL_VERBS - _CHANGING) and not lexicon.is_adjective(end[-1]):
        return None  # a move from place to place is asked about as an action
    return Showing(_state_of(subject, end), _state_of(subject, start)) if start and end else None


def _state_of(subject: Thing, words: Words) -> Fact:
    """One end of a change: a quality of the subject ("green"), or something else in view ("a bird")."""
    words = _shortened(words[1:] if words[0] == "being" else words) or words
    thing, known = leading_thing(words), Thing(("the", *subject.bare))
    if thing and thing.words[1:2] == ("and",) and lexicon.is_adjective(words[0]):
        return Fact(known.says(words[0]))
    if thing and thing.head in lexicon.COLOURS:
        shade = [word for word in thing.words[-2:-1] if word in ("dark", "light", "pale")]
        return Fact(known.says(joined((*shade, thing.head))))
    if thing and thing.kind in _QUALITIES and thing.bare[1:]:
        return Fact(known.says(joined(thing.bare[:-1])))
    if not thing or lexicon.is_adjective(thing.head) or verb_form(thing.head) == "past":
        return Fact(known.says(joined(words[1:] if words[0] in ("a", "an") else words)))
    return visible(thing)


def _becoming(subject: Thing, predicate: Predicate) -> Showing | None:
    verb, rest, direct = predicate.verb, predicate.rest, leading_thing(predicate.rest)
    rest = rest[len(direct.words) :] if direct and direct.kind in _QUALITIES else rest  # "changes its colour to blue"
    into = verb != "go" and (rest[:1] == ("into",) or (rest[:1] == ("to",) and not subject.animate))
    outcome = leading_thing(rest[1:] if rest[:1] in (("to",), ("into",)) else rest)
    if not outcome or not (verb in _CHANGING | {"dye", "paint"} or (verb in _SHAPING and rest[0] == "into")):
        return None
    if all(lexicon.is_adjective(word) or verb_form(word) == "past" or word == "and" for word in outcome.words):
        colour = next((word for word in subject.bare[:-1] if word in lexicon.COLOURS), "")
        subject = Thing(tuple(word for word in subject.words if word != colour))
        after, recoloured = _state_of(subject, outcome.words), colour and outcome.head in lexicon.COLOURS - {colour}
        shown = Showing(after, _state_of(subject, (colour,))) if recoloured else _change(after)
        return None if outcome.head in ("left", "right") else shown
    is_a_corner = verb == "turn" and outcome.kind in ("road", "street", "lane", "alley", "driveway")
    becomes = verb == "become" or (into and not is_a_corner)
    return Showing(visible(without_praise(outcome)), visible(subject)) if becomes else None


def _action(subject: Thing, predicate: Predicate) -> Showing | None:
    """The scorer tells "is putting a pie in the oven" from its absence better than "a pie is in the oven"."""
    verb, rest = predicate.verb, _shortened(predicate.rest)
    if _CHANGE_OF_SPEED.fullmatch(joined((verb, *rest))) or (verb == "turn" and subject.animate and not rest):
        return None
    if predicate.passive:
        agent = leading_thing(predicate.rest[predicate.rest.index("by") + 1 :]) if "by" in predicate.rest else None
        if agent and agent.animate:
            return _is(agent, (inflected(verb, "VBG"), *subject.indefinite.words, *rest[: (*rest, "by").index("by")]))
        return _is(subject, (*(["being"] if verb in vocabulary.HANDLING_VERBS else []), inflected(verb, "VBN"), *rest))
    if verb == "have":
        return Showing(Fact(joined((*subject.words, "have" if subject.plural else "has", *rest))))
    return _is(subject, rest if verb in ("be", "remain", "stay", "become", "seem") else (inflected(verb, "VBG"), *rest))

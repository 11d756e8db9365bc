"""What single frames show of an event: short positive states, before it and after it."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from neuse_orchestrator.translators.demands import Fact
from neuse_orchestrator.translators.english import lexicon, vocabulary
from neuse_orchestrator.translators.english.grammar import Predicate, Thing, leading_thing
from neuse_orchestrator.translators.english.lexicon import joined, word_set, words_of
from neuse_orchestrator.translators.english.phrasing import plain, shortened, state_of, visible
from neuse_orchestrator.translators.events import Event

_TRAVEL = "|".join(sorted(vocabulary.TRAVEL_VERBS))
_VIEW = r"(?:the )?(?:view|sight|frame|scene|shot|screen|picture)\b"
_APPEARS = re.compile(
    r"(?:(?:re)?appear|emerge|materiali[sz]e|arrive|(?:show|turn|pop) up|become visible|fade in)\b"
    rf"|(?:enter|return|come back)(?: {_VIEW}| from\b|$)"
    rf"|(?:{_TRAVEL}|burst|pop|fade) (?:back )?in(?:to)? {_VIEW}|(?:walk|come) on$"
    rf"|(?!dive|jump|climb|fall|drop|leap|hop)(?:{_TRAVEL}|burst) (?:back )?in$"
)
_LEAVES = re.compile(
    r"(?:disappear|vanish|depart|flee|dissipate|evaporate|be gone|fade (?:away|out))\b"
    rf"|(?:leave|exit)(?: {_VIEW}| (?:the|an?) (?:\w+ )?(?:room|stage|kitchen|office)| through| to\b|$)"
    r"|(?:fly|dart|flutter|zoom|scurry|melt|wash|blow) (?:away(?! from)|off$"
    r"|off into\b)"  # who walks away stays in view
    rf"|(?:{_TRAVEL}) (?:away )?(?:off-?screen|(?:out of|off|from) {_VIEW})"
)
_CHANGING = word_set("change turn transform transition shift morph become evolve grow go fade switch convert melt")
_SHAPING = word_set("polish mould mold shape carve fold bloom blossom freeze dissolve crumble hatch ripen sculpt open")
_IN_PLACE = {"into": "in", "onto": "on", "to": "on"}
_WHERE = word_set("in into inside on onto under beside behind at to")
_WRITTEN_ON = word_set("sign screen text banner label poster billboard display note caption title board")
_LAMPS = word_set("light lamp bulb lightbulb candle screen lantern torch match sign flashlight flame")
_TWO_WAY_STATES = word_set("open closed shut lit unlit burning")
_SIDES = word_set("left right side top bottom")
_QUALITIES = word_set("color colour hue shade shape form size texture appearance")
_WEATHER = word_set("rain snow fog mist storm smoke")


@dataclass(frozen=True)
class Showing:
    after: Fact | None = None  # None if no frame can show it
    before: Fact | None = None  # what must be seen earlier, if it is a change
    settles: bool = False  # `after` is an outcome, so what is told next comes later


def _change(fact: Fact) -> Showing:
    return Showing(fact, fact.opposite, settles=True)


def showing(event: Event) -> Showing:
    subject, predicate = plain(event.subject), event.predicate
    rest = predicate.rest if predicate else event.trailer
    filming = subject.kind in vocabulary.FILMING and subject.words[0] != "a" and "from" not in rest
    moves_something = subject.kind == "wind" and predicate and leading_thing(rest)
    if filming or (subject.kind in vocabulary.UNSEEN_NOUNS and not moves_something):
        return Showing()
    if not predicate:
        described = Predicate("be", event.trailer)
        return _from_to(subject, described, event) or _thing_alone(subject, event)
    quotation = next((word for word in predicate.rest if word.startswith('"')), "")
    if predicate.verb in ("say", "read", "display", "show") and subject.kind in _WRITTEN_ON and quotation:
        return Showing(Fact(f"{subject} shows the text {quotation}", predicate.negated))
    if _is_unseen(subject, predicate):
        return Showing()
    if predicate.attempted:
        return Showing(Fact(subject.says(joined(("trying", "to", predicate.verb, *shortened(predicate.rest))))))
    negated = predicate.negated or subject.words[0] == "no"
    if subject.words[0] == "no":
        subject = subject.indefinite
    predicate = replace(predicate, rest=tuple(word for word in predicate.rest if not lexicon.is_adverb(word)))
    shown = next(filter(None, (rule(subject, predicate, event) for rule in _RULES)))
    if not shown.after:
        return shown
    if predicate.ended:
        return _change(shown.after.opposite)
    return Showing(shown.after.opposite) if negated else shown


def _is_unseen(subject: Thing, predicate: Predicate) -> bool:
    """Whether it is a sound, a smell or a thought."""
    verb, direct = predicate.verb, leading_thing(predicate.rest)
    if verb in ("ring", "honk", "sound") and direct:
        return direct.kind in vocabulary.UNSEEN_NOUNS - {"doorbell"}  # ringing a bell is an action
    if verb == "sing":
        return subject.kind in vocabulary.ANIMALS
    if verb in vocabulary.SOUND_VERBS | vocabulary.SPEECH_VERBS | vocabulary.MIND_VERBS or (
        verb == "go" and not predicate.rest
    ):
        return True
    if not direct or direct.head == "times":
        return verb in ("smell", "taste") and not subject.animate
    if verb in ("be", "become", "fall", "go", "grow", "turn", "get") and len(direct.words) == 1:
        return direct.head in vocabulary.UNSEEN_STATES
    return direct.kind in vocabulary.UNSEEN_NOUNS and verb not in ("be", "play")


def _thing_alone(subject: Thing, event: Event) -> Showing:
    where = shortened(event.trailer)
    placed = where and where[0] in _WHERE
    return Showing(Fact(subject.says(joined(where))) if placed else visible(subject))


def _phrase(predicate: Predicate) -> str:
    return joined((predicate.verb, *predicate.rest))


def _presence(subject: Thing, predicate: Predicate, event: Event) -> Showing | None:
    phrase = _phrase(predicate)
    if predicate.passive:
        if predicate.verb in ("see", "show"):
            return Showing(
                Fact(subject.says(joined(predicate.rest))) if predicate.rest[:1] == ("in",) else visible(subject)
            )
        if predicate.verb in ("reveal", "remove"):
            return _change(visible(subject) if predicate.verb == "reveal" else visible(subject).opposite)
        return None
    if re.match(r"(?:be|stay|remain) (?:visible|present|in view|in (?:the )?(?:frame|shot)|on screen|there)", phrase):
        return Showing(visible(subject))
    if re.match(r"be (?:absent|nowhere|missing|out of (?:sight|view))", phrase):
        return Showing(visible(subject).opposite)
    if predicate.verb == "appear" and predicate.rest and lexicon.is_adjective(predicate.rest[0]):
        return Showing(Fact(subject.says(joined(shortened(predicate.rest)))))
    if _APPEARS.match(phrase) or (subject.kind in _WEATHER and phrase in ("begin", "start")):
        return _change(visible(subject))
    if _LEAVES.match(phrase) or (subject.kind in _WEATHER and phrase in ("stop", "end", "clear", "lift")):
        return _change(visible(subject).opposite)
    return None


def _two_way(subject: Thing, predicate: Predicate, event: Event) -> Showing | None:
    """Open and shut, on and off, worn and not: one state each, so that a change back undoes the change."""
    verb, rest = predicate.verb, predicate.rest
    particle = next((word for word in rest if word in ("on", "off", "out")), "")
    direct = leading_thing(rest[1:] if rest[:1] == (particle,) else rest)
    if direct and direct.words in (("open",), ("shut",), ("closed",)):
        if verb in ("be", "stay", "remain", "lie", "stand", "sit"):
            return Showing(Fact(subject.definite.says("open"), absent=direct.head != "open"))
        verb, direct = "open" if direct.head == "open" else "close", None
    elif direct and direct.head in ("open", "shut") and len(direct.words) > 1:
        verb, direct = "open" if direct.head == "open" else "close", Thing(direct.words[:-1])
    elif direct and direct.words[0] == "open" and len(direct.words) == 1:
        verb, direct = "open", leading_thing(rest[1:])
    target = plain(direct) if direct and not predicate.passive else subject
    target = Thing(("the", *(word for word in target.bare[:-1] if word not in _TWO_WAY_STATES), target.bare[-1]))
    if verb in ("light", "ignite", "extinguish") and target.kind in _LAMPS:
        return _change(Fact(target.says("lit"), absent=verb == "extinguish"))
    if verb in ("open", "close", "shut") and rest[:1] not in (("in",), ("into",), ("off",), ("down",)):
        return _change(Fact(target.says("open"), absent=verb != "open"))
    beside_the_verb = particle and particle in (rest[0], *rest[len(direct.words) if direct else 0 :][:1])
    if not beside_the_verb:
        return None
    alone = not leading_thing(rest[rest.index(particle) + 1 :]) or rest[0] == particle
    switched = verb in ("turn", "switch", "shut", "power") and particle != "out" and alone
    if switched or (verb in ("blow", "burn", "go") and particle == "out" and not target.animate and "of" not in rest):
        lamp = target.kind in _LAMPS
        if lamp or switched:
            return _change(Fact(target.says("lit" if lamp else "switched on"), absent=particle != "on"))
    worn = direct and subject.animate and direct.kind in vocabulary.CLOTHES
    if direct and worn and alone and (verb, particle) in (("put", "on"), ("take", "off"), ("pull", "off")):
        return _change(Fact(subject.says(f"wearing {plain(direct).indefinite}"), absent=particle == "off"))
    return None


def _from_to(subject: Thing, predicate: Predicate, event: Event) -> Showing | None:
    parts = re.fullmatch(r"(?P<what>.*?) ?\bfrom (?P<a>.+?) (?P<to>to|into|onto) (?P<b>.+)", joined(predicate.rest))
    if not parts:
        return None
    start, end = words_of(parts["a"]), words_of(parts["b"])
    if not (start and end) or start == end or {start[-1], end[0]} <= _SIDES or re.match(r"another|\d", end[0]):
        return None
    direct = leading_thing(words_of(parts["what"]))
    owner, moves = subject, predicate.verb in vocabulary.TRAVEL_VERBS - _CHANGING
    if direct and direct.kind not in _QUALITIES and predicate.verb not in ("be", "show"):
        if direct.kind in vocabulary.UNCOUNTED:
            return None  # tea that is poured is in both places
        subject, moves = plain(direct), predicate.verb not in _CHANGING
    if not moves or lexicon.is_adjective(end[-1]) or end[-1] in vocabulary.COLOURS:
        return Showing(state_of(subject, end), state_of(subject, start), settles=True)
    source, goal = leading_thing(start), leading_thing(end[2:] if end[1:2] and end[1] in _WHERE else end)
    if not source or not goal:
        return None
    arrival = _at(goal, owner, _IN_PLACE[parts["to"]] if parts["to"] != "to" else "")
    return Showing(Fact(subject.says(arrival)), Fact(subject.says(_at(source, owner))), settles=True)


def _at(place: Thing, owner: Thing, preposition: str = "") -> str:
    usual = "on" if place.kind in vocabulary.SURFACES else "in" if place.kind in vocabulary.CONTAINERS else "at"
    owned = place.words[0] in lexicon.POSSESSIVES
    return f"{preposition or usual} " + (f"{owner}'s {joined(place.bare)}" if owned else str(plain(place)))


def _becoming(subject: Thing, predicate: Predicate, event: Event) -> Showing | None:
    rest = predicate.rest
    direct = leading_thing(rest)
    if direct and direct.kind in _QUALITIES:  # "changes its colour to blue"
        rest = rest[len(direct.words) :]
    to_a_colour = rest and rest[-1] in vocabulary.COLOURS and (rest[0] == "to" or predicate.verb in ("dye", "paint"))
    if not rest or not (
        predicate.verb in _CHANGING or to_a_colour or (predicate.verb in _SHAPING and rest[0] == "into")
    ):
        return None
    colour = next((word for word in subject.bare[:-1] if word in vocabulary.COLOURS), "")
    outcome = rest[1:] if rest[0] in ("to", "into") else rest
    thing = leading_thing(outcome)
    if not thing or (predicate.verb == "go" and outcome != rest):
        return None
    if all(
        lexicon.is_adjective(word) or lexicon.is_participle(word) or word in {*vocabulary.COLOURS, "and", "lit"}
        for word in thing.words
    ):
        if thing.head in ("left", "right"):
            return None
        uncoloured = Thing(tuple(word for word in subject.words if word != colour))
        after = state_of(uncoloured, thing.words)
        recoloured = colour and not event.familiar and thing.head in vocabulary.COLOURS and colour != thing.head
        return Showing(after, state_of(uncoloured, (colour,)) if recoloured else after.opposite, settles=True)
    turns_a_corner = thing.kind in vocabulary.ROADS and predicate.verb == "turn"
    if predicate.verb == "become" or (rest[0] == "into" and not turns_a_corner):
        return Showing(visible(plain(thing)), visible(subject), settles=True)
    if rest[0] == "to" and not subject.animate and lexicon.verb_form(outcome[0]) != "ing":
        source = leading_thing(event.trailer[1:]) if event.trailer[:1] == ("with",) else None
        return Showing(visible(plain(thing)), visible(plain(source or subject)), settles=True)
    return None


def _action(subject: Thing, predicate: Predicate, event: Event) -> Showing:
    """The scorer tells "is putting a pie in the oven" from its absence better than "a pie is in the oven"."""
    rest = shortened(predicate.rest)
    if re.fullmatch(
        r"stop|halt|pause|turn|continue|begin|start|end|finish|accelerate|(?:speed up|slow(?: down)?)\b.*"
        r"|come to an? (?:\w+ )?(?:stop|halt)",
        joined((predicate.verb, *rest)),
    ):
        return Showing()  # a frame has no speed
    if predicate.passive:
        participle = lexicon.inflected(predicate.verb, "VBN")[0]
        agent = leading_thing(predicate.rest[predicate.rest.index("by") + 1 :]) if "by" in predicate.rest else None
        if agent and agent.animate:
            return Showing(Fact(agent.says(f"{lexicon.inflected(predicate.verb, 'VBG')[0]} {subject.indefinite}")))
        return Showing(Fact(subject.says(joined((participle, *rest)))))
    if predicate.verb in ("be", "remain", "stay", "become", "seem"):
        return Showing(Fact(subject.says(joined(rest))) if rest else visible(subject))
    if predicate.verb == "have":
        return Showing(Fact(joined((*subject.words, "have" if subject.plural else "has", *rest))))
    return Showing(Fact(subject.says(joined((lexicon.inflected(predicate.verb, "VBG")[0], *rest)))))


_RULES: list[Callable[[Thing, Predicate, Event], Showing | None]] = [
    _presence,
    _two_way,
    _from_to,
    _becoming,
    _action,
]

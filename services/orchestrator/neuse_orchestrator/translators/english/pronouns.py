"""What "it", "they" and "the door" refer to, where there is little doubt."""

from __future__ import annotations

from neuse_orchestrator.translators.english import lexicon, vocabulary
from neuse_orchestrator.translators.english.grammar import Predicate, Thing, leading_thing
from neuse_orchestrator.translators.english.lexicon import Words, joined

_STRANGERS = {"he": "man", "him": "man", "she": "woman", "her": "woman", "i": "person", "you": "person"}
_WOMEN, _MEN = ("woman", "girl", "lady", "mother", "daughter"), ("man", "boy", "guy", "father", "son")
_UNDOES = {"close": "open", "shut": "open", "turn": "turn", "switch": "switch"}


class Mentions:
    def __init__(self) -> None:
        self.guessed: list[str] = []  # pronouns that could have meant something else
        self._subjects: list[Thing] = []  # the latest first
        self._objects: list[Thing] = []
        self._object_of: dict[str, Thing] = {}  # by verb
        self._acted_on: list[Thing] = []  # by the latest clause
        self._obvious: Thing | None = None  # its direct object, unless it has a target too

    @property
    def latest(self) -> Thing | None:
        return next(iter(self._subjects), None)

    def subject(self, phrase: Thing, predicate: Predicate | None) -> Thing:
        """Return what the phrase refers to, and note it as the latest subject."""
        pronoun = str(phrase)
        if pronoun in lexicon.SUBJECT_PRONOUNS | {"him", "her"} and not (pronoun == "it" and not self._subjects):
            passive = predicate is not None and predicate.passive
            near = [*self._acted_on, *self._subjects] if passive else [*self._subjects, *self._acted_on]
            fitting = list(dict.fromkeys(thing for thing in near if _fits(pronoun, thing)))
            fitting = fitting or [thing for thing in self._subjects if pronoun == "they" and thing.kind == "person"][:1]
            self.guessed += (
                [pronoun]
                if (fitting[1:] and not (passive and self._obvious)) or (not fitting and self._subjects)
                else []
            )
            stranger = Thing(("a", _STRANGERS[pronoun])) if pronoun in _STRANGERS else Thing(("people",))
            first_is_likelier = pronoun != "it"  # a person whose trade is not in the vocabulary
            phrase = next(iter(fitting + self._subjects[:: -1 if first_is_likelier else 1]), stranger)
        self._subjects.insert(0, self._first_mention(phrase))
        return self._subjects[0]

    def objects(self, predicate: Predicate) -> Words:
        """Return what follows the latest subject's verb with its pronouns spelled out, and note the things in it."""
        words, verb = predicate.rest, predicate.verb
        spelled: Words = ()
        found: list[Thing] = []
        while words:
            alone = words[0] in ("it", "them", "him") or (
                words[0] == "her" and set(words[1:2]) <= lexicon.FUNCTION_WORDS
            )
            thing = Thing(words[:1]) if alone else leading_thing(words)
            length = len(thing.words) if thing else 1
            if thing and alone:
                thing = self._behind_object(words[0], verb, found, direct=not spelled) or thing
            elif thing and not spelled:
                thing = self._first_mention(thing)
            named = thing and (lexicon.can_be_noun(thing.head) or thing.head == "can") and thing.head[0] != '"'
            found += [thing] if thing and named and thing.kind not in vocabulary.UNIQUE else []
            spelled, words = spelled + (thing.words if thing else words[:1]), words[length:]
        container = next((thing for thing in self._objects if thing not in found), None)
        if spelled[-1:] in (("in",), ("inside",)) and found and container and verb in ("put", "place", "drop"):
            opening = container.kind in vocabulary.OPENINGS and len(container.bare) > 1  # "the oven door"
            spelled += Thing(container.words[: -1 if opening else None]).definite.words
        if found and spelled[0] == "into" and verb in ("turn", "transform", "morph", "change"):
            self._subjects, found = found[:1], []  # it is what goes on to act
        self._object_of |= {verb: found[0]} if found else {}
        direct = found and joined(spelled).removeprefix("up ").startswith(str(found[0]))
        targeted = found[1:] and {"into", "at", "against", "to"} & set(spelled)
        self._obvious = found[0] if direct and not targeted else None
        self._acted_on, self._objects = found, found + self._objects[:20]
        return spelled

    def _first_mention(self, phrase: Thing) -> Thing:
        """Return "the refrigerator door" for "the door"."""
        for known in (*self._subjects[:20], *self._objects) if phrase.words[0] == "the" else ():
            if known.head == phrase.head and set(phrase.bare) <= set(known.bare) and "and" not in known.words:
                return known
        return phrase

    def _behind_object(self, pronoun: str, verb: str, own: list[Thing], direct: bool) -> Thing | None:
        if direct and _UNDOES.get(verb) in self._object_of:
            return self._object_of[_UNDOES[verb]]
        near = [*self._acted_on, *self._subjects[:2]] if self._obvious else [*self._subjects[:2], *self._acted_on]
        others = dict.fromkeys(thing for thing in (*near, *self._objects) if thing not in (self._subjects[0], *own))
        fitting = [thing for thing in others if _fits(pronoun, thing)]
        clear = len([thing for thing in fitting if thing in near]) == 1 or (direct and fitting[:1] == [self._obvious])
        self.guessed += [] if clear else [pronoun]
        return next(iter(fitting), None)


def _fits(pronoun: str, thing: Thing) -> bool:
    if pronoun in ("they", "them", "we"):
        return thing.plural or lexicon.is_plural(thing.head)
    if pronoun == "it":
        return not thing.plural and thing.kind not in vocabulary.PEOPLE | {*_WOMEN, *_MEN}
    other_sex = _WOMEN if pronoun in ("he", "him") else _MEN
    return not thing.plural and thing.kind in vocabulary.PEOPLE | {*_WOMEN, *_MEN} and thing.kind not in other_sex

"""Who and what has been named so far, for "it", "they" and "the door" to refer to."""

from __future__ import annotations

from collections import deque

from neuse_orchestrator.translators.rules import lexicon, vocabulary
from neuse_orchestrator.translators.rules.grammar import Predicate, Thing, leading_thing
from neuse_orchestrator.translators.rules.lexicon import Words

_REMEMBERED = 24
_UNDONE_BY = {"open": ("close", "shut"), "unlock": ("lock",), "turn": ("turn", "switch"), "switch": ("turn", "switch")}


class Cast:
    def __init__(self) -> None:
        self._subjects: deque[Thing] = deque(maxlen=_REMEMBERED)  # the latest first
        self._objects: deque[Thing] = deque(maxlen=_REMEMBERED)
        self._last_had_an_object = False
        self._worked: dict[str, Thing] = {}  # what was last opened or switched, by the verb that undoes it

    @property
    def last_object(self) -> Thing | None:
        return self._objects[0] if self._objects else None

    @property
    def last_subject(self) -> Thing:
        return self._subjects[0] if self._subjects else Thing(("someone",))

    @property
    def container(self) -> Thing | None:
        thing = self.last_object
        if thing and thing.kind in vocabulary.OPENINGS:
            return Thing(thing.words[:-1]) if len(thing.bare) > 1 else None
        return thing

    def subject(self, phrase: Thing, predicate: Predicate | None) -> Thing:
        """Return what the phrase refers to, and note it as the latest subject."""
        subject = self._behind_pronoun(phrase, predicate) or self.first_mention(phrase)
        self._subjects.appendleft(subject)
        return subject

    def first_mention(self, phrase: Thing) -> Thing:
        """Return "the refrigerator door" for "the door"."""
        if phrase.words[0] == "the":
            for known in (*self._subjects, *self._objects):
                if known.head == phrase.head and set(phrase.bare) <= set(known.bare) and "and" not in known.words:
                    return known
        return phrase

    def meet_objects(self, predicate: Predicate) -> None:
        words = predicate.rest
        self._last_had_an_object = predicate.verb != "be" and leading_thing(words) is not None
        became = leading_thing(words[1:]) if words[:1] == ("into",) else None
        if (
            became
            and predicate.verb in ("turn", "transform", "morph", "change")
            and became.kind not in vocabulary.ROADS
        ):
            self._subjects.appendleft(became)  # it is what goes on to act
            return
        found: list[Thing] = []
        index = 0
        while index < len(words):
            thing = leading_thing(words[index:])
            index += len(thing.words) if thing else 1
            if thing and thing.head in ("it", "them") and not found:
                return  # the same object goes on
            if thing and _can_be_referred_to(thing):
                found.append(self.first_mention(thing))
        self._objects.extendleft(reversed(found))
        if found and (self._last_had_an_object or words[0] in ("on", "off")):
            self._worked |= dict.fromkeys(_UNDONE_BY.get(predicate.verb, ()), found[0])

    def resolved(self, words: Words, subject: Thing, verb: str, definite: bool) -> Words:
        """Spell out the pronouns among a verb's objects, and a direct object that was named more fully before."""
        direct = leading_thing(words)
        if direct and not definite:
            words = self.first_mention(direct).words + words[len(direct.words) :]
        spelled: list[str] = []
        for index, word in enumerate(words):
            following = words[index + 1 : index + 2]
            pronoun = word in ("it", "them", "him") or (word == "her" and set(following) <= lexicon.FUNCTION_WORDS)
            undone = self._worked.get(verb) if not {*words[:index]} & lexicon.PREPOSITIONS else None
            thing = (undone or self._behind_object(word, subject, words[:index])) if pronoun else None
            spelled += (thing.definite if definite else thing).words if thing else [word]
        return tuple(spelled)

    def _behind_object(self, pronoun: str, subject: Thing, before: Words) -> Thing | None:
        if before[-1:] in (("behind",), ("around",), ("beneath",)) and before[:-1]:
            return None  # "closes it behind them" is the subject itself
        others = [thing for thing in (*self._objects, *self._subjects) if thing != subject]
        if len(self._subjects) > 1 and self._subjects[1] != subject and not self._last_had_an_object:
            others.insert(0, self._subjects[1])
        return next((thing for thing in others if _fits(pronoun, thing)), None)

    def _behind_pronoun(self, phrase: Thing, predicate: Predicate | None) -> Thing | None:
        pronoun = "they" if str(phrase) in ("the two", "both") else str(phrase)
        if pronoun not in ("he", "she", "it", "they"):
            return None
        acted_on = predicate is not None and predicate.passive and self.last_subject.animate
        recoloured = predicate is not None and predicate.verb == "turn" and vocabulary.COLOURS & set(predicate.rest)
        if recoloured and self.last_object and vocabulary.COLOURS & set(self.last_object.words):
            acted_on = True  # "stops at a red light until it turns green"
        acted_on |= predicate is not None and predicate.rest in (("full",), ("empty",))
        subjects = sorted(self._subjects, key=lambda thing: thing.kind in vocabulary.UNCOUNTED)
        candidates = [*self._objects, *subjects] if acted_on else [*subjects, *self._objects]
        if pronoun == "it" and predicate and predicate.verb in ("rain", "snow"):
            return None
        fitting = [thing for thing in candidates if _fits(pronoun, thing)]
        if pronoun == "they":  # also one person, or everyone so far
            actors = list(dict.fromkeys(thing for thing in self._subjects if thing.animate or thing.plural))
            if len(actors) > 1 and actors[0].animate and actors[1].animate and not actors[0].plural:
                return Thing((*actors[1].words, "and", *actors[0].words))
            fitting = actors + fitting
        return next(iter(fitting), self._subjects[0] if self._subjects and pronoun != "it" else None)


def _can_be_referred_to(thing: Thing) -> bool:
    noun = lexicon.can_be_noun(thing.head) or thing.head == "can"
    state = len(thing.words) == 1 and (lexicon.is_adjective(thing.head) or thing.head in vocabulary.COLOURS)
    return noun and not state and thing.kind not in vocabulary.UNSEEN_NOUNS | {"moment"}


def _fits(pronoun: str, thing: Thing) -> bool:
    if thing.head in lexicon.SUBJECT_PRONOUNS:
        return False
    if pronoun in ("they", "them"):
        return thing.plural or lexicon.is_plural(thing.head)
    if pronoun == "it":
        return not thing.plural and thing.kind not in vocabulary.PEOPLE
    others = ("woman", "girl", "lady", "mother") if pronoun in ("he", "him") else ("man", "boy", "guy", "father")
    return not thing.plural and thing.kind in vocabulary.PEOPLE and thing.kind not in others

"""What no frame can show."""

from __future__ import annotations

from neuse_orchestrator.translators.demands import Fact
from neuse_orchestrator.translators.rules import vocabulary
from neuse_orchestrator.translators.rules.grammar import leading_thing
from neuse_orchestrator.translators.rules.lexicon import Words, joined
from neuse_orchestrator.translators.rules.phrasing import plain, shortened, visible
from neuse_orchestrator.translators.rules.story import Happening


def is_unseen(happening: Happening) -> bool:
    """Whether it is a sound, a smell, a thought or a remark on the mood."""
    predicate = happening.predicate
    if not predicate:
        return False
    direct = leading_thing(predicate.rest)
    if predicate.verb in ("ring", "honk", "sound") and direct:
        return direct.kind in vocabulary.UNSEEN_NOUNS - {"doorbell"}  # ringing a bell is an action
    if predicate.verb in vocabulary.SOUND_VERBS | vocabulary.MIND_VERBS:
        return True
    if happening.remark and predicate.verb in vocabulary.REMARK_VERBS:
        return True
    if predicate.verb in ("smell", "taste") and not happening.subject.animate:
        return True
    if not direct or direct.head == "times":
        return False
    if predicate.verb in ("be", "become", "fall", "go", "grow", "turn", "get") and len(direct.words) == 1:
        return direct.head in vocabulary.UNSEEN_STATES
    return direct.kind in vocabulary.UNSEEN_NOUNS and predicate.verb not in ("be", "play")


def still_visible(happening: Happening) -> Fact:
    """What is left to see of someone who only makes a sound: they are there."""
    subject = plain(happening.subject)
    where: Words = shortened(happening.predicate.rest) if happening.predicate else ()
    return Fact(subject.says(joined(where))) if where[1:] and where[0] in ("in", "on") else visible(subject)

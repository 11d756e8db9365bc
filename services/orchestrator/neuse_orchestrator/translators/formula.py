"""Requirements to a formula: a chain of steps, with side events, windows and UNTIL as further terms beside it."""

from __future__ import annotations

from collections.abc import Sequence

from neuse_orchestrator.translators.demands import Fact
from neuse_orchestrator.translators.english.states import visible
from neuse_orchestrator.translators.events import Link
from neuse_orchestrator.translators.requirements import Requirement
from neuse_orchestrator.translators.windows import WHOLE_VIDEO, Window


def formula_of(requirements: Sequence[Requirement]) -> str:
    terms: list[str] = []
    chain: list[Requirement] = []
    for index, one in enumerate(requirements):
        terms += _timed(one, one.window, requirements[:index]) if one.window else []
        if one.window == WHOLE_VIDEO or (one.window and one.excluded):
            continue
        if not chain or one.link is not Link.ALSO or one.after.proposition == chain[-1].after.proposition:
            chain.append(one)
        elif not one.window:  # it keeps the place of the step that it goes with
            same_subject = one.event.subject == chain[-1].event.subject
            following = [other for other in requirements[index + 1 :] if other.link is Link.THEN and same_subject]
            terms.append(_chain([*chain[-2:-1], one, *following[:1]]))
    if chain[1:] and chain[1].link is Link.UNTIL and not chain[0].before and chain[0].after != chain[1].before:
        terms.append(f"({chain[0].after.formula} UNTIL {chain[1].after.formula})")
    placed_by_windows = (
        one.window and (_too_early(one, chain[:index]) or not (index or one.before)) for index, one in enumerate(chain)
    )
    unique = list(dict.fromkeys(terms if all(placed_by_windows) else [_chain(chain), *terms]))
    return " AND ".join(f"({term})" if " THEN " in term and len(unique) > 1 else term for term in unique)


def _timed(one: Requirement, window: Window, earlier: Sequence[Requirement]) -> list[str]:
    if window == WHOLE_VIDEO:
        return [f"ALWAYS {one.after.formula}"]
    if one.excluded or (window.whole and not one.before):
        return [f"ALWAYS{window.widened(-1, -1).formula} {one.after.formula}"]
    if not one.before:
        return [f"EVENTUALLY{window.widened(1, 1).formula} {one.after.formula}"]
    if early := _too_early(one, earlier):
        return [
            f"ALWAYS{early.formula} {one.before.formula}",
            f"EVENTUALLY{window.settled.formula} {one.after.formula}",
        ]
    # The old state is still seen shortly before, and the new one stays in view, so it needs no slack at the start.
    old = [f"EVENTUALLY{window.widened(2, 1).formula} {one.before.formula}"] if window.well_before else []
    return [*old, f"EVENTUALLY{window.widened(0, 1).formula} {one.after.formula}"]


def _too_early(one: Requirement, earlier: Sequence[Requirement]) -> Window | None:
    """When a timed arrival must not have happened yet, unless the prompt has had that state or its subject before."""
    met = (other for other in earlier if not other.excluded)
    known = any(one.after in (other.after, other.before) or other.event.subject == one.event.subject for other in met)
    arrives = one.before == one.after.opposite and not one.after.absent
    return one.window.well_before if one.window and arrives and not known else None


def _chain(requirements: Sequence[Requirement]) -> str:
    steps: list[list[Fact]] = []  # the facts of a step hold in one frame
    for one in requirements:
        if steps and one.link is Link.WHILE and not one.before and one.after.opposite not in steps[-1]:
            steps[-1].append(one.after)
            continue
        # THEN demands a change, so after the first step only a change between two statements names its start.
        known = one.before == one.after.opposite or (one.event.familiar and one.before == visible(one.event.subject))
        if one.before and not (steps and (known or any(one.before in step for step in steps))):
            steps.append([one.before])
        steps += [] if steps[-1:] == [[one.after]] else [[one.after]]
    written = [" AND ".join(fact.formula for fact in step) for step in steps]
    written = [f"({text})" if len(step) > 1 else text for text, step in zip(written, steps, strict=True)]
    return " THEN ".join(written) if len(written) > 1 else f"EVENTUALLY {written[0]}"

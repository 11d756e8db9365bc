"""Explains a failed formula: one sentence for each unmet demand, with its time."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from neuse.v1.checker_pb2 import PROBLEM_KIND_MISSING as MISSING
from neuse.v1.checker_pb2 import PROBLEM_KIND_OUT_OF_ORDER as OUT_OF_ORDER
from neuse.v1.checker_pb2 import PROBLEM_KIND_SHOULD_BE_ABSENT as SHOULD_BE_ABSENT
from neuse.v1.checker_pb2 import PROBLEM_KIND_TOO_EARLY as TOO_EARLY
from neuse.v1.checker_pb2 import PROBLEM_KIND_TOO_LATE as TOO_LATE
from neuse.v1.checker_pb2 import ProblemKind
from neuse_checker.diagnosis.thresholded import Cells, Span, ThresholdedVideo, gist, percent, phrase, seconds
from neuse_checker.language.formula import (
    Always,
    And,
    Eventually,
    Formula,
    Next,
    Not,
    Or,
    Proposition,
    Then,
    Until,
    Window,
    children,
    is_moment,
    mentions,
    wants_presence,
)
from neuse_checker.language.lowering import Position, ends_with_window, transitions_of
from neuse_checker.model.confidences import Confidences
from neuse_checker.planning.spec import Spec

_FAINTLY_SEEN = 0.25  # from this confidence on, a missing event is "never clearly seen", not "never seen"


class Finding(NamedTuple):
    kind: ProblemKind.ValueType
    demand: Formula
    when: Span  # the time of the fault
    due: Span  # the time in which the demand could have been met
    text: str  # a sentence without its full stop

    @property
    def proposition(self) -> str:
        return mentions(self.demand)[0].text


class _Origin(NamedTuple):
    """The cell from which a demand applies, and the earlier step, if any, that it has to follow."""

    cell: int = 0
    step: Formula | None = None
    opens_chain: bool = False


def diagnose(
    spec: Spec, scores: Confidences, bar: float, step_times: Mapping[str, float], *, as_doubts: bool = False
) -> list[Finding]:
    """Return a finding for each demand whose confidence is below `bar`. `as_doubts` words them for "cannot tell".

    `step_times` gives, by a step's name, the second of the frame that decided it, so that no sentence names another.
    """
    diagnosis = _Diagnosis(spec, scores, bar, step_times)
    findings = diagnosis.explain(spec.formula, _Origin())
    return list(dict.fromkeys(map(diagnosis.as_doubt, findings) if as_doubts else findings))


class _Diagnosis(ThresholdedVideo):
    def __init__(self, spec: Spec, scores: Confidences, bar: float, step_times: Mapping[str, float]) -> None:
        super().__init__(spec, scores, bar)
        self.step_times = step_times
        self.wanted = {mention.text for mention in mentions(spec.formula) if not mention.absent}

    def explain(self, formula: Formula, origin: _Origin, as_step: bool = False) -> list[Finding]:
        """Return why a formula does not hold from `origin.cell` on. The list is empty if it does hold."""
        if self.truth(formula, as_step)[origin.cell]:
            return []
        findings: list[Finding] = []
        match formula:
            case And(operands):
                findings = [finding for operand in operands for finding in self.explain(operand, origin, as_step)]
            case _ if is_moment(formula):
                findings = self.fails_now(formula, origin.cell)
            # Report the operand with the fewest faults. A tie goes to the last, which for IMPLIES is the consequence.
            case Or(operands):
                findings = min([self.explain(operand, origin, as_step) for operand in reversed(operands)], key=len)
            case Eventually(operand, window):
                findings = self.sequence((operand,), window, origin, as_step)
            case Then(steps, window, _):
                findings = self.sequence(steps, window, origin, True)
            case Always(operand, window):
                findings = self.always(operand, window, origin)
            case Until(left, right):
                findings = self.until(left, right, origin)
            case Next(operand):
                changes = self.trace.label(Position.CHANGE)[origin.cell :, 0, 0]
                findings = self.explain(
                    operand, _Origin(min(origin.cell + int(changes.argmax()) + 1, len(self.starts) - 1))
                )
            case Not(operand):
                last = children(operand)[-1]
                cells = self.truth(last) & self.cells(self.completion_cell(operand, origin.cell))
                cells = cells if cells.any() else self.cells(origin.cell)
                text = f"{phrase(operand)} should not happen, but it does, with {phrase(last)} {self.during(cells)}"
                findings = [self.finding(SHOULD_BE_ABSENT, last, cells, text)]
        cells = self.cells(origin.cell)
        return findings or [self.finding(MISSING, formula, cells, f"{phrase(formula)} is not met {self.during(cells)}")]

    def finding(
        self, kind: ProblemKind.ValueType, demand: Formula, cells: Cells, text: str, due: Cells | None = None
    ) -> Finding:
        when = self.extent(cells)
        return Finding(kind, demand, when, when if due is None else self.extent(due), text)

    def fails_now(self, condition: Formula, cell: int) -> list[Finding]:
        """Report a condition that should hold in this very cell, and does not."""
        wrong = np.logical_and.accumulate(~self.truth(condition) | ~self.cells(cell)) & self.cells(cell)
        when = f"at {seconds(self.starts[cell])}" if self.starts[cell] else "at the start"
        return [self.violation(condition, wrong, when, comes_late=not wrong[-1])]

    def violation(self, condition: Formula, wrong: Cells, when: str, comes_late: bool = False) -> Finding:
        """Report a condition that fails in the `wrong` cells. `when` says in words when it should hold."""
        if isinstance(condition, Proposition) and condition.absent:
            text = f"{_name(condition)} should not be true {when}, but it is {self.during(wrong)}"
            return self.finding(SHOULD_BE_ABSENT, condition, wrong, text)
        if comes_late:
            text = (
                f"{phrase(condition)} should be true {when}, but it only begins at {seconds(self.spans(wrong)[0][1])}"
            )
            return self.finding(TOO_LATE, condition, wrong, text)
        text = f"{phrase(condition)} should be true {when}, but it is missing {self.during(wrong)}"
        return self.finding(MISSING if wants_presence(condition) else SHOULD_BE_ABSENT, condition, wrong, text)

    def always(self, operand: Formula, window: Window | None, origin: _Origin) -> list[Finding]:
        cells = self.stated(window, origin.cell)
        if window and not self.cells(0, window).any():
            return [self.beyond_the_end(operand, window)]
        findings = []
        for part in children(operand) if isinstance(operand, And) else [operand]:
            if ((wrong := cells & ~self.truth(part)) & self.cells(0, window)).any():
                findings += self.always_violated(part, cells, wrong, window)
        if window and not findings and origin.step:
            text = (
                f"{phrase(origin.step)} should come before {phrase(operand)} holds {self.during(self.stated(window))}"
            )
            text += f", but it only begins at {seconds(self.starts[origin.cell])}"
            return [self.finding(TOO_LATE, origin.step, self.cells(origin.cell) & self.truth(origin.step), text)]
        return findings

    def always_violated(self, part: Formula, cells: Cells, wrong: Cells, window: Window | None) -> list[Finding]:
        """Report a part of an ALWAYS that should hold in all `cells`, and fails in the `wrong` ones."""
        first = int((wrong & self.cells(0, window)).argmax())
        if not is_moment(part):
            return self.explain(part, _Origin(first))
        is_absence = isinstance(part, Proposition) and part.absent
        when = ("at any time" if is_absence else "all the time") if cells.all() else self.during(cells)
        spans, (start, end) = self.spans(wrong), self.spans(cells)[0]
        is_once = len(spans) == 1
        is_wanted_later = is_absence and mentions(part)[0].text in self.wanted and end < self.length
        if is_once and is_wanted_later and spans[0][1] == end:
            text = f"{_name(part)} should not be true before {seconds(end)}, but it begins at {seconds(spans[0][0])}"
            return [self.finding(TOO_EARLY, part, wrong, text)]
        return [self.violation(part, wrong, when, comes_late=is_once and spans[0][0] == start and spans[0][1] < end)]

    def until(self, left: Formula, right: Formula, origin: _Origin) -> list[Finding]:
        arrivals = self.truth(right) & self.cells(origin.cell)
        # The right side never comes. Report that, and not that the left side stopped, which it was allowed to do.
        if not arrivals.any():
            held = self.truth(left) & self.cells(origin.cell)
            begun = [] if held[origin.cell] else self.explain(left, origin)
            after = _Origin(int(held.argmax()), left) if held.any() and wants_presence(left) else origin
            return begun + self.sequence((right,), None, after, False)
        arrival = int(arrivals.argmax())
        cells = self.cells(origin.cell) & ~self.cells(max(arrival, origin.cell + 1))
        findings = []
        for part in children(left) if isinstance(left, And) else [left]:
            if (wrong := cells & ~self.truth(part)).any() and not is_moment(part):
                findings += self.explain(part, _Origin(int(wrong.argmax())))
            elif wrong.any():
                goal = f"{phrase(_first_seen(right))} ({seconds(self.starts[arrival])})"
                is_absence = isinstance(part, Proposition) and part.absent
                finding = self.violation(part, wrong, f"{'before' if is_absence else 'until'} {goal}")
                comes_early = is_absence and finding.proposition in self.wanted
                findings.append(finding._replace(kind=OUT_OF_ORDER) if comes_early else finding)
        return findings

    def sequence(
        self, steps: tuple[Formula, ...], window: Window | None, origin: _Origin, as_step: bool
    ) -> list[Finding]:
        """Match the steps in order, as early as possible. One that cannot be matched is reported and skipped."""
        findings = []
        origin = origin._replace(opens_chain=len(steps) > 1)
        matched: tuple[Formula, int] | None = None  # the step just before, if it was found, and its first cell
        for step, transition in zip(steps, transitions_of(steps), strict=True):
            cells = self.cells(origin.cell, window)
            found, previous, matched = self.truth(step, as_step) & cells, matched, None
            if found.any() and previous and transition:
                since = previous[1] if ends_with_window(previous[0]) else origin.cell
                changes = self.trace.label(transition)[:, 0, 0] & self.cells(since)
                if not (found := found & np.logical_or.accumulate(changes)).any():
                    findings.append(self.no_change(transition.later, origin))
                    continue
            if found.any():
                matched = step, int(found.argmax())
                origin = _Origin(self.completion_cell(*matched), _last_seen(step))
            elif is_moment(step):
                findings += self.never(step, window, origin)
            elif window and not cells.any():
                findings.append(self.beyond_the_end(step, window))
            elif is_moment(opening := _first_seen(step)) and not (self.truth(opening) & cells).any():
                findings += self.never(opening, window, origin)
            else:
                begins = self.truth(opening) & cells if opening is not step else cells
                findings += self.explain(step, origin._replace(cell=int(begins.argmax())), as_step)
        return findings

    def no_change(self, goal: Formula, origin: _Origin) -> Finding:
        """Report a step that holds after the one before it, but with no visible change from that one to this."""
        assert origin.step
        seen, due = self.truth(goal), self.cells(origin.cell)
        text = f"{phrase(goal)} should follow {phrase(origin.step)}, but no change from the one to the other is seen"
        first, other_first = (int((self.confidence(part) > 0.5).argmax()) for part in (goal, origin.step))
        if first < other_first:
            text = f"{phrase(goal)} should follow {phrase(origin.step)} (seen at {seconds(self.starts[other_first])})"
            text += f", but it comes first, at {seconds(self.starts[first])}"
        return self.finding(OUT_OF_ORDER, goal, seen, text, due)

    def completion_cell(self, step: Formula, cell: int) -> int:
        """Return the cell in which a step that holds from `cell` is complete."""
        match step:
            case And(operands) | Or(operands) if not is_moment(step):
                ends = [self.completion_cell(part, cell) for part in operands if self.truth(part)[cell]] or [cell]
                return max(ends) if isinstance(step, And) else min(ends)
            case Always(_, window) if window:
                return max(cell, min(int(np.flatnonzero(self.stated(window)).max(initial=0)) + 1, len(self.starts) - 1))
            case Eventually() | Until() | Then():
                for part in children(step)[isinstance(step, Until) :]:
                    found = self.truth(part) & self.cells(cell, None if isinstance(step, Until) else step.window)
                    cell = self.completion_cell(part, max(cell, int(found.argmax())))
        return cell

    def never(self, goal: Formula, window: Window | None, origin: _Origin) -> list[Finding]:
        """Report a condition that should hold at some time from `origin.cell` on, and never does."""
        cells, seen = self.cells(origin.cell, window), self.truth(goal)
        if window and not self.cells(0, window).any():
            return [self.beyond_the_end(goal, window)]
        if isinstance(goal, And) and (
            unmet := [part for part in goal.operands if not (self.truth(part) & cells).any()]
        ):
            return [finding for part in unmet for finding in self.never(part, window, origin)]
        stated = self.stated(window, origin.cell)
        if isinstance(goal, Proposition) and goal.absent and cells.any():
            return [self.finding(SHOULD_BE_ABSENT, goal, stated, self.never_stops(goal, stated, window, origin), cells)]
        in_window = self.cells(0, window)
        if window and not (seen & in_window).any():
            demand = f"{phrase(goal)} should be true at some time {self.during(self.stated(window))}"
            if seen.any():
                is_early = seen.argmax() < in_window.argmax()
                text = f"{demand}, but it comes too {'early' if is_early else 'late'}, {self.during(seen)}"
                return [self.finding(TOO_EARLY if is_early else TOO_LATE, goal, seen, text, cells)]
        elif origin.step and _name(origin.step) == _name(goal):
            demand = f"{phrase(goal)} should become true" + (
                f" after {seconds(self.starts[origin.cell])}" * bool(origin.cell)
            )
        elif origin.step:
            demand = f"{phrase(goal)} should follow {self.seen_step(origin.step, origin.cell)}"
        elif origin.cell:
            demand = f"{phrase(goal)} should be true at some time after {seconds(self.starts[origin.cell])}"
        else:
            demand = f"{phrase(goal)} should be true at some time"
        if (earlier := seen & in_window).any():
            text = f"{demand}, but it is only seen before that, {self.during(earlier)}"
            return [self.finding(OUT_OF_ORDER, goal, earlier, text, cells)]
        fault = "they are never seen together" if isinstance(goal, And) else "it is never seen"
        if (best := self.confidence(goal)[cells].max(initial=0)) >= _FAINTLY_SEEN:
            fault = f"{fault.replace('never', 'never clearly')} ({percent(best)} confidence at best)"
        elif not window and not origin.cell:
            fault += f" in the video's {seconds(self.length)}"
        return [self.finding(MISSING, goal, stated, f"{demand}, but {fault}", cells)]

    def seen_step(self, step: Formula, cell: int) -> str:
        """Name a step that was found at `cell`, with its time."""
        decided = self.step_times.get(phrase(gist(step)), 0)
        return f"{phrase(step)} (seen at {seconds(max(decided, self.starts[cell]))})"

    def never_stops(self, absence: Proposition, cells: Cells, window: Window | None, origin: _Origin) -> str:
        name = _name(absence)
        if window:
            return f"{name} should be false at some time {self.during(cells)}, but it holds all through"
        if origin.step is None:
            when = "at first" if origin.opens_chain else "at some time"
            return f"{name} should be false {when}, but it holds {self.during(cells)}"
        since = (
            "" if name in map(_name, mentions(origin.step)) else f" after {self.seen_step(origin.step, origin.cell)}"
        )
        return f"{name} should stop being true{since}, but it holds until the end ({seconds(self.length)})"

    def beyond_the_end(self, formula: Formula, window: Window) -> Finding:
        start = window.start.at(self.length)
        when = f"from {seconds(start)}" if start > 0 else "in a window that needs a longer video"
        text = f"{phrase(formula)} should be true {when}, but the video ends at {seconds(self.length)}"
        return self.finding(MISSING, formula, self.cells(0), text)

    def as_doubt(self, finding: Finding) -> Finding:
        """Reword a finding for the answer "cannot tell", where the demand is doubtful and not clearly unmet."""
        demand, (start, end) = finding.demand, finding.due
        due = (self.starts < end) & (self.ends > start)
        if not is_moment(demand):
            return finding._replace(text=f"{phrase(demand)} is not clearly met {self.during(due)}")
        confidence = self.confidence(demand)
        best = confidence[due].max()
        if finding.kind == OUT_OF_ORDER and best >= (self.trace.bar or 0):
            return finding._replace(text=f"{phrase(demand)} is seen, but not clearly in its place in the order")
        cells = due & (confidence > best - 0.01)
        if isinstance(demand, Proposition) and demand.absent:
            text = f"{_name(demand)} should be false {self.during(cells)}"
            text += f", but may be true ({percent(1 - best)} confidence)"
            return self.finding(SHOULD_BE_ABSENT, demand, cells, text)
        text = f"{phrase(demand)} is seen with only {percent(best)} confidence {self.during(cells)}"
        return self.finding(MISSING, demand, cells, text)


def _name(formula: Formula) -> str:
    """Name a proposition without saying whether it is wanted."""
    return phrase(Proposition(formula.text) if isinstance(formula, Proposition) else formula)


def _first_seen(step: Formula) -> Formula:
    """Return the part of a step that comes first in time."""
    is_open_ended = isinstance(step, Always) and not step.window
    return _first_seen(children(step)[0]) if is_open_ended or isinstance(step, Until | Then) else step


def _last_seen(step: Formula) -> Formula:
    """Return the part of a step that comes last in time."""
    return _last_seen(children(step)[-1]) if isinstance(step, Until | Then | Eventually | Always | Next) else gist(step)

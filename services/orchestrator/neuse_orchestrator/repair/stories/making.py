"""Making a story of several clips: price all its parts, buy each, check and retry each alone, and join them.

Every part gets a first try before a retry is spent on any, so that a hard shot cannot use up what the others need.
Only a part that the next one continues from is retried at once, since its last frame is needed.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from neuse.defaults import DEFAULT_REPAIRS
from neuse.errors import BadInput, Reason, Unavailable
from neuse.v1.checker_pb2 import Repair
from neuse.v1.media_pb2 import Clip, Cost
from neuse.v1.orchestrator_pb2 import CheckResult, Outcome, Plan, Round
from neuse_common.timeline import length
from neuse_orchestrator.repair import budget, orders, preflight
from neuse_orchestrator.repair.state import RepairState
from neuse_orchestrator.repair.stories.checking import CheckedClip, best_cut, prompt_for_the_rest
from neuse_orchestrator.repair.stories.parts import Part, divide

USUAL_RETRIES = 2  # of one part; more are futile, unless the user raises the limit on repairs


@dataclass
class _Progress:
    part: Part
    first_plan: Plan
    best: CheckedClip | None = None
    tries: int = 0
    failure: str = ""  # of the last try
    refused: bool = False  # another try would fail in the same way
    too_dear: bool = False  # the budget did not cover its next try

    @property
    def problem(self) -> str:
        return self.best.problem if self.best else self.failure or "It was not made."


@dataclass
class Story:
    state: RepairState
    parts: list[_Progress] = field(default_factory=list)

    @classmethod
    async def plan(cls, state: RepairState) -> Story | None:
        """Return the priced story, or None for work that is no story. Refuses one that could not be finished."""
        work, generator = state.work, state.generator
        from_nothing = not work.HasField("video") and not generator.supplies_takes and not state.by_hand
        if not from_nothing or work.goal.spec or budget.policy_name(work) != "planned":
            return None
        lengths = [offer.seconds for offer in budget.usable_offers(state)]
        if not (parts := divide(state.outcome.translation.parts, lengths, state.max_length)):
            return None
        if not generator.image_to_video and any(part.continues for part in parts):
            raise BadInput(
                f"A shot of this prompt outlasts a clip of {generator.model} ({lengths[-1]:g} s), which cannot "
                "continue from a frame; shorten the shot, or choose another model."
            )
        if not generator.text_to_video and not all(part.continues for part in parts[1:]):
            raise BadInput(f"The model {generator.model} cannot start a new shot from text; choose another model.")

        story = cls(state)
        for number, part in enumerate(parts, 1):
            repair = Repair(segment_seconds=part.seconds, used_seconds=part.used_seconds)
            plan = Plan(part=number, part_count=len(parts), repair=repair, prompt=part.prompt)
            if part.continues and not any(earlier.continues for earlier in parts[: number - 1]):
                plan.prompt = work.repair.continuation_prompt.strip() or plan.prompt
            order = await orders.order_for(state, plan)
            if part.continues:  # its frame does not exist yet, and no price depends on which it is
                order.first_frame = work.repair.image.digest
                del order.references[:]
            plan.price.CopyFrom(await state.ports.quote(order))
            story.parts.append(_Progress(part, plan))
        if budget.passed_cap(work.repair, Cost(), price := story._price_of_unmade()):
            raise BadInput(
                f"This story needs {len(parts)} clips, and the budget does not cover them "
                f"(${price.dollars:.2f}, {price.seconds:g} s).",
                reason=Reason.OVER_BUDGET,
            )
        whole = sum(part.used_seconds for part in parts)
        await preflight.check_usable(state, max(part.seconds for part in parts), whole)
        return story

    def preview(self) -> CheckResult:
        options, plans = self.state.work.repair, [each.first_plan for each in self.parts]
        retried = [plan.price for plan in plans for _ in range(self._retries_of_a_part)]
        dearest = sorted(retried, key=lambda price: (price.dollars, price.seconds), reverse=True)[: self._retries]
        most = _total([self._price_of_unmade(), *dearest])
        if options.HasField("budget_seconds"):
            most.seconds = min(most.seconds, options.budget_seconds)
        most.dollars = math.ceil(round(most.dollars * 100, 4)) / 100
        if options.HasField("budget_dollars"):
            most.dollars = min(most.dollars, options.budget_dollars)
        return CheckResult(
            translation=self.state.outcome.translation,
            plan=plans[0],
            parts=plans,
            most=most,
            needs_budget=budget.lacks_cap(options, self.state.generator),
        )

    async def make(self) -> Outcome:
        outcome = self.state.outcome
        while (index := self._next_part()) is not None:
            await self._try(await self._plan_for(index))
            failures = [each.failure for each in self.parts if each.refused and not each.part.earlier_pieces]
            if not outcome.after.clips and len(failures) > len(set(failures)):
                raise Unavailable(failures[-1])  # two shots failed alike, so the fault is not in their prompts
        if not outcome.after.clips:
            raise Unavailable(self.parts[-1].failure)
        if not self.state.satisfied and any(each.too_dear for each in self.parts):
            outcome.stop_cause = Reason.OVER_BUDGET
        outcome.stop_reason = " ".join(self._ending())
        return outcome

    @property
    def _retries(self) -> int:
        options = self.state.work.repair
        return options.max_repairs if options.HasField("max_repairs") else max(DEFAULT_REPAIRS, len(self.parts))

    @property
    def _retries_of_a_part(self) -> int:
        return max(USUAL_RETRIES, self.state.work.repair.max_repairs // 2)

    def _next_part(self) -> int | None:
        if self.state.satisfied:
            return None
        fair_share = min(max(self._retries // len(self.parts), 1), self._retries_of_a_part)
        open_parts = [index for index in range(len(self.parts)) if self._needs_work(index)]
        for index in open_parts:
            tries, is_continued = self.parts[index].tries, bool(self._continuations(index))
            if (not tries or (is_continued and tries <= fair_share)) and self._may_buy(index):
                return index
        retries = (index for index in open_parts if self.parts[index].tries <= self._retries_of_a_part)
        return min(filter(self._may_buy, retries), key=lambda index: self.parts[index].tries, default=None)

    def _needs_work(self, index: int) -> bool:
        each = self.parts[index]
        if each.refused or any(later.best for later in self._continuations(index)):
            return False
        if each.best and each.best.unsure:
            return self.state.work.repair.repair_unsure
        return not (each.best and each.best.passes)

    def _may_buy(self, index: int) -> bool:
        """A retry may use only what the first tries of the other parts leave."""
        each, price = self.parts[index], self.parts[index].first_plan.price
        if each.tries:
            if sum(max(other.tries - 1, 0) for other in self.parts) >= self._retries:
                return False
            price = _total([price, self._price_of_unmade()])
        each.too_dear = budget.passed_cap(self.state.work.repair, self.state.outcome.spent, price) is not None
        return not each.too_dear

    def _price_of_unmade(self) -> Cost:
        return _total([each.first_plan.price for each in self.parts if not each.tries and not each.refused])

    def _continuations(self, index: int) -> list[_Progress]:
        """Return the later parts of the same shot."""
        return list(takewhile(lambda each: each.part.continues, self.parts[index + 1 :]))

    def _clips(self, start: int = 0, end: int | None = None) -> list[Clip]:
        return [each.best.clip for each in self.parts[start:end] if each.best]

    def _earlier_pieces(self, index: int) -> list[Clip]:
        return self._clips(index - self.parts[index].part.earlier_pieces, index)

    async def _plan_for(self, index: int) -> Plan:
        each, plan = self.parts[index], Plan()
        plan.CopyFrom(each.first_plan)
        plan.problem = each.problem if each.tries else ""
        plan.repair.cut_seconds = length(self._clips(0, index))
        shot_start = max(number for number in range(index + 1) if not self.parts[number].part.continues)
        if self._clips(shot_start, index):
            plan.head.extend(self._clips(0, index))
        if (earlier := self._earlier_pieces(index)) and plan.prompt == each.part.prompt:  # not the user's own words
            plan.prompt = orders.shortened(
                await prompt_for_the_rest(self.state, each.part, earlier), self.state.generator
            )
        return plan

    async def _try(self, plan: Plan) -> None:
        state, outcome = self.state, self.state.outcome
        try:
            order = await orders.order_for(state, plan)
            plan.price.CopyFrom(await state.ports.quote(order))
            result = await state.ports.generate(len(outcome.rounds), order, plan)
        except BadInput as refusal:
            if refusal.reason:
                raise
            self._give_up(plan.part - 1, str(refusal))
            return
        each = self.parts[plan.part - 1]  # a resumed job gets the plan that was stored with the purchase
        each.tries, each.failure = each.tries + 1, result.failure.message
        if result.HasField("failure") and not result.failure.worth_retrying:
            self._give_up(plan.part - 1, result.failure.message)
        done = state.add_round(Round(plan=plan, billed=result.billed, failure=result.failure.message))
        if result.HasField("footage"):
            done.footage.CopyFrom(result.footage)
        await state.ports.record(outcome)  # paid footage is on record before anything else can fail
        if result.HasField("footage"):
            await state.judge.score(done.footage.digest)
            take = await best_cut(state, each.part, plan, done.footage, self._earlier_pieces(plan.part - 1))
            if take.check:
                done.draft.CopyFrom(take.check)
                done.draft.flaws.extend(take.flaws)
            if each.best is None or take.rank > each.best.rank:
                each.best = take
                await self._join(first_try=each.tries == 1)
            await state.ports.record(outcome)

    def _give_up(self, index: int, failure: str) -> None:
        """The later pieces of the same beat have the same words, and would be refused too."""
        later_pieces = takewhile(lambda each: each.part.earlier_pieces, self.parts[index + 1 :])
        for each in (self.parts[index], *later_pieces):
            each.failure, each.refused = failure, True

    async def _join(self, first_try: bool) -> None:
        outcome = self.state.outcome
        draft = await self.state.judge.draft(self._clips())
        draft.flaws.extend(flaw for each in self.parts if each.best for flaw in each.best.flaws)
        missing = [f"Part {number} is missing." for number, each in enumerate(self.parts, 1) if not each.best]
        if faults := [*missing, *draft.flaws]:
            if draft.verdict.satisfied:
                draft.verdict.summary = faults[0]
            draft.verdict.satisfied = draft.verdict.unsure = False
        outcome.after.CopyFrom(draft)
        if first_try:
            outcome.before.CopyFrom(draft)
        self.state.drafts[:] = [draft]  # later orders take their size and sound from it
        for done in outcome.rounds:
            done.kept = any(clip.digest == done.footage.digest for clip in draft.clips)

    def _ending(self) -> list[str]:
        if self.state.satisfied:
            return ["The video is satisfied."]
        faults = [
            f"Part {number} of {len(self.parts)}{'' if each.best else ' is missing'}: {each.problem}"
            for number, each in enumerate(self.parts, 1)
            if not (each.best and each.best.passes)
        ]
        if not faults:
            return ["Each part passes alone, but the whole does not; `neuse fix` on the result can go on from here."]
        if self.state.outcome.stop_cause == Reason.OVER_BUDGET:
            return [*faults, "The budget does not cover another try."]
        if any(map(self._needs_work, range(len(self.parts)))):
            return [*faults, "The limit on repairs was reached; --max-repairs raises it."]
        return faults


def _total(costs: Sequence[Cost]) -> Cost:
    return Cost(seconds=sum(cost.seconds for cost in costs), dollars=round(sum(cost.dollars for cost in costs), 6))

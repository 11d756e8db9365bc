"""The state of one repair: the footage scored so far, the drafts made from it, and the best of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from neuse.defaults import DEFAULT_GENERATOR
from neuse.v1.generator_pb2 import Capabilities, DescribeRequest, Offer
from neuse.v1.media_pb2 import Clip
from neuse.v1.orchestrator_pb2 import Draft, Outcome, Round, Work
from neuse_common.timeline import excerpt, length
from neuse_orchestrator.repair.continuity import NOTICED, Continuity, Flaw
from neuse_orchestrator.repair.judge import Judge
from neuse_orchestrator.repair.ports import Ports
from neuse_orchestrator.repair.ranking import merit

# A smaller gain in merit is within the scorer's noise, and no reason to change the user's video.
MEANINGFUL_GAIN = 0.1
LEAST_KEPT_SHARE = 0.5  # of the video's length, unless the user asks for less
ONE_SHOT_SECONDS = 10  # a video may lose this much whatever its length, so that one shot can replace another
# What the web apps of most generators can make.
BY_HAND = Capabilities(
    text_to_video=True, image_to_video=True, last_frame=True, offers=[Offer(seconds=each) for each in (4, 5, 6, 8, 10)]
)


class Stop(Exception):
    """No further generation should be bought. The message says why, as a sentence."""


@dataclass
class RepairState:
    work: Work
    ports: Ports
    outcome: Outcome
    generator: Capabilities
    judge: Judge
    by_hand: bool = False  # the user will generate the footage elsewhere
    drafts: list[Draft] = field(default_factory=list)  # oldest first, and none with a flaw

    @classmethod
    async def open(cls, work: Work, ports: Ports, by_hand: bool = False) -> RepairState:
        """Translate the goal, and check the given video if there is one."""
        generator = BY_HAND if by_hand else Capabilities()
        if work.HasField("repair") and not by_hand:
            generator = await describe_generator(work, ports)
        translation = await ports.translate(work.goal)
        state = cls(work, ports, Outcome(translation=translation), generator, Judge(work, ports, translation), by_hand)
        if work.HasField("video"):
            scores = await state.judge.score(work.video.digest)
            given = [Clip(digest=work.video.digest, end_seconds=scores.duration_seconds)]
            await state.add_draft(given)
            if state.forced_cut is not None:
                state.outcome.ClearField("after")
                if kept := excerpt(given, 0, state.forced_cut):
                    await state.add_draft(kept)
        return state

    @cached_property
    def continuity(self) -> Continuity:
        return Continuity(self.judge)

    @property
    def satisfied(self) -> bool:
        return self.outcome.after.verdict.satisfied

    @property
    def may_trim(self) -> bool:
        """Whether the video clearly fails. Of many trims of a doubtful video, one would pass by chance."""
        after = self.outcome.after
        return bool(after.clips) and not self.satisfied and not after.verdict.unsure

    @property
    def set_aside(self) -> list[str]:
        """Sentences on the first edit that met the formula but had a flaw. Empty once the job is satisfied."""
        drafts = (done.draft for done in self.outcome.rounds if not self.satisfied)
        for draft in (draft for draft in drafts if draft.flaws and draft.verdict.probability >= self.judge.threshold):
            advice = ["--allow-cuts accepts that."] * all(flaw.startswith(NOTICED) for flaw in draft.flaws)
            return ["An edit that meets the formula was set aside.", *draft.flaws, *advice]
        return []

    @property
    def spec(self) -> str:
        return self.outcome.translation.spec

    @property
    def max_length(self) -> float:
        return self.work.repair.max_length_seconds or math.inf

    @property
    def forced_cut(self) -> float | None:
        """The user's own cut. All that comes before it stays, and nothing of the given video after it."""
        return self.work.repair.cut_seconds if self.work.repair.HasField("cut_seconds") else None

    def drops_most(self, seconds: float) -> bool:
        """Whether a result of this length would have lost most of the user's video, without their asking."""
        if not self.work.HasField("video") or self.forced_cut is not None:
            return False
        full = min(length(self.drafts[0].clips), self.max_length)
        return seconds < min(LEAST_KEPT_SHARE * full, full - ONE_SHOT_SECONDS)

    def stop_if_satisfied(self) -> None:
        if not self.satisfied:
            return
        after, before = self.outcome.after.clips, self.outcome.before.clips
        if after == before and not self.outcome.rounds:
            raise Stop("The video needs no repair.")
        if all(clip.digest == self.work.video.digest for clip in after):
            kept = " and ".join(f"{clip.start_seconds:.1f} to {clip.end_seconds:.1f} s" for clip in after)
            raise Stop(f"Trimming alone satisfies the formula, keeping {kept}.")
        takes = {take.digest: take.name for take in self.work.repair.takes}
        source = self.judge.sources[after[0].digest]
        if len(after) == 1 and after[0].digest in takes and length(after) == source.duration_seconds:
            raise Stop(f"The take {takes[after[0].digest]} is satisfied by itself, so it is the result, uncut.")
        raise Stop("The video is satisfied.")

    def add_round(self, done: Round) -> Round:
        """Append a round and add its bill. Return the stored copy, to be filled in as the round goes on."""
        spent = self.outcome.spent
        spent.seconds = round(spent.seconds + done.billed.seconds, 6)
        spent.dollars = round(spent.dollars + done.billed.dollars, 6)
        self.outcome.rounds.append(done)
        return self.outcome.rounds[-1]

    async def add_draft(self, clips: Sequence[Clip], known_flaws: Sequence[Flaw] = ()) -> Draft:
        """Check an edit list, and make it the outcome's video if it is the best so far and has no flaw."""
        draft = await self.judge.draft(clips, before_buying=bool(self.generator.offers))
        if flaws := [*known_flaws, *await self.continuity.flaws(clips)]:
            draft.flaws.extend(flaw.sentence for flaw in flaws)
            if draft.verdict.satisfied:
                draft.verdict.cut_seconds, draft.verdict.summary = flaws[0].seconds, flaws[0].sentence
            draft.verdict.satisfied = draft.verdict.unsure = False
            return draft
        if not self.drafts:
            self.outcome.before.CopyFrom(draft)
        if not self.outcome.after.clips or await self._beats_best(draft):
            self.outcome.after.CopyFrom(draft)
        self.drafts.append(draft)
        used = {clip.digest for clip in self.outcome.after.clips}
        for done in self.outcome.rounds:
            done.kept = done.footage.digest in used
        return draft

    async def _beats_best(self, draft: Draft) -> bool:
        if draft.verdict.satisfied:
            return True
        best, given = self.outcome.after.verdict, self.outcome.before.verdict
        if best.satisfied or (self.forced_cut is None and draft.verdict.probability < given.probability):
            return False
        if best.unsure:  # the video may well be right as it is
            return draft.verdict.unsure and draft.verdict.probability > best.probability + MEANINGFUL_GAIN
        generated = not self.generator.supplies_takes or any(clip.continues_previous for clip in draft.clips)
        if draft.verdict.unsure and generated:  # it was made for this, and may well be right
            return True
        return await self.improves(draft.clips, self.outcome.after.clips)

    async def improves(self, new: Sequence[Clip], old: Sequence[Clip]) -> bool:
        """Whether an edit gains enough on another to be worth the jump cuts that it adds."""
        new_rating, old_rating = await self.judge.rate([new, old])
        if new_rating.probability >= self.judge.threshold > old_rating.probability:
            return True
        added_jumps = max(_jump_cuts(new) - _jump_cuts(old), 0)
        return merit(new_rating) - merit(old_rating) > MEANINGFUL_GAIN * (1 + added_jumps)


def _jump_cuts(clips: Sequence[Clip]) -> int:
    return sum(not clip.continues_previous for clip in clips[1:])


async def describe_generator(work: Work, ports: Ports) -> Capabilities:
    options = work.repair
    request = DescribeRequest(
        generator=options.generator or DEFAULT_GENERATOR,
        model=options.model,
        keyframe_editor=options.keyframe_editor,
        with_references=bool(options.references),
    )
    return await ports.describe(request)

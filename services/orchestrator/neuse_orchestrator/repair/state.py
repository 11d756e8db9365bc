"""The state of one repair: the footage scored so far, the drafts made from it, and the best of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from neuse.defaults import DEFAULT_GENERATOR
from neuse.v1.checker_pb2 import Rating
from neuse.v1.generator_pb2 import Capabilities, DescribeRequest, Offer
from neuse.v1.media_pb2 import Clip
from neuse.v1.orchestrator_pb2 import Draft, Outcome, Round, Work
from neuse_orchestrator.repair.judge import Judge
from neuse_orchestrator.repair.ports import Ports

# A smaller gain in merit is within the scorer's noise, and no reason to change the user's video.
MEANINGFUL_GAIN = 0.1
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
    drafts: list[Draft] = field(default_factory=list)  # oldest first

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
            await state.add_draft([Clip(digest=work.video.digest, end_seconds=scores.duration_seconds)])
        return state

    @property
    def spec(self) -> str:
        return self.outcome.translation.spec

    @property
    def max_length(self) -> float:
        return self.work.repair.max_length_seconds or math.inf

    @property
    def forced_cut(self) -> float | None:
        """The user's own cut. All that comes before it stays."""
        return self.work.repair.cut_seconds if self.work.repair.HasField("cut_seconds") else None

    def add_round(self, done: Round) -> Round:
        """Return the outcome's own copy, to be filled in as the round goes on."""
        spent = self.outcome.spent
        spent.seconds = round(spent.seconds + done.billed.seconds, 6)
        spent.dollars = round(spent.dollars + done.billed.dollars, 6)
        self.outcome.rounds.append(done)
        return self.outcome.rounds[-1]

    async def add_draft(self, clips: Sequence[Clip]) -> Draft:
        """Check an edit list, and make it the outcome's video if it is the best so far."""
        draft = await self.judge.draft(clips)
        if not self.drafts:
            self.outcome.before.CopyFrom(draft)
        if not self.drafts or await self._beats_best(draft):
            self.outcome.after.CopyFrom(draft)
        self.drafts.append(draft)
        used = {clip.digest for clip in self.outcome.after.clips}
        for done in self.outcome.rounds:
            done.kept = done.footage.digest in used
        return draft

    async def _beats_best(self, draft: Draft) -> bool:
        if draft.verdict.satisfied:
            return True
        if draft.verdict.probability < self.outcome.before.verdict.probability:
            return False
        return await self.improves(draft.clips, self.outcome.after.clips)

    async def improves(self, new: Sequence[Clip], old: Sequence[Clip]) -> bool:
        """Whether an edit gains enough on another to be worth the jump cuts that it adds."""
        new_rating, old_rating = await self.judge.rate([new, old])
        if new_rating.probability >= self.judge.threshold > old_rating.probability:
            return True
        added_jumps = max(_jump_cuts(new) - _jump_cuts(old), 0)
        return merit(new_rating) - merit(old_rating) > MEANINGFUL_GAIN * (1 + added_jumps)


def merit(rating: Rating) -> float:
    """Orders edits: by their chance, and where all are hopeless by how far they get."""
    return rating.probability + rating.completion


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

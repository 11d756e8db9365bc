"""The default repair from footage that the user already has. Takes are free, so the least change is looked for first.

In order: a take that continues the video from one of its frames, a take that passes whole, a trim, and a splice.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NoReturn

from neuse.v1.checker_pb2 import Repair
from neuse.v1.editor_pb2 import FindContinuationRequest, FindContinuationResponse
from neuse.v1.media_pb2 import Clip
from neuse.v1.orchestrator_pb2 import Draft, Plan, Round
from neuse_common.timeline import excerpt, length
from neuse_orchestrator.repair import budget
from neuse_orchestrator.repair.continuity import Flaw
from neuse_orchestrator.repair.cut_points import SHORTEST_PART_SECONDS, SLIVER_SECONDS
from neuse_orchestrator.repair.extending import extend
from neuse_orchestrator.repair.splicing import Splice, fit_take, promise_of
from neuse_orchestrator.repair.state import RepairState, Stop
from neuse_orchestrator.repair.trimming import satisfying_trim

MAX_NAMED = 3
MAX_SEARCHED = 6  # takes, in each pass
NEAR_CUT_SECONDS = 0.25  # how far before the user's cut a continuation may start
_ROUNDING = 1e-3


async def repair_from_takes(state: RepairState) -> NoReturn:
    """Improve the state as far as its takes allow, and raise Stop."""
    digests = [take.digest for take in state.work.repair.takes]
    usable = digests[: max(budget.generations_left(state), 0)]
    # The video itself, as a take, would bring back what the user's cut rejected.
    search = _TakeSearch(state, [digest for digest in dict.fromkeys(usable) if digest != state.work.video.digest])
    if state.forced_cut != 0 and (state.forced_cut or not state.satisfied):
        await search.continuations()
    for step in (search.whole_takes, search.trim, search.splices):
        if not state.satisfied:
            await step()
    await state.ports.record(state.outcome)
    state.stop_if_satisfied()
    if len(usable) < len(digests):
        raise Stop("The limit on repairs was reached; --max-repairs raises it.")
    if state.outcome.after.verdict.unsure:
        raise Stop("neuse cannot tell whether the video is right, and no take does better; --mark settles it.")
    names = {take.digest: take.name for take in state.work.repair.takes}
    doubtful = [f"neuse cannot tell whether {names[digest]} would do alone; look at it." for digest in search.unsure]
    failure = "No take makes a repair." if state.set_aside or doubtful else "No take shows all that is missing."
    raise Stop(" ".join([failure, *doubtful[:MAX_NAMED]]))


@dataclass
class _TakeSearch:
    state: RepairState
    digests: list[str]
    rounds: dict[str, Round] = field(default_factory=dict)  # one for each take that has been scored
    unsure: dict[str, None] = field(default_factory=dict)  # the takes whose own verdict is "cannot tell"

    async def continuations(self) -> None:
        """Join each take that starts on a frame of the video, or of a take that was joined in this way."""
        state, searched = self.state, set()
        for draft in state.drafts:  # grows as takes are joined
            for number, clip in enumerate(draft.clips):
                if clip.digest in searched:
                    continue
                searched.add(clip.digest)
                for digest in [digest for digest in self.digests if digest not in self.rounds]:
                    cut = state.forced_cut if draft is state.drafts[0] else None
                    near = cut or clip.start_seconds + (draft.verdict.cut_seconds - length(draft.clips[:number]))
                    request = FindContinuationRequest(digest=clip.digest, take=digest, near_seconds=near)
                    found = await state.ports.find_continuation(request)
                    if await self._join(draft, number, digest, found, cut):
                        return

    async def whole_takes(self) -> None:
        for digest in self.digests:
            if await self._try_whole(digest):
                return

    async def trim(self) -> None:
        if self.state.may_trim and (clips := await satisfying_trim(self.state, self.state.outcome.after)):
            await self.state.add_draft(clips)

    async def splices(self) -> None:
        """Splice the most promising takes into the best video. Start again after each gain: more may fit then."""
        state, tried = self.state, set()
        while not state.satisfied and state.outcome.after.clips:
            video = list(state.outcome.after.clips)
            rounds = [done for digest, done in self.rounds.items() if digest not in tried]
            if len(rounds) > MAX_SEARCHED:
                promises = await promise_of(state, video, [await self._whole(done.footage.digest) for done in rounds])
                order = sorted(range(len(rounds)), key=lambda index: -promises[index])
                rounds = [rounds[index] for index in order[:MAX_SEARCHED]]
            for done in rounds:
                fixed = state.forced_cut and abs(length(video) - state.forced_cut) < _ROUNDING
                splice = await fit_take(
                    state, video, await self._whole(done.footage.digest), [length(video)] if fixed else None
                )
                draft = await state.add_draft(splice.clips)
                if not done.plan.head or list(state.outcome.after.clips) != video:
                    _note(done, splice, length(video), draft)
                if list(state.outcome.after.clips) != video:
                    tried = {done.footage.digest}
                    break
            else:
                return

    async def _join(
        self, draft: Draft, number: int, digest: str, found: FindContinuationResponse, cut: float | None
    ) -> bool:
        """Join a take to the draft's clip `number` if it starts on one of its frames. Return whether that satisfies."""
        state, clip, frame = self.state, draft.clips[number], found.starts_on
        offset = length(draft.clips[:number]) - clip.start_seconds
        end, repeats = offset + frame.end_seconds, frame.end_seconds > frame.start_seconds
        if (
            not found.HasField("starts_on")
            or not clip.start_seconds < frame.end_seconds <= clip.end_seconds + _ROUNDING
        ):
            return False
        if cut is None and end < SLIVER_SECONDS:
            return False  # another take from the same first image
        if cut is not None:
            if not cut - NEAR_CUT_SECONDS <= end or frame.start_seconds > cut + frame.end_seconds - frame.start_seconds:
                return False
            end, repeats = min(end, cut), repeats and frame.start_seconds < cut - _ROUNDING
        if found.matches_opening and await self._try_whole(digest):
            return True

        step = 1 / (await state.ports.probe(digest)).frames_per_second
        footage = await self._whole(digest)
        footage.start_seconds, footage.continues_previous = step * repeats, True
        head, tail = excerpt(draft.clips, 0, end), []
        if cut is None and found.HasField("resume_seconds"):
            tail = excerpt(draft.clips, offset + found.resume_seconds)
        if length(tail) < SHORTEST_PART_SECONDS / 2:
            tail = []
        footage.end_seconds -= step * bool(tail)
        if footage.end_seconds <= footage.start_seconds:
            return False
        done = await self._round(digest)
        edit = await extend(state, head, footage, tail)
        dropping = Flaw(end, f"It drops most of the video; --cut {round(end, 3):g} asks for that.")
        joined = await state.add_draft(edit, [dropping] * state.drops_most(length(edit)))
        _note(done, Splice(head, [footage], tail), length(draft.clips), joined)
        await state.ports.record(state.outcome)
        return joined.verdict.satisfied

    async def _try_whole(self, digest: str) -> bool:
        """Score a take, and return whether it is satisfied and has become the result as it is."""
        state, done, take = self.state, await self._round(digest), await self._whole(digest)
        if state.forced_cut:
            return False
        draft = await state.judge.draft([take])
        if not done.HasField("draft"):
            done.draft.CopyFrom(draft)
        if draft.verdict.unsure:
            self.unsure[digest] = None
        has_own_video = state.work.HasField("video") and state.forced_cut is None
        if draft.verdict.satisfied and length([take]) <= state.max_length and not state.drops_most(length([take])):
            _note(done, Splice([], [take], []), 0, await state.add_draft([take]))
        elif not has_own_video:
            await state.add_draft(excerpt([take], 0, state.max_length))
        await state.ports.record(state.outcome)
        return state.satisfied

    async def _round(self, digest: str) -> Round:
        if digest not in self.rounds:
            plan = Plan(problem=self.state.outcome.after.verdict.summary)
            self.rounds[digest] = self.state.add_round(Round(plan=plan, footage=await self._whole(digest)))
        return self.rounds[digest]

    async def _whole(self, digest: str) -> Clip:
        return Clip(digest=digest, end_seconds=(await self.state.judge.score(digest)).duration_seconds)


def _note(done: Round, splice: Splice, video_end: float, draft: Draft) -> None:
    """Record in a take's round where the take was spliced in, and the draft that resulted."""
    seconds = length(splice.part)
    repair = Repair(cut_seconds=length(splice.head), segment_seconds=seconds, used_seconds=seconds)
    if splice.tail:
        repair.resume_seconds = video_end - length(splice.tail)
    done.plan.CopyFrom(Plan(problem=done.plan.problem, repair=repair, head=splice.head, tail=splice.tail))
    done.draft.CopyFrom(draft)

"""Whether a viewer would believe an edit list: its joins, and the footage that was generated to continue it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from neuse.defaults import DEFAULT_THRESHOLD
from neuse.v1 import editor_pb2
from neuse.v1.checker_pb2 import ParseRequest
from neuse.v1.editor_pb2 import FindCutsRequest, Join, MeasureSeamsRequest, Seam
from neuse.v1.media_pb2 import Clip, Scores
from neuse_common.answers import FAILING_BELOW
from neuse_common.timeline import excerpt, join_scores, length
from neuse_orchestrator.repair.judge import Judge

MAX_JOINS_MEASURED = 256  # in one call
ASKED_WITHIN_SECONDS = 1.0  # of the time at which a prompt puts a cut
NOTICED = "The edit has"  # opens the sentence of each flaw that allow_cuts accepts
Tracks = dict[str, Sequence[float]]  # confidences, by proposition
_CUTS = (editor_pb2.FLAW_KIND_JUMP, editor_pb2.FLAW_KIND_OTHER_SCENE)


@dataclass(frozen=True)
class Flaw:
    seconds: float
    sentence: str


@dataclass
class Continuity:
    """Asks the editor about each join and each continuation once."""

    judge: Judge
    _seams: dict[bytes, Seam] = field(default_factory=dict)
    _cuts: dict[bytes, Sequence[Seam]] = field(default_factory=dict)
    _to_end: list[str] | None = None  # the propositions that some step wants to see false

    async def seams(self, edits: Sequence[Sequence[Clip]]) -> list[list[Seam]]:
        """Return the seams of each edit list."""
        joins = [{_key(join): join for join in _joins(clips)} for clips in edits]
        new = list({key: join for each in joins for key, join in each.items() if key not in self._seams}.items())
        for first in range(0, len(new), MAX_JOINS_MEASURED):
            some = dict(new[first : first + MAX_JOINS_MEASURED])
            reply = await self.judge.ports.measure_seams(MeasureSeamsRequest(joins=some.values()))
            self._seams |= zip(some, reply.seams, strict=True)
        return [[self._seams[key] for key in each] for each in joins]

    async def flaws(self, clips: Sequence[Clip]) -> list[Flaw]:
        """Return what a viewer would notice and nobody asked for, in order. The paper's method does not look."""
        work = self.judge.work
        if len(clips) < 2 or work.check.paper:
            return []
        [seams] = await self.seams([clips])
        noticed = [seam for seam in [*seams, *await self._inner_cuts(clips)] if seam.flaw]
        noticed.sort(key=lambda seam: seam.at_seconds)
        asked = self._asked_for(noticed)
        flaws = [
            Flaw(seam.at_seconds, f"{NOTICED} {seam.flaw}.")
            for seam in noticed
            if not work.repair.allow_cuts and seam.at_seconds not in asked
        ]
        refused = {flaw.seconds for flaw in flaws}
        cuts = {seam.at_seconds for seam in noticed} | {
            seam.at_seconds for seam, pair in zip(seams, pairwise(clips), strict=True) if not _is_generated(*pair)
        }
        for seconds in sorted(cuts - asked):
            before, after = (
                _confidences(join_scores(part, self.judge.sources))
                for part in (excerpt(clips, 0, seconds), excerpt(clips, seconds))
            )
            if not (before and after):
                continue
            if ended := await self._ended_by_cut(before, after, seconds):
                flaws += ended
            elif not work.repair.allow_cuts and seconds not in refused:
                flaws += _changed_at_join(before, after, seconds)[:1]
        return sorted(flaws, key=lambda flaw: flaw.seconds)

    async def _inner_cuts(self, clips: Sequence[Clip]) -> list[Seam]:
        cuts: list[Seam] = []
        for number, clip in enumerate(clips):
            if clip.continues_previous:
                request = FindCutsRequest(clip=clip, at_seconds=length(clips[:number]))
                if (key := _key(request)) not in self._cuts:
                    self._cuts[key] = (await self.judge.ports.find_cuts(request)).cuts
                cuts += self._cuts[key]
        return cuts

    def _asked_for(self, noticed: Sequence[Seam]) -> set[float]:
        """Return the times of the cuts that the prompt asks for: one for each new shot, at its time if it has one."""
        asked: set[float] = set()
        shots = [part for part in self.judge.translation.parts[1:] if part.new_shot]
        for shot in sorted(shots, key=lambda shot: not shot.HasField("start_seconds")):
            times = [seam.at_seconds for seam in noticed if seam.kind in _CUTS and seam.at_seconds not in asked]
            if shot.HasField("start_seconds"):
                times = [time for time in times if abs(time - shot.start_seconds) <= ASKED_WITHIN_SECONDS]
            asked.update(times[:1])
        return asked

    async def _ended_by_cut(self, before: Tracks, after: Tracks, seconds: float) -> list[Flaw]:
        """Return a flaw for each thing that should leave, but is there just before a cut and never after it."""
        if self._to_end is None:
            steps = (await self.judge.ports.parse(ParseRequest(spec=self.judge.translation.spec))).steps
            self._to_end = [demand.proposition for step in steps for demand in step.demands if demand.absent]
        return [
            Flaw(seconds, f'"{proposition}" ends only by the cut at {seconds:.1f} s, and a cut is not an event.')
            for proposition in dict.fromkeys(self._to_end)
            if before[proposition][-1] > 0.5 > max(after[proposition])
        ]


def _changed_at_join(before: Tracks, after: Tracks, seconds: float) -> list[Flaw]:
    """Return a flaw for each statement that is clearly true on one side of a join and clearly false on the other.

    The editor can miss a small subject that appears, and a search through many edits would find just that join.
    """
    flaws = []
    for proposition, confidences in before.items():
        last, first = confidences[-1], after[proposition][0]
        if min(last, first) < FAILING_BELOW and max(last, first) >= DEFAULT_THRESHOLD:
            how = "begins" if first > last else "ends"
            flaws.append(Flaw(seconds, f'{NOTICED} a jump at {seconds:.1f} s, in which "{proposition}" {how}.'))
    return flaws


def _joins(clips: Sequence[Clip]) -> Iterator[Join]:
    for number, (before, after) in enumerate(pairwise(clips)):
        # The first second or so is all that is looked at, so edits that differ later share their measurements.
        opening = Clip()
        opening.CopyFrom(after)
        opening.end_seconds = min(after.end_seconds, after.start_seconds + 1)
        yield Join(earlier=clips[:number], before=before, after=opening, at_seconds=length(clips[: number + 1]))


def _is_generated(before: Clip, after: Clip) -> bool:
    return before.continues_previous or after.continues_previous


def _key(request: Join | FindCutsRequest) -> bytes:
    return request.SerializeToString(deterministic=True)


def _confidences(scores: Scores) -> Tracks:
    return {track.proposition: track.confidences for track in scores.tracks}

"""Scores the source videos of one check or repair, and asks the checker about edit lists over them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from neuse.defaults import DEFAULT_THRESHOLD
from neuse.v1.checker_pb2 import Edit, RateEditsRequest, Rating, Verdict, VerifyRequest
from neuse.v1.media_pb2 import Clip, Scores
from neuse.v1.orchestrator_pb2 import Draft, Translation, Work
from neuse.v1.scorer_pb2 import ScoreRequest
from neuse_common.timeline import join_scores
from neuse_orchestrator.repair.ports import Ports

MAX_SAMPLES_RATED = 1_000_000  # in one call; well inside the checker's limit


@dataclass
class Judge:
    work: Work
    ports: Ports
    translation: Translation
    sources: dict[str, Scores] = field(default_factory=dict)  # of whole videos, by digest

    @property
    def threshold(self) -> float:
        """The pass mark for ratings, which always come from the default model."""
        return self.work.check.threshold or DEFAULT_THRESHOLD

    async def score(self, digest: str) -> Scores:
        if digest not in self.sources:
            request = ScoreRequest(
                digest=digest,
                propositions=self.translation.propositions,
                samples_per_second=self.work.check.samples_per_second,
                fixed_grid=self.work.check.paper,  # the paper's score grows with every added sample
                no_cache=self.work.check.no_cache,
            )
            self.sources[digest] = await self.ports.score(request)
        return self.sources[digest]

    async def verify(self, scores: Scores, paper: bool) -> Verdict:
        check = self.work.check
        threshold = check.threshold if check.HasField("threshold") else None
        request = VerifyRequest(
            spec=self.translation.spec, scores=scores, engine=check.engine, paper=paper, threshold=threshold
        )
        return await self.ports.verify(request)

    async def rate(self, edits: Sequence[Sequence[Clip]]) -> list[Rating]:
        sources = {clip.digest: self.sources[clip.digest] for clips in edits for clip in clips}
        batch = max(MAX_SAMPLES_RATED // sum(len(scores.times) for scores in sources.values()), 1)
        ratings: list[Rating] = []
        for first in range(0, len(edits), batch):
            some = [Edit(clips=clips) for clips in edits[first : first + batch]]
            request = RateEditsRequest(spec=self.translation.spec, sources=sources, edits=some)
            ratings += (await self.ports.rate_edits(request)).ratings
        return ratings

    async def draft(self, clips: Sequence[Clip]) -> Draft:
        """Check an edit list whose sources have been scored."""
        scores = join_scores(clips, self.sources)
        return Draft(clips=clips, scores=scores, verdict=await self.verify(scores, self.work.check.paper))

"""Scores the source videos of one check or repair, and asks the checker about edit lists over them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from neuse.defaults import DEFAULT_THRESHOLD
from neuse.errors import BadInput
from neuse.v1.checker_pb2 import (
    ANSWER_FAIL,
    ANSWER_UNSURE,
    Answer,
    Edit,
    RateEditsRequest,
    Rating,
    Verdict,
    VerifyRequest,
)
from neuse.v1.media_pb2 import Clip, Mark, Scores, Usage
from neuse.v1.orchestrator_pb2 import Draft, Translation, Work
from neuse.v1.scorer_pb2 import ScoreRequest
from neuse_common.answers import answer_for
from neuse_common.timeline import join_scores, with_marks, with_tracks
from neuse_orchestrator.repair.marks import check_within, matched_marks
from neuse_orchestrator.repair.ports import Ports

MAX_SAMPLES_RATED = 1_000_000  # in one call; well inside the checker's limit


@dataclass
class Judge:
    work: Work
    ports: Ports
    translation: Translation
    sources: dict[str, Scores] = field(default_factory=dict)  # of whole videos, by digest
    _asked_again: set[tuple[str, str]] = field(default_factory=set, init=False)  # digest and proposition

    def __post_init__(self) -> None:
        if self.work.check.marks and not self.work.HasField("video"):
            raise BadInput("A mark is about a given video, and there is none.")
        self._marks: list[Mark] = matched_marks(self.work.check.marks, self.translation.propositions)

    @property
    def threshold(self) -> float:
        """The pass mark for ratings, which always come from the default model."""
        return self.work.check.threshold or DEFAULT_THRESHOLD

    @property
    def usage(self) -> list[Usage]:
        """What hosted scorers have used so far, with an entry for each call."""
        return [usage for scores in self.sources.values() for usage in scores.usage]

    def answer(self, probability: float) -> Answer.ValueType:
        """Return what a verdict would make of a rating's probability."""
        return answer_for(probability, self.threshold)

    async def score(self, digest: str) -> Scores:
        if digest not in self.sources:
            self._keep(digest, await self.ports.score(self._request(digest, self.translation.propositions)))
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

    async def draft(self, clips: Sequence[Clip], before_buying: bool = False) -> Draft:
        """Check an edit list whose sources have been scored.

        A second scorer is asked if the verdict is "cannot tell". With `before_buying` it is also asked about the
        doubtful steps ahead of the first failed one, because a step that stays in doubt is generated again.
        """
        while True:
            scores = join_scores(clips, self.sources)
            verdict = await self.verify(scores, self.work.check.paper)
            if not ((verdict.unsure or before_buying) and await self._ask_second_scorer(clips, verdict)):
                return Draft(clips=clips, scores=scores, verdict=verdict)

    async def _ask_second_scorer(self, clips: Sequence[Clip], verdict: Verdict) -> bool:
        """Replace the tracks of the steps in doubt, each at most once. Return whether any was replaced."""
        ahead = takewhile(lambda step: step.answer != ANSWER_FAIL, verdict.steps)
        unsure = (step for step in ahead if step.answer == ANSWER_UNSURE)
        doubtful = dict.fromkeys(demand.proposition for step in unsure for demand in step.demands)
        asked_before = len(self._asked_again)
        for digest in dict.fromkeys(clip.digest for clip in clips):
            texts = [text for text in doubtful if (digest, text) not in self._asked_again]
            if texts and self.sources[digest].has_second_opinion:
                opinion = await self.ports.score(self._request(digest, texts, second_opinion=True))
                self._keep(digest, with_tracks(self.sources[digest], opinion))
                self._asked_again.update((digest, text) for text in texts)
        return len(self._asked_again) > asked_before

    def _request(self, digest: str, propositions: Sequence[str], second_opinion: bool = False) -> ScoreRequest:
        return ScoreRequest(
            digest=digest,
            propositions=propositions,
            samples_per_second=self.work.check.samples_per_second,
            fixed_grid=self.work.check.paper,  # the paper's score grows with every added sample
            no_cache=self.work.check.no_cache,
            second_opinion=second_opinion,
            verdict_steps=len(self.translation.propositions),
        )

    def _keep(self, digest: str, scores: Scores) -> None:
        if self._marks and digest == self.work.video.digest:
            check_within(self._marks, scores.duration_seconds)
            scores = with_marks(scores, self._marks)
        self.sources[digest] = scores

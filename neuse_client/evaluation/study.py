"""The paper's blind A/B study: which pairs a reviewer sees, on which side, and what the answers add up to."""

from __future__ import annotations

import hashlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from neuse_client.evaluation.folder import Evaluation
from neuse_client.evaluation.records import ORIGINAL, Journal
from neuse_client.evaluation.statistics import Interval, share_of

SCALE = (-2, -1, 0, 1, 2)  # from "the original is much better" to "the repair is much better"


@dataclass(frozen=True)
class Pair:
    row: int
    arm: str
    prompt: str
    files: tuple[Path, Path]  # as shown, from the left
    repair_is_right: bool


@dataclass(frozen=True)
class Tally:
    arm: str
    counts: list[int]  # along SCALE
    preferred: Interval  # the share of the answers that favour the repair
    unchanged: int  # rows whose repair left the video as it was, which nobody is asked about


class Study:
    """One reviewer's view. The order and the sides depend on the evaluation and the name, so they survive a restart."""

    def __init__(self, evaluation: Evaluation, reviewer: str) -> None:
        self._journal = _answers(evaluation)
        self._reviewer = reviewer

        def lot(*subject: object) -> bytes:
            return hashlib.sha256(repr((evaluation.manifest.id, reviewer, *subject)).encode()).digest()

        self.pairs = []
        for row in evaluation.manifest.rows:
            original = evaluation.shot(row.number, ORIGINAL).file
            for arm in evaluation.manifest.arms:
                if (repaired := evaluation.shot(row.number, arm.name).file) != original:
                    is_right = bool(lot("side", row.number, arm.name)[0] % 2)
                    left, right = (original, repaired) if is_right else (repaired, original)
                    files = evaluation.folder / left, evaluation.folder / right
                    self.pairs.append(Pair(row.number, arm.name, row.prompt, files, is_right))
        self.pairs.sort(key=lambda pair: lot("order", pair.row, pair.arm))

    def choice(self, pair: Pair) -> int | None:
        """Return the answer as it was given: from -2 for the left video to 2 for the right."""
        answer = self._journal.get("answers", self._key(pair))
        return answer and int(answer["preference"] * (1 if pair.repair_is_right else -1))

    def answer(self, pair: Pair, choice: int) -> None:
        answer = {"reviewer": self._reviewer, "row": pair.row, "arm": pair.arm}
        answer |= {"preference": choice if pair.repair_is_right else -choice, "repair_is_right": pair.repair_is_right}
        self._journal.put("answers", self._key(pair), answer, durable=True)

    def first_open(self) -> int | None:
        return next((index for index, pair in enumerate(self.pairs) if self.choice(pair) is None), None)

    def _key(self, pair: Pair) -> str:
        return f"{pair.row}/{pair.arm}/{self._reviewer}"


def tallies(evaluation: Evaluation) -> list[Tally]:
    """Add up all reviewers' answers, for the arms that have any."""
    answers, found = _answers(evaluation).table("answers").values(), []
    for arm in evaluation.manifest.arms:
        if preferences := [answer["preference"] for answer in answers if answer["arm"] == arm.name]:
            files = [
                [evaluation.shot(row.number, name).file for name in (ORIGINAL, arm.name)]
                for row in evaluation.manifest.rows
            ]
            counts = Counter(preferences)
            preferred = share_of([preference > 0 for preference in preferences])
            unchanged = sum(bool(old) and old == new for old, new in files)
            found.append(Tally(arm.name, [counts[level] for level in SCALE], preferred, unchanged))
    return found


def _answers(evaluation: Evaluation) -> Journal:
    return Journal(evaluation.folder / "review.jsonl")

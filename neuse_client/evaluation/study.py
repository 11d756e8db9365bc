"""The paper's blind A/B study: which pairs a reviewer sees, on which side, and what the answers add up to."""

from __future__ import annotations

import hashlib
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
    reviewers: int


class Study:
    """One reviewer's view. The order and the sides depend on the evaluation and the name, so they survive a restart."""

    def __init__(self, evaluation: Evaluation, reviewer: str) -> None:
        self._journal = _journal(evaluation)
        self._reviewer = reviewer = _normalised(reviewer)
        self._answers = _latest_answers(self._journal)

        def shuffle_key(*subject: object) -> bytes:
            return hashlib.sha256(repr((evaluation.manifest.id, reviewer, *subject)).encode()).digest()

        self.pairs = []
        for row in evaluation.manifest.rows:
            original = evaluation.result(row.number, ORIGINAL).file
            for arm in evaluation.manifest.arms:
                if (repaired := evaluation.result(row.number, arm.name).file) != original:
                    is_right = bool(shuffle_key("side", row.number, arm.name)[0] % 2)
                    left, right = (original, repaired) if is_right else (repaired, original)
                    files = evaluation.folder / left, evaluation.folder / right
                    self.pairs.append(Pair(row.number, arm.name, row.prompt, files, is_right))
        self.pairs.sort(key=lambda pair: shuffle_key("order", pair.row, pair.arm))

    def choice(self, pair: Pair) -> int | None:
        """Return the answer as it was given: from -2 for the left video to 2 for the right."""
        answer = self._answers.get((pair.row, pair.arm, self._reviewer))
        return None if answer is None else int(answer["preference"] * (1 if pair.repair_is_right else -1))

    def answer(self, pair: Pair, choice: int) -> None:
        answer = {"reviewer": self._reviewer, "row": pair.row, "arm": pair.arm}
        answer |= {"preference": choice if pair.repair_is_right else -choice, "repair_is_right": pair.repair_is_right}
        self._journal.put("answers", f"{pair.row}/{pair.arm}/{self._reviewer}", answer, durable=True)
        self._answers[pair.row, pair.arm, self._reviewer] = answer

    def first_open(self) -> int | None:
        return next((index for index, pair in enumerate(self.pairs) if self.choice(pair) is None), None)


def tallies(evaluation: Evaluation) -> list[Tally]:
    """Add up all reviewers' answers, for the arms that have any."""
    answers, found = _latest_answers(_journal(evaluation)), []
    for arm in evaluation.manifest.arms:
        if preferences := [answer["preference"] for answer in answers.values() if answer["arm"] == arm.name]:
            files = [
                [evaluation.result(row.number, name).file for name in (ORIGINAL, arm.name)]
                for row in evaluation.manifest.rows
            ]
            counts = Counter(preferences)
            preferred = share_of([preference > 0 for preference in preferences])
            unchanged = sum(bool(old) and old == new for old, new in files)
            reviewers = len({reviewer for _, name, reviewer in answers if name == arm.name})
            found.append(Tally(arm.name, [counts[level] for level in SCALE], preferred, unchanged, reviewers))
    return found


def _journal(evaluation: Evaluation) -> Journal:
    return Journal(evaluation.folder / "review.jsonl")


def _latest_answers(journal: Journal) -> dict[tuple[int, str, str], Any]:
    """Return one answer for each row, arm and reviewer, also from a journal that spells a name in several ways."""
    stored = journal.table("answers").values()
    # New answers are stored under the normalised name, so they sort last and replace those under other spellings.
    answers = sorted(stored, key=lambda answer: answer["reviewer"] == _normalised(answer["reviewer"]))
    return {(answer["row"], answer["arm"], _normalised(answer["reviewer"])): answer for answer in answers}


def _normalised(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())

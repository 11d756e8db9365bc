"""Labelled data, whichever file it came from, and the checks that it must pass before a model is loaded."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, NamedTuple, TypeVar

from pydantic import StringConstraints

from neuse.errors import BadInput
from neuse_scorer.calibration.fitting import FOLDS
from neuse_scorer.pipeline import MAX_PROPOSITION_CHARACTERS

Item = TypeVar("Item")
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_PROPOSITION_CHARACTERS)]

MIN_PAIRS = 15  # of each label
MIN_SHARE = 0.1  # of the rarer label; below it, the fit would mostly learn to give the other answer
MIN_GROUPS = 3


class Pair(NamedTuple):
    frame: int  # 0 for an image
    statement: str
    true: bool


class Spans(NamedTuple):
    """The seconds of a clip in which a statement is known to be true, and to be false."""

    statement: str
    true: list[tuple[float, float]]
    false: list[tuple[float, float]]
    complete: bool  # no time is left without a label


@dataclass(frozen=True)
class Source:
    """One image or clip."""

    path: Path
    group: str  # what is held out together
    pairs: list[Pair]
    spans: list[Spans] = field(default_factory=list)  # none for an image

    @property
    def known(self) -> list[Spans]:
        """The statements that the clip is known to show at some time, or never."""
        return [each for each in self.spans if each.true or each.complete]


@dataclass(frozen=True)
class Labelled:
    moving: bool  # clips, rather than images
    sources: list[Source]
    warnings: list[str] = field(default_factory=list)

    @property
    def noun(self) -> str:
        return "clips" if self.moving else "images"

    @property
    def labels(self) -> list[bool]:
        return [pair.true for source in self.sources for pair in source.pairs]

    @property
    def groups(self) -> list[str]:
        return [source.group for source in self.sources for _ in source.pairs]

    @property
    def tells_over_time(self) -> bool:
        """Whether enough statements are shown for a part of their clip, and enough never, in enough groups."""
        known = [(source.group, each) for source in self.sources for each in source.known]
        kinds = (
            [group for group, each in known if each.true and each.false],
            [group for group, each in known if not each.true],
        )
        return all(len(groups) >= MIN_PAIRS and len(set(groups)) >= 2 * FOLDS for groups in kinds)

    def check_enough(self) -> None:
        true, total = sum(self.labels), len(self.labels)
        counts = f"The data has {true:,} true and {total - true:,} false pairs"
        if min(true, total - true) < MIN_PAIRS:
            raise BadInput(f"{counts}; calibration needs at least {MIN_PAIRS} of each.")
        if min(true, total - true) < MIN_SHARE * total:
            raise BadInput(f"{counts}; calibration needs each kind to be at least {MIN_SHARE:.0%} of them.")
        unit = "groups of clips" if self.moving else "images"
        if len(set(self.groups)) < MIN_GROUPS:
            raise BadInput(f"Calibration needs at least {MIN_GROUPS} {unit}, to test on some that it has not seen.")
        for label, word in ((True, "true"), (False, "false")):
            if len({group for group, true in zip(self.groups, self.labels, strict=True) if true == label}) < 2:
                raise BadInput(f"All the {word} pairs are in one group; calibration needs them in at least two.")


def chosen(items: Sequence[Item], limit: int | None, seed: int) -> list[Item]:
    """Return a random choice. A higher limit keeps all that a lower one chose."""
    return random.Random(seed).sample(items, len(items))[:limit]


def check_present(paths: Sequence[Path]) -> None:
    if missing := [path for path in paths if not path.is_file()]:
        others = f", nor are {len(missing) - 1:,} more of the {len(paths):,} files" if len(missing) > 1 else ""
        raise BadInput(f"{missing[0]} is not there{others}; --media names the folder that holds them.")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None

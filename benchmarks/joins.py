"""How well the editor judges joins, on real clips: `python -m benchmarks.joins [--json]`.

The limits in the editor were chosen on the folder `clips` of the shared material. The figures for `order`, whose clips
are others, show how they carry over. Joins are placed at random, with a fixed seed.

- Accepted joins: within one shot, between neighbouring frames, frames a quarter second apart, and frames two
  seconds apart, which usually shows; between takes of one prompt; and between clips of different prompts, every ordered
  pair for `clips`.
- Cuts found inside footage: in whole clips, of which a few do hold a cut, and in clips spliced or dissolved into
  another prompt's.
- Continuations recognised: a clip's own second part, rescaled, shifted in colour and recompressed.
"""

from __future__ import annotations

import argparse
import json
import random
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, permutations
from pathlib import Path

import numpy as np

from neuse.v1.editor_pb2 import RenderRequest
from neuse.v1.media_pb2 import Clip
from neuse_common.video import frames, probe
from neuse_common.video.colour import Colour
from neuse_common.video.frame import Converter
from neuse_common.video.writer import QUICK_AND_SMALL, PictureFormat, write_mp4
from neuse_generator.editor.cuts import find_cuts
from neuse_generator.editor.matching import find_copy
from neuse_generator.editor.render import render
from neuse_generator.editor.seams import measure_last_joins
from neuse_generator.editor.spans import Span
from tests.support.shared import SHARED

MOST_PAIRS = 900
SPLICED = 30


@dataclass(frozen=True)
class Footage:
    path: Path
    group: str

    @property
    def seconds(self) -> float:
        return probe(self.path).duration

    def span(self, start: float = 0, end: float | None = None) -> Span:
        return Span.of(Clip(start_seconds=start, end_seconds=end or self.seconds), self.path)


def load(folder: str) -> list[Footage]:
    if folder == "clips":
        listed = json.loads((SHARED / "clips/clips.json").read_text())
        entries = listed["clips"] if isinstance(listed, dict) else listed
    else:
        entries = map(json.loads, (SHARED / "order/order.jsonl").read_text().splitlines())
    return [Footage(SHARED / folder / entry["file"], entry["group"]) for entry in entries]


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)}"


def accepted(joins: list[tuple[Span, Span]]) -> str:
    return share([not seam.flaw for seam in measure_last_joins([(join, 0) for join in joins], lambda: None)])


def within(clips: list[Footage], gap: float, dice: random.Random) -> Iterator[tuple[Span, Span]]:
    for clip in (clip for clip in clips for _ in range(4) if clip.seconds > gap + 1):
        cut = dice.uniform(0.5, clip.seconds - gap - 0.5)
        # Under another name, or the editor would know that nothing is cut.
        twin = Footage(clip.path.parent / ".." / clip.path.parent.name / clip.path.name, clip.group)
        yield clip.span(0, cut), twin.span(cut + max(gap - 1 / probe(clip.path).rate, 0))


def between(pairs: list[tuple[Footage, Footage]], dice: random.Random) -> list[tuple[Span, Span]]:
    """Three places in each clip, so that few frames have to be decoded."""
    places = (0.25, 0.5, 0.75)
    return [
        (one.span(0, dice.choice(places) * one.seconds), two.span(dice.choice(places) * two.seconds))
        for one, two in pairs
    ]


def has_cut(path: Path) -> bool:
    return bool(find_cuts(Footage(path, "").span(), 0, lambda: None))


def spliced(one: Footage, two: Footage, fade: float, path: Path) -> Path:
    spans = [one.span(0, min(one.seconds, 3) / 2), two.span(min(two.seconds, 3) / 2, min(two.seconds, 3))]
    render(
        spans,
        path,
        RenderRequest(crossfade_seconds=fade, conform={"width": 320, "height": 180, "frames_per_second": 24}),
    )
    return path


def drifted_part(clip: Footage, first: int, path: Path) -> Path:
    converter = Converter()
    pixels = (frame.rgb(640, 352) / 255 for frame in islice(frames(clip.path), first, first + 4))
    graded = (np.clip(255 * each**1.1 * [1.06, 1, 0.93] + 8, 0, 255).astype(np.uint8) for each in pixels)
    pictures = (converter.to_yuv(each, Colour()) for each in graded)
    write_mp4(path, pictures, PictureFormat((640, 352), probe(clip.path).rate, Colour()), None, QUICK_AND_SMALL)
    return path


def frames_off(video: Footage, take: Path, first: int) -> int | None:
    match = find_copy(video.path, range(len(probe(video.path).frame_times)), take, 0, 0)
    return abs(match.index - first) if match else None


def measure(folder: str, scratch: Path) -> dict[str, str]:
    clips, dice = load(folder), random.Random(0)
    siblings = [(one, two) for one, two in permutations(clips, 2) if one.group == two.group]
    strangers = [(one, two) for one, two in permutations(clips, 2) if one.group != two.group]
    strangers = dice.sample(strangers, min(len(strangers), MOST_PAIRS))
    starts = [dice.randrange(2, len(probe(clip.path).frame_times) - 4) for clip in clips]
    parts = [drifted_part(*each, scratch / f"{folder}-{each[0].path.name}") for each in zip(clips, starts, strict=True)]
    offs = [frames_off(*each) for each in zip(clips, parts, starts, strict=True)]
    part_of = dict(zip(clips, parts, strict=True))

    def found(fade: float) -> str:
        pairs = enumerate(strangers[:SPLICED])
        return share([has_cut(spliced(*pair, fade, scratch / f"{folder}-{fade}-{n}.mp4")) for n, pair in pairs])

    return {
        "accepted: one shot, neighbouring frames": accepted(list(within(clips, 0, dice))),
        "accepted: one shot, frames 0.25 s apart": accepted(list(within(clips, 0.25, dice))),
        "accepted: one shot, frames 2 s apart": accepted(list(within(clips, 2, dice))),
        "accepted: takes of one prompt": accepted(between(siblings, dice)),
        "accepted: another prompt's clip": accepted(between(strangers, dice)),
        "cut found: whole clips": share([has_cut(clip.path) for clip in clips]),
        "cut found: spliced": found(0),
        "cut found: dissolved over 0.75 s": found(0.75),
        "continuation: recognised": share([off is not None for off in offs]),
        "continuation: on the very frame": share([off == 0 for off in offs]),
        "continuation: of another prompt's clip": share(
            [frames_off(one, part_of[two], 0) is not None for one, two in strangers[:200]]
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--folders", nargs="+", default=["clips", "order"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        results = {folder: measure(folder, Path(scratch)) for folder in arguments.folders}
    if arguments.json:
        print(json.dumps(results))
        return
    for folder, figures in results.items():
        print(folder, *(f"  {name:<42}{figure}" for name, figure in figures.items()), sep="\n")


if __name__ == "__main__":
    main()

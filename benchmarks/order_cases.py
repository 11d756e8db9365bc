"""The cases of `benchmarks.order`: clips of ordered steps, altered copies of them, and their prompts as formulas."""

import asyncio
import hashlib
import json
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import NamedTuple

import av

from benchmarks.scorer_clips import read_clips
from neuse.v1.checker_pb2 import ParseRequest
from neuse.v1.orchestrator_pb2 import Goal
from neuse_checker import calls
from neuse_common import video
from neuse_orchestrator.translators import translate


class Case(NamedTuple):
    kind: str
    group: str
    path: Path
    prompt: str
    true: bool


def order_cases(stories, folder, copies, picture_size):
    for story in stories:
        path, group = folder / story["file"], story["group"]
        frames = list(range(len(video.probe(path).frame_times)))
        yield Case("true", group, path, story["prompt"], True)
        yield Case("swapped", group, path, story["swapped"], False)
        yield Case("backwards", group, _copy(path, frames[::-1], copies, picture_size), story["prompt"], False)
        yield Case("missing", group, path, story["missing"], False)
        frozen = [frames[len(frames) // 2]] * 8
        yield Case("frozen", group, _copy(path, frozen, copies, picture_size), story["prompt"], False)


def clip_cases(folder):
    for clip in read_clips(folder):
        kind = "clips, right" if clip.satisfies_prompt else "clips, wrong"
        yield Case(kind, clip.group, clip.path, clip.prompt, clip.satisfies_prompt)


def _copy(path, shown, copies, picture_size):
    """Write the given frames without loss and at the model's size, so that a copy differs only in its order."""
    target = copies / f"{path.stem}-{hashlib.sha256(repr(shown).encode()).hexdigest()[:8]}.mkv"
    if target.exists():
        return target
    properties = video.probe(path)
    size = picture_size(properties.width, properties.height)
    times = [properties.frame_times[index] for index in sorted(set(shown))]
    pictures = {frame.index: frame.rgb(*size) for frame in video.frames_at(path, times)}
    copies.mkdir(parents=True, exist_ok=True)
    with av.open(unfinished := target.with_suffix(".part"), "w", format="matroska") as container:
        stream = container.add_stream(
            "libx264rgb",
            Fraction(len(shown) / properties.duration).limit_denominator(1000),
            {"qp": "0", "preset": "ultrafast"},
        )
        (stream.width, stream.height), stream.pix_fmt = size, "rgb24"
        for index in shown:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pictures[index], format="rgb24")))
        container.mux(stream.encode())
    return unfinished.rename(target)


def translations(prompts, saved):
    """Return {prompt: {spec, propositions}} from the default translator. Those in the file `saved` are reused."""

    async def parse(spec):
        return calls.parse(ParseRequest(spec=spec))

    known = json.loads(saved.read_text()) if saved.exists() else {}
    for prompt in (prompt for prompt in prompts if prompt not in known):
        translation = asyncio.run(translate(Goal(prompt=prompt), parse))
        known[prompt] = {"spec": translation.spec, "propositions": list(translation.propositions)}
        saved.write_text(json.dumps(known))
    return known


@cache
def digest_of(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()

"""Editing time of a job with three repairs, against the paper's way, and the editor's memory against length.

    python -m benchmarks.editor [--clip VIDEO] [--json]

The clip is 8 s of drawn, grainy 720p with sound, or VIDEO. Each repair keeps the video up to a cut and adds 4 s of
"generated" footage, which is made beforehand: the keyframe, tinted and panned.

- The paper's way: every round MoviePy saves the keyframe, trims, stitches and writes the video that the next round
  reads. It gets neuse's x264 settings, and trims and stitches in a single write.
- neuse: every round stores the keyframe and measures the seam, and one render follows at the end, which also corrects
  the tint. The calls go to the Editor servicer over a real store, with nothing probed beforehand.

Times are wall-clock and CPU (child processes included), the better of two runs, with imports done. PSNR is of the
luma of the footage that every round kept; MoviePy loses most of it by changing the colour matrix, not in x264.
Memory is the peak of a fresh process that renders 360p of two lengths.
"""

from __future__ import annotations

import argparse
import asyncio
import json
import math
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from PIL import Image

from neuse.v1 import editor_pb2 as pb
from neuse.v1.editor_pb2 import RenderRequest
from neuse.v1.media_pb2 import Clip
from neuse_common import timeline, video
from neuse_common.settings import Settings
from neuse_common.storage.blobs import BlobStore
from neuse_common.video.colour import Colour
from neuse_common.video.frame import Converter
from neuse_common.video.planes import Size
from neuse_common.video.sound import SoundFormat
from neuse_common.video.writer import FAITHFUL, FOR_SHOWING, PictureFormat, Soundtrack, write_mp4
from neuse_generator.editor.composing import Pixels, load_moviepy
from neuse_generator.editor.render import render
from neuse_generator.editor.servicer import EditorServicer
from neuse_generator.editor.spans import Span

CUTS = (3, 5, 7)  # seconds; each falls in the footage that the round before added
SEGMENT_SECONDS = 4
MEMORY_SECONDS = (10, 120)
TONE = Soundtrack(
    SoundFormat(48_000, 2),
    lambda start, stop: np.tile(0.2 * np.sin(np.arange(start, stop) / 20), (2, 1)).astype(np.float32),
)


def write(path: Path, pictures: Iterable[Pixels], size: Size, rate: Fraction) -> Path:
    converter, colour = Converter(), Colour()
    converted = (converter.to_yuv(picture, colour) for picture in pictures)
    write_mp4(path, converted, PictureFormat(size, rate, colour), TONE, FOR_SHOWING)
    return path


def panned(picture: Pixels, count: int) -> Iterable[Pixels]:
    return (np.roll(picture, 3 * step, axis=1) for step in range(count))


def drawn(path: Path, size: Size, seconds: int) -> Path:
    rng = np.random.default_rng(0)
    soft = Image.fromarray(rng.integers(40, 215, (18, 32, 3), np.uint8)).resize(size, Image.Resampling.BICUBIC)
    picture = np.clip(np.asarray(soft) + rng.normal(0, 5, (size[1], size[0], 1)), 0, 255).astype(np.uint8)
    return write(path, panned(picture, 24 * seconds), size, Fraction(24))


def generated(folder: Path, source: Path) -> list[Path]:
    facts = video.probe(source)
    size, paths = (facts.width // 2 * 2, facts.height // 2 * 2), [source]
    for kept in (CUTS[0], *np.diff(CUTS)):
        frame = next(video.frames_at(paths[-1], [float(kept - (paths[-1] == source) / facts.rate)]))
        tinted = np.clip(frame.rgb(*size) * [1.04, 1, 0.96] + 3, 0, 255).astype(np.uint8)
        pictures = panned(tinted, round(SEGMENT_SECONDS * facts.rate) + 1)
        paths.append(write(folder / f"segment{len(paths)}.mp4", pictures, size, facts.rate))
    return paths[1:]


def the_papers_way(folder: Path, source: Path, segments: list[Path]) -> Path:
    moviepy = load_moviepy()
    settings = [part for name, value in FAITHFUL.options.items() if name != "preset" for part in (f"-{name}", value)]
    for cut, segment in zip(CUTS, segments, strict=True):
        output = folder / f"round{cut}.mp4"
        with moviepy.VideoFileClip(source) as current, moviepy.VideoFileClip(segment) as added:
            current.save_frame(folder / "keyframe.png", cut - 1 / current.fps)
            parts = [current.subclipped(0, cut), added.subclipped(1 / added.fps)]
            moviepy.concatenate_videoclips(parts).write_videofile(
                str(output),
                preset=FAITHFUL.options["preset"],
                ffmpeg_params=settings,
                audio_codec="aac",
                audio_bitrate="192k",
                temp_audiofile_path=str(folder),
                logger=None,
            )
        source = output
    return source


async def neuses_way(folder: Path, source: Path, segments: list[Path]) -> Path:
    store = BlobStore(Settings(home=folder))
    editor = EditorServicer(store)
    facts = video.probe(source)
    step = float(1 / facts.rate)
    clips = [Clip(digest=await store.put_bytes(source.read_bytes()), end_seconds=facts.duration)]
    for cut, segment in zip(CUTS, segments, strict=True):
        clips = timeline.excerpt(clips, 0, cut)
        await editor.ExtractKeyframe(pb.ExtractKeyframeRequest(clip=clips[-1], last=True), None)
        digest = await store.put_bytes(segment.read_bytes())
        added = Clip(digest=digest, start_seconds=step, end_seconds=step + SEGMENT_SECONDS, continues_previous=True)
        await editor.MeasureSeams(pb.MeasureSeamsRequest(joins=[pb.Join(before=clips[-1], after=added)]), None)
        clips.append(added)
    *_, last = [update async for update in editor.Render(pb.RenderRequest(clips=clips), None)]
    return await store.path(last.rendered.digest)


def measure(way: Callable[[Path], Path], folder: Path, source: Path) -> dict[str, float]:
    walls, cpus = [], []
    for _ in range(2):
        own_folder = Path(tempfile.mkdtemp(dir=folder))
        wall, cpu = time.perf_counter(), sum(os.times()[:4])
        result = way(own_folder)
        walls.append(time.perf_counter() - wall)
        cpus.append(sum(os.times()[:4]) - cpu)
    errors = [
        np.mean(np.subtract(*(each.decoded.to_ndarray()[: each.video.height] for each in pair), dtype=np.float32) ** 2)
        for pair in zip(video.frames(source, 0, CUTS[0]), video.frames(result), strict=False)
    ]
    return {
        "seconds": round(min(walls), 2),
        "cpu_seconds": round(min(cpus), 2),
        "kept_psnr_db": round(10 * math.log10(255**2 / np.mean(errors)), 1),
        "video_seconds": round(video.probe(result).duration, 2),
    }


def peak_megabytes(source: Path, seconds: int) -> int:
    render([Span.of(Clip(end_seconds=seconds), source)], source.with_name("rendered.mp4"), RenderRequest())
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)


def memory(folder: Path) -> dict[str, int]:
    # Every step has a process of its own, started while this one is small: a child inherits its parent's peak.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        source = pool.submit(drawn, folder / "long.mp4", (640, 360), max(MEMORY_SECONDS)).result()
        return {f"{seconds} s": pool.submit(peak_megabytes, source, seconds).result() for seconds in MEMORY_SECONDS}


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the editing of a job with three repairs.")
    parser.add_argument("--clip", type=Path, help=f"a video of at least {CUTS[0]} s to use instead of the drawn one")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        peaks = memory(folder)
        load_moviepy()
        source = arguments.clip or drawn(folder / "source.mp4", (1280, 720), 8)
        segments = generated(folder, source)
        paper = measure(lambda own: the_papers_way(own, source, segments), folder, source)
        neuse = measure(lambda own: asyncio.run(neuses_way(own, source, segments)), folder, source)
    speedups = {key: round(paper[key] / neuse[key], 1) for key in ("seconds", "cpu_seconds")}
    if arguments.json:
        print(json.dumps({"paper": paper, "neuse": neuse, "speedup": speedups, "peak_megabytes": peaks}))
        return
    for label, row in (("The paper's way", paper), ("neuse", neuse)):
        print(f"{label:16}{row['seconds']:6.2f} s {row['cpu_seconds']:6.2f} CPU s, kept at {row['kept_psnr_db']} dB")
    print(f"neuse is {speedups['seconds']} times as fast ({speedups['cpu_seconds']} in CPU time).")
    print("Peak memory:", ", ".join(f"{peak} MB for {length}" for length, peak in peaks.items()))


if __name__ == "__main__":
    main()

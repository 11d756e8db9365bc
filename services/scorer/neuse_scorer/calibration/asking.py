"""Asks the model about every labelled pair, in the way and through the cache that scoring uses."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from neuse.v1.media_pb2 import Progress
from neuse_common import video
from neuse_scorer.backend import Context, Picture, Query
from neuse_scorer.calibration.coco import read_picture
from neuse_scorer.calibration.fitting import Numbers
from neuse_scorer.calibration.labelled import Labelled, Source, naming
from neuse_scorer.calibration.over_time import Example
from neuse_scorer.calibration.profile import Profile
from neuse_scorer.motion import window_offsets
from neuse_scorer.pipeline import MAX_PROPOSITIONS, Pipeline
from neuse_scorer.sampling import batched
from neuse_scorer.video_answers import Sampling
from neuse_scorer.views import ViewReader

Places = dict[str, list[int]]  # statement -> the numbers of the pairs that it answers


def check_images(data: Labelled, context: Context) -> None:
    """A damaged image should stop the run now, not hours into it."""
    for done, source in enumerate([] if data.moving else data.sources):
        context.report(Progress(stage="Reading the images", done=done, total=len(data.sources)))
        read_picture(source.path, lambda *size: size)


def ask_all(data: Labelled, pipeline: Pipeline, context: Context) -> Numbers:
    """Return the model's log-odds, in the order of `data.labels`."""
    answers = np.empty(len(data.labels))
    progress = Progress(stage=f"Scoring {len(answers):,} pairs", total=len(answers))
    for batch in batched(_queries(data, pipeline, context), pipeline.backend.batch_size):
        context.report(progress)
        rows = pipeline.model.log_odds([query for query, _ in batch], context)
        for (query, places), row in zip(batch, rows, strict=True):
            for statement, value in zip(query.propositions, row, strict=True):
                answers[places[statement]] = value
                progress.done += len(places[statement])
    return answers


def ask_over_time(data: Labelled, pipeline: Pipeline, profile: Profile, context: Context) -> list[Example]:
    """Score each clip as a check would under the profile, for the statements that it is known to show or not."""
    examples = []
    for done, source in enumerate(data.sources):
        context.report(Progress(stage="Scoring whole clips", done=done, total=len(data.sources)))
        with naming(source.path), source.path.open("rb") as file:
            digest, duration = hashlib.file_digest(file, "sha256").hexdigest(), video.probe(source.path).duration
            statements, quiet = [each.statement for each in source.known], replace(context, report=lambda _: None)
            answers = pipeline.answers(source.path, digest, statements, Sampling(verdict_steps=1), profile, quiet)
        examples += [
            Example(answers[each.statement], duration, bool(each.true), source.group, each.true, each.false)
            for each in source.known
        ]
    return examples


def _queries(data: Labelled, pipeline: Pipeline, context: Context) -> Iterator[tuple[Query, Places]]:
    motion_frames = pipeline.settings.scorer_motion_frames if data.moving else 1
    first = 0
    for source in data.sources:
        windows: dict[tuple[float, ...], dict[int, Places]] = defaultdict(lambda: defaultdict(dict))
        for place, pair in enumerate(source.pairs, first):
            places = windows[window_offsets(pair.statement, motion_frames)][pair.frame]
            places.setdefault(pair.statement, []).append(place)
        first += len(source.pairs)
        for offsets, frames in windows.items():
            shown = (
                _frames(source, offsets, sorted(frames), pipeline, context) if data.moving else _still(source, pipeline)
            )
            for frame, pictures in shown:
                for statements in batched(frames[frame], MAX_PROPOSITIONS):
                    yield Query(pictures, tuple(statements)), frames[frame]


def _frames(
    source: Source, offsets: tuple[float, ...], frames: list[int], pipeline: Pipeline, context: Context
) -> Iterator[tuple[int, tuple[Picture, ...]]]:
    with naming(source.path):
        for view in ViewReader(pipeline.backend, source.path, offsets, context).read(frames):
            yield view.frame, view.pictures


def _still(source: Source, pipeline: Pipeline) -> Iterator[tuple[int, tuple[Picture, ...]]]:
    yield 0, (read_picture(source.path, pipeline.backend.picture_size),)

"""What the templates need to show a check or a job: its videos, their frames, and its rounds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby

from neuse.v1.checker_pb2 import ANSWER_FAIL, ANSWER_PASS, ANSWER_UNSURE, StepResult
from neuse.v1.editor_pb2 import RenderRequest
from neuse.v1.media_pb2 import Clip, Track, VideoInfo
from neuse.v1.orchestrator_pb2 import Draft, Round
from neuse_client.client import Client
from neuse_client.report.html import data_url
from neuse_client.report.overview import Overview, answer_for
from neuse_client.report.story import Story, placed

FILMSTRIP_FRAMES = 8
THUMBNAIL_HEIGHT = 108
STEP_FRAME_HEIGHT = 144
ROUND_FRAMES = 3
MAX_PICTURED_ROUNDS = 12
STEP_ANSWERS = {ANSWER_PASS: ("good", "Pass"), ANSWER_FAIL: ("bad", "Fail"), ANSWER_UNSURE: ("warn", "Cannot tell")}
_TIME_SLACK_SECONDS = 0.001  # a frame at a join belongs to the later clip, however the sum of lengths was rounded


@dataclass(frozen=True)
class Preview:
    url: str  # empty if the page cannot hold the video
    info: VideoInfo


# Given an edit list and its length in seconds, chooses a height and renders it.
MakePreview = Callable[[RenderRequest, float], Preview]


@dataclass(frozen=True)
class Step:
    result: StepResult
    tone: str
    answer: str
    frame_url: str


@dataclass(frozen=True)
class Side:
    """One of the page's videos."""

    label: str
    draft: Draft
    preview: Preview
    frame_urls: list[list[str]]  # for each clip
    steps: list[Step]

    @property
    def clips(self) -> list[tuple[float, float, Clip]]:
        return list(placed(self.draft.clips))

    @property
    def duration(self) -> float:
        return self.clips[-1][1]

    @property
    def answer(self) -> tuple[str, str]:
        return answer_for(self.draft)

    @property
    def has_estimates(self) -> bool:
        return any(any(track.estimated) for track in self.draft.scores.tracks)

    def on_frame(self, seconds: float) -> float:
        """Return where the render puts a join: on the nearest frame."""
        rate = self.preview.info.frames_per_second
        return int(seconds * rate + 0.5) / rate

    def curve(self, track: Track, estimated: bool) -> str:
        """Return an SVG path of a track's measured or estimated samples.

        It is in seconds across, with confidence 1 at 0 and confidence 0 at 100.
        """
        times = [*self.draft.scores.times, self.draft.scores.duration_seconds]
        samples, path = range(len(track.confidences)), ""
        for is_estimated, run in groupby(samples, key=lambda index: bool(track.estimated and track.estimated[index])):
            if is_estimated == estimated:
                indices = list(run)
                steps = (f"V{100 * (1 - track.confidences[index]):.0f}H{times[index + 1]:.3f}" for index in indices)
                path += f"M{times[indices[0]]:.3f} 100{''.join(steps)}V100"
        return path


@dataclass(frozen=True)
class Attempt:
    label: str
    done: Round
    repeats: str  # the label of the earlier attempt that brought the very same footage
    frame_urls: list[str]


@dataclass(frozen=True)
class View:
    story: Story
    overview: Overview
    sides: list[Side]
    attempts: list[Attempt]

    @classmethod
    def of(cls, client: Client, story: Story, make_preview: MakePreview) -> View:
        drafts = {"Before": story.outcome.before, "After": story.best} if story.changed else {"Video": story.best}
        with ThreadPoolExecutor(4) as pool:
            sides = [
                pool.submit(_side, client, story, make_preview, label, draft)
                for label, draft in drafts.items()
                if draft.clips
            ]
            pictured = [done.footage for done in story.outcome.rounds[:MAX_PICTURED_ROUNDS]]
            frames = list(pool.map(lambda clip: _frames(client, clip, ROUND_FRAMES) if clip.digest else [], pictured))
            return cls(story, Overview.of(story), [side.result() for side in sides], _attempts(story, frames))

    @property
    def longest(self) -> float:
        return max(side.duration for side in self.sides)


def _side(client: Client, story: Story, make_preview: MakePreview, label: str, draft: Draft) -> Side:
    duration = list(placed(draft.clips))[-1][1]
    frames = [
        _frames(client, clip, max(round(FILMSTRIP_FRAMES * (end - start) / duration), 1))
        for start, end, clip in placed(draft.clips)
    ]
    steps = [
        Step(step, *STEP_ANSWERS[step.answer], _frame_at(client, draft.clips, step.at_seconds))
        for step in draft.verdict.steps
    ]
    request = RenderRequest(clips=draft.clips, crossfade_seconds=story.work.repair.crossfade_seconds)
    return Side(label, draft, make_preview(request, duration), frames, steps)


def _attempts(story: Story, frames: list[list[str]]) -> list[Attempt]:
    firsts = len(story.outcome.rounds) - len(story.repairs)
    attempts: list[Attempt] = []
    for index, done in enumerate(story.outcome.rounds):
        same = (each.label for each in attempts if each.done.footage.digest == done.footage.digest != "")
        if done.plan.part:
            label = f"Part {done.plan.part} of {done.plan.part_count}{', again' if done.plan.problem else ''}"
        elif story.work.repair.takes:
            label = f"Take {index + 1}"
        else:
            label = "First video" if index < firsts else f"Repair {index + 1 - firsts}"
        attempts.append(Attempt(label, done, next(same, ""), frames[index] if index < len(frames) else []))
    return attempts


def _frames(client: Client, clip: Clip, count: int) -> list[str]:
    """Return pictures of the middles of `count` equal stretches of a clip."""
    stretch = (clip.end_seconds - clip.start_seconds) / count
    times = [clip.start_seconds + (number + 0.5) * stretch for number in range(count)]
    return [data_url("image/jpeg", jpeg) for jpeg in client.editor.thumbnails(clip.digest, times, THUMBNAIL_HEIGHT)]


def _frame_at(client: Client, clips: Sequence[Clip], seconds: float) -> str:
    start, _, clip = [each for each in placed(clips) if each[0] <= seconds + _TIME_SLACK_SECONDS][-1]
    time = clip.start_seconds + max(seconds - start, 0)
    return data_url("image/jpeg", client.editor.thumbnails(clip.digest, [time], STEP_FRAME_HEIGHT)[0])

"""One self-contained page on a check or a job."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from neuse.v1.editor_pb2 import RenderRequest
from neuse.v1.media_pb2 import Clip, Scores, Track, VideoInfo
from neuse.v1.orchestrator_pb2 import Draft, Round
from neuse_client.client import Client
from neuse_client.report.html import data_url, write_html
from neuse_client.report.story import Story, placed

MAX_PREVIEW_BYTES = 8_000_000  # two of them, as base64, still go through mail
PREVIEW_HEIGHTS = {480: 20, 360: 60, 240: 180, 144: 1200}  # pixels: the longest video, in seconds, tried at that height
FILMSTRIP_FRAMES = 8
THUMBNAIL_HEIGHT = 108
ROUND_FRAMES = 3
MAX_PICTURED_ROUNDS = 12


@dataclass(frozen=True)
class Side:
    """One of the page's videos."""

    label: str
    draft: Draft
    info: VideoInfo
    video_url: str  # empty if even the smallest preview is too large
    frame_urls: list[list[str]]  # for each clip

    @property
    def clips(self) -> list[tuple[float, float, Clip]]:
        return list(placed(self.draft.clips))

    @property
    def duration(self) -> float:
        return self.clips[-1][1]


def write_page(client: Client, story: Story, path: Path) -> None:
    drafts = {"Before": story.outcome.before, "After": story.best} if story.changed else {"Video": story.best}
    with ThreadPoolExecutor(4) as pool:
        pending = [pool.submit(_side, client, story, label, draft) for label, draft in drafts.items() if draft.clips]
        frames = list(pool.map(lambda done: _round_frames(client, done), story.outcome.rounds[:MAX_PICTURED_ROUNDS]))
        sides = [side.result() for side in pending]
    tone, headline = _headline(story)
    write_html(
        path, "report.html", story=story, sides=sides, round_frames=frames, tone=tone, headline=headline, steps=steps
    )


def steps(scores: Scores, track: Track) -> str:
    """Return an SVG path of a track, in seconds across and with confidence 1 at 0 and confidence 0 at 100."""
    ends = [*scores.times[1:], scores.duration_seconds]
    parts = [f"V{100 * (1 - value):.0f}H{end:.3f}" for value, end in zip(track.confidences, ends, strict=True)]
    return f"M0 100{''.join(parts)}V100"


def _headline(story: Story) -> tuple[str, str]:
    verdict = story.best.verdict
    if story.state in ("failed", "cancelled"):
        return "warn", "The job failed" if story.state == "failed" else "The job was cancelled"
    if not story.best.HasField("verdict"):
        return "warn", "No video yet"
    if verdict.satisfied:
        headline = "Repaired" if story.changed else "Shows the prompt"
    else:
        headline = "Improved, but not yet right" if story.changed else "Does not show the prompt"
    if verdict.unsure:
        return "warn", f"{headline}: a close call"
    return "good" if verdict.satisfied else "bad", headline


def _side(client: Client, story: Story, label: str, draft: Draft) -> Side:
    duration = list(placed(draft.clips))[-1][1]
    frames = [
        _frames(client, clip, max(round(FILMSTRIP_FRAMES * (end - start) / duration), 1))
        for start, end, clip in placed(draft.clips)
    ]
    for height in (height for height, longest in PREVIEW_HEIGHTS.items() if duration <= longest):
        preview = client.editor.render(
            RenderRequest(
                clips=draft.clips, crossfade_seconds=story.work.repair.crossfade_seconds, preview_height=height
            )
        )
        content = b"".join(client.media.chunks(preview.digest))
        if len(content) <= MAX_PREVIEW_BYTES:
            return Side(label, draft, preview.info, data_url("video/mp4", content), frames)
    return Side(label, draft, client.media.probe(draft.clips[0].digest), "", frames)


def _round_frames(client: Client, done: Round) -> list[str]:
    return _frames(client, done.footage, ROUND_FRAMES) if done.footage.digest else []


def _frames(client: Client, clip: Clip, count: int) -> list[str]:
    """Return pictures of the middles of `count` equal stretches of a clip."""
    stretch = (clip.end_seconds - clip.start_seconds) / count
    times = [clip.start_seconds + (number + 0.5) * stretch for number in range(count)]
    return [data_url("image/jpeg", jpeg) for jpeg in client.editor.thumbnails(clip.digest, times, THUMBNAIL_HEIGHT)]

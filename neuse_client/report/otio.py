"""The best edit list as an OpenTimelineIO file, with its whole sources in a folder beside it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import opentimelineio as otio
from opentimelineio.opentime import RationalTime, TimeRange

from neuse.errors import NeuseError
from neuse.v1.media_pb2 import Clip, VideoInfo
from neuse_client.client import Client
from neuse_client.files import atomic_write
from neuse_client.report.draft_files import extension
from neuse_client.report.story import Story, placed


@dataclass(frozen=True)
class Source:
    path: Path
    info: VideoInfo

    def time(self, seconds: float) -> Any:
        """Editing programs cut on whole frames."""
        return RationalTime(round(seconds * self.info.frames_per_second), self.info.frames_per_second)

    def range(self, start: float, end: float) -> Any:
        return TimeRange.range_from_start_end_time(self.time(start), self.time(end))


def write_otio(client: Client, story: Story, path: Path) -> None:
    clips = list(story.best.clips)
    folder = next(name for name in _names(path.parent, f"{path.stem}_media", "") if name.is_dir() or _free(name))
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise NeuseError(f"Cannot write {folder}: {error.strerror}.") from None
    sources = {
        digest: Source(_save(client, story, digest, folder), client.media.probe(digest))
        for digest in dict.fromkeys(clip.digest for clip in clips)
    }
    timeline = otio.schema.Timeline(name=path.stem, global_start_time=sources[clips[0].digest].time(0))
    timeline.metadata["neuse"] = {"prompt": story.work.goal.prompt, "spec": story.outcome.translation.spec}
    timeline.tracks.append(_picture(clips, sources, story.work.repair.crossfade_seconds))
    if any(source.info.has_audio for source in sources.values()):
        timeline.tracks.append(_sound(clips, sources))
    timeline.tracks.markers.extend(_markers(story, sources[clips[0].digest]))
    with atomic_write(path) as partial:
        partial.write_text(timeline.to_json_string(), encoding="utf-8")


def _markers(story: Story, clock: Source) -> Iterator[Any]:
    """Mark what is still wrong in red, what was repaired in green, and each join that shows in yellow."""
    best, colours = story.best, otio.schema.MarkerColor
    marks = [(each.description, each.start_seconds, each.end_seconds, colours.RED) for each in best.verdict.problems]
    remaining = {(problem.kind, problem.proposition) for problem in best.verdict.problems}
    for problem in story.outcome.before.verdict.problems:
        if (problem.kind, problem.proposition) not in remaining:
            start = _time_in_edit(story, problem.start_seconds)
            marks.append((f"Repaired: {problem.description}", start, start, colours.GREEN))
    seams = story.outcome.video.seams
    marks += [(seam.flaw.capitalize(), seam.at_seconds, seam.at_seconds, colours.YELLOW) for seam in seams if seam.flaw]
    frame, total = 1 / clock.info.frames_per_second, sum(clip.end_seconds - clip.start_seconds for clip in best.clips)
    for name, start, end, colour in marks:
        start = max(min(start, total - frame), 0)
        yield otio.schema.Marker(name=name, marked_range=clock.range(start, max(end, start + frame)), color=colour)


def _time_in_edit(story: Story, seconds: float) -> float:
    """Return where a moment of the first video is in the best one. If it is gone, where it was cut out."""
    first = story.outcome.before.clips[0].digest
    times = [
        min(start + seconds - clip.start_seconds, end)
        for start, end, clip in placed(story.best.clips)
        if clip.digest == first and clip.start_seconds <= seconds
    ]
    return max(times, default=0)


def _picture(clips: list[Clip], sources: dict[str, Source], crossfade_seconds: float) -> Any:
    track = otio.schema.Track(name="V1", kind=otio.schema.TrackKind.Video)
    for previous, clip in zip([None, *clips], clips, strict=False):
        source = sources[clip.digest]
        if previous and not clip.continues_previous:
            # A dissolve shows footage from beyond the cut, so each half is as long as its source allows.
            spare = sources[previous.digest].info.duration_seconds - previous.end_seconds
            lead, lag = (source.time(min(crossfade_seconds / 2, most)) for most in (clip.start_seconds, spare))
            if lead.value or lag.value:
                dissolve = otio.schema.TransitionTypes.SMPTE_Dissolve
                track.append(otio.schema.Transition(transition_type=dissolve, in_offset=lead, out_offset=lag))
        track.append(_clip(clip, source))
    return track


def _sound(clips: list[Clip], sources: dict[str, Source]) -> Any:
    track = otio.schema.Track(name="A1", kind=otio.schema.TrackKind.Audio)
    for clip in clips:
        item = _clip(clip, sources[clip.digest])
        track.append(item if sources[clip.digest].info.has_audio else otio.schema.Gap(duration=item.duration()))
    return track


def _clip(clip: Clip, source: Source) -> Any:
    # A plain path: DaVinci Resolve is reported not to find media at a file:// URL.
    reference = otio.schema.ExternalReference(
        target_url=str(source.path.resolve()), available_range=source.range(0, source.info.duration_seconds)
    )
    span = source.range(clip.start_seconds, clip.end_seconds)
    return otio.schema.Clip(name=source.path.name, media_reference=reference, source_range=span)


def _save(client: Client, story: Story, digest: str, folder: Path) -> Path:
    # The name may come from another user of a shared server, so it keeps nothing that means something in a path.
    name = Path(re.sub(r"[^\w.-]+", "_", story.source_names.get(digest, "")).strip("._-") or "source")
    suffix = name.suffix if re.fullmatch(r"\.3?[a-zA-Z]\w{1,3}", name.suffix) else extension(client, digest)
    stem = name.name.removesuffix(suffix)[:60]
    path = next(path for path in _names(folder, stem, suffix) if _free(path) or _holds(path, digest))
    if _free(path):
        client.media.download(digest, path)
    return path


def _names(folder: Path, stem: str, suffix: str) -> Iterator[Path]:
    yield folder / f"{stem}{suffix}"
    yield from (folder / f"{stem}_{number}{suffix}" for number in count(2))


def _free(path: Path) -> bool:
    return not path.exists() and not path.is_symlink()


def _holds(path: Path, digest: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == digest

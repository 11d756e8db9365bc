"""A job's result file: the source itself if the edit list is one whole video in the right format, or else a render."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence

from neuse.v1 import editor_pb2
from neuse.v1.media_pb2 import Clip, VideoInfo
from neuse.v1.orchestrator_pb2 import Work
from neuse_common import video
from neuse_common.progress import Report
from neuse_common.timeline import INSTANT_SECONDS
from neuse_orchestrator.remote.peers import Peers
from neuse_orchestrator.remote.service_ports import probe

_FORMATS = {
    "mp4": editor_pb2.VIDEO_FORMAT_MP4,
    "mov": editor_pb2.VIDEO_FORMAT_MOV,
    "webm": editor_pb2.VIDEO_FORMAT_WEBM,
}


async def result_video(peers: Peers, work: Work, clips: Sequence[Clip], report: Report) -> editor_pb2.Rendered:
    """Return the edit list as a file in the work's format. A new file is in the editor's store."""
    result = await _whole(peers, clips)
    if result is None or work.repair.format not in (result.format, editor_pb2.VIDEO_FORMAT_UNSPECIFIED):
        options = work.repair
        request = editor_pb2.RenderRequest(
            clips=clips, crossfade_seconds=options.crossfade_seconds, format=options.format
        )
        digests = [clip.digest for clip in clips]
        result = (await peers.generator.last(peers.editing.Render, request, report, digests)).rendered
    if work.HasField("video") and clips[0].digest != work.video.digest:
        result.notes.extend(_differences(await probe(peers, work.video.digest), result.info))
    return result


async def _whole(peers: Peers, clips: Sequence[Clip]) -> editor_pb2.Rendered | None:
    """Return the source if the edit list is exactly one whole video, and otherwise None."""
    if len(clips) > 1 or clips[0].start_seconds > 0:
        return None
    source = await asyncio.to_thread(video.probe, await peers.store.path(clips[0].digest))
    if clips[0].end_seconds < source.duration - INSTANT_SECONDS:
        return None
    video_format = _FORMATS.get(source.storage.container, editor_pb2.VIDEO_FORMAT_UNSPECIFIED)
    return editor_pb2.Rendered(digest=clips[0].digest, info=source.message(), format=video_format)


def _differences(given: VideoInfo, result: VideoInfo) -> Iterator[str]:
    """Yield notes on how the result differs from the user's video. It takes its size and rate from its first clip."""
    if (result.width, result.height) != (given.width, given.height):
        yield f"The result is {result.width}x{result.height}, and your video was {given.width}x{given.height}."
    if abs(result.frames_per_second - given.frames_per_second) > 0.01:
        yield f"The frame rate is {result.frames_per_second:.4g}, and your video's was {given.frames_per_second:.4g}."
    if given.has_audio and not result.has_audio:
        yield "The result has no sound, although your video had sound."

"""Writing a job's result. A job that failed or improved nothing never replaces a file, which may have been paid for."""

from __future__ import annotations

import hashlib
import logging
from pathlib import Path

from neuse.errors import BadInput
from neuse.v1 import editor_pb2
from neuse.v1.media_pb2 import Clip
from neuse.v1.orchestrator_pb2 import JOB_STATE_DONE, Job
from neuse_client.media import MediaClient
from neuse_client.results import JobResult
from neuse_client.services import EditorClient
from neuse_client.video_formats import format_of

log = logging.getLogger("neuse")

_MAX_STEM_CHARACTERS = 50  # so that the name stays within a file system's 255 bytes


def save_video(media: MediaClient, editor: EditorClient, job: Job, output: Path) -> Path | None:
    """Write the job's best video to `output` or beside it, and return where. None means that nothing was written."""
    if not job.outcome.video.digest:
        return None
    digest = _video_in(editor, job, format_of(output))
    target = place_for(job, output)
    if target != output:
        if digest_of(output) == digest:
            return output
        if _unchanged(job) and job.state == JOB_STATE_DONE and JobResult(job).satisfied:
            # Without an error, a script would take the old file for this job's result.
            raise BadInput(
                f"The video needs no repair, so {output}, which holds another one, was not replaced; "
                "remove it, or choose another name."
            )
        why = "improved nothing" if job.state == JOB_STATE_DONE else "did not finish"
        instead = "" if _unchanged(job) else f"; its video is {target}"
        log.warning(f"{output} was left as it is, because the job {why}{instead}.")
        if _unchanged(job):
            return None
    media.download(digest, target)
    return target


def place_for(job: Job, path: Path) -> Path:
    """Return `path`, or a name beside it if it holds a file that this job may not replace."""
    if _succeeded(job) or not path.is_file() or not path.stat().st_size:
        return path
    return path.with_stem(f"{path.stem[:_MAX_STEM_CHARACTERS]}.{job.id}")


def digest_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def _succeeded(job: Job) -> bool:
    """Whether a job may replace files: it finished, and either changed the video or generated a satisfying one."""
    made_right = not job.work.HasField("video") and JobResult(job).satisfied
    return job.state == JOB_STATE_DONE and (made_right or job.outcome.after.clips != job.outcome.before.clips)


def _unchanged(job: Job) -> bool:
    return job.work.HasField("video") and job.outcome.after.clips == job.outcome.before.clips


def _video_in(editor: EditorClient, job: Job, wanted: editor_pb2.VideoFormat.ValueType) -> str:
    """Return the digest of a job's video. A job that was started for another format is rendered again."""
    repair, video = job.work.repair, job.outcome.video
    if wanted == (video.format or repair.format or editor_pb2.VIDEO_FORMAT_MP4):
        return video.digest
    clips = job.outcome.after.clips or [Clip(digest=video.digest, end_seconds=video.info.duration_seconds)]
    request = editor_pb2.RenderRequest(clips=clips, crossfade_seconds=repair.crossfade_seconds, format=wanted)
    return editor.render(request).digest

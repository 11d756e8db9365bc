"""Before and after as one captioned video."""

from __future__ import annotations

from pathlib import Path

from neuse.v1.editor_pb2 import RenderComparisonRequest
from neuse.v1.orchestrator_pb2 import Draft
from neuse_client.client import Client
from neuse_client.report.draft_files import as_one_video
from neuse_client.report.story import Story
from neuse_client.report.wording import percent


def write_comparison(client: Client, story: Story, path: Path) -> None:
    before, best = story.outcome.before, story.best
    request = RenderComparisonRequest(
        left_digest=as_one_video(client, before.clips),
        left_caption=_caption("Before", before),
        right_digest=story.outcome.video.digest
        or as_one_video(client, best.clips, story.work.repair.crossfade_seconds),
        right_caption=_caption("After" if story.changed else "Unchanged", best),
        title=story.title,
    )
    client.media.download(client.editor.render_comparison(request), path)


def _caption(label: str, draft: Draft) -> str:
    return f"{label}: {percent(draft.verdict.probability)} match" if draft.HasField("verdict") else label

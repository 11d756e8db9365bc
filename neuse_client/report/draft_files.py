"""Getting a draft's footage from the server as files and previews."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, cast

from neuse.v1.editor_pb2 import RenderRequest
from neuse.v1.media_pb2 import Clip
from neuse_client.client import Client

if TYPE_CHECKING:
    from collections.abc import Generator

# (offset, bytes, extension), most specific first. Generators send these containers.
_SIGNATURES = [(4, b"ftypqt", ".mov"), (0, b"\x1a\x45\xdf\xa3", ".webm"), (0, b"GIF8", ".gif"), (8, b"WEBP", ".webp")]


def whole(client: Client, digest: str) -> Clip:
    return Clip(digest=digest, end_seconds=client.media.probe(digest).duration_seconds)


def as_one_video(client: Client, clips: Sequence[Clip], crossfade_seconds: float = 0) -> str:
    """Return the digest of a video that shows the edit list, rendering one only if none is stored."""
    if len(clips) == 1 and clips[0].start_seconds == 0:
        missing_seconds = whole(client, clips[0].digest).end_seconds - clips[0].end_seconds
        if missing_seconds < 0.001:
            return clips[0].digest
    return client.editor.render(RenderRequest(clips=clips, crossfade_seconds=crossfade_seconds)).digest


def extension(client: Client, digest: str) -> str:
    """Return the file extension for a stored video that came without a name."""
    with closing(cast("Generator[bytes]", client.media.chunks(digest))) as chunks:
        head = next(chunks)
    return next((name for offset, mark, name in _SIGNATURES if head.startswith(mark, offset)), ".mp4")

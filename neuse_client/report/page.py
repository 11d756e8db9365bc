"""One self-contained page on a check or a job."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from neuse.v1.editor_pb2 import RenderRequest
from neuse_client.client import Client
from neuse_client.report.html import data_url, write_html
from neuse_client.report.story import Story
from neuse_client.report.view import Preview, View

MAX_PREVIEW_BYTES = 8_000_000  # so that a page with two videos in base64 can be sent by mail
PREVIEW_HEIGHTS = {480: 20, 360: 60, 240: 180, 144: 1200}  # pixels: the longest video, in seconds, tried at that height


def write_page(client: Client, story: Story, path: Path) -> None:
    write_html(path, "report.html", view=View.of(client, story, partial(_embedded_preview, client)))


def _embedded_preview(client: Client, request: RenderRequest, duration: float) -> Preview:
    for height in (height for height, longest in PREVIEW_HEIGHTS.items() if duration <= longest):
        request.preview_height = height
        rendered = client.editor.render(request)
        content = b"".join(client.media.chunks(rendered.digest))
        if len(content) <= MAX_PREVIEW_BYTES:
            return Preview(data_url("video/mp4", content), rendered.info)
    return Preview("", client.media.probe(request.clips[0].digest))

"""The EditorService."""

from __future__ import annotations

import math
import os
from collections.abc import AsyncIterator, Sequence
from functools import partial
from typing import Any

from neuse import __version__
from neuse.errors import BadInput
from neuse.v1 import editor_pb2 as pb
from neuse.v1 import editor_pb2_grpc
from neuse.v1.media_pb2 import Clip, Progress
from neuse_common.progress import Report, with_progress
from neuse_common.storage.blobs import BlobStore
from neuse_common.video import limits
from neuse_generator.editor import stills
from neuse_generator.editor.comparison import render_comparison
from neuse_generator.editor.continuations import find_continuation, join_continuations, with_stretching
from neuse_generator.editor.cuts import find_cuts
from neuse_generator.editor.looks import measure_looks
from neuse_generator.editor.matching import alike_frames
from neuse_generator.editor.render import render
from neuse_generator.editor.seams import measure_last_joins
from neuse_generator.editor.spans import Span
from neuse_generator.editor.workers import Checkpoint, Workers

MAX_CLIPS = 1000
MAX_JOINS = 256
_FRAMES_A_REPORT = 24


class EditorServicer(editor_pb2_grpc.EditorServiceServicer):
    def __init__(self, store: BlobStore) -> None:
        self._store = store
        cores = os.cpu_count() or 1
        self._encoders = Workers(max(cores // 4, 2), "editor-render")  # each encoder has threads of its own
        self._readers = Workers(max(cores // 2, 4), "editor-read")  # so that no keyframe waits for a long render

    async def Info(self, request: pb.EditorServiceInfoRequest, context: Any) -> pb.EditorServiceInfoResponse:
        return pb.EditorServiceInfoResponse(
            version=__version__,
            max_clips=MAX_CLIPS,
            max_pixels=limits.MAX_PIXELS,
            max_duration_seconds=limits.MAX_SECONDS,
        )

    async def ExtractKeyframe(self, request: pb.ExtractKeyframeRequest, context: Any) -> pb.ExtractKeyframeResponse:
        path = await self._store.path(request.clip.digest)
        png = await self._readers.run(lambda _: stills.keyframe_png(Span.of(request.clip, path), request.last))
        return pb.ExtractKeyframeResponse(digest=await self._store.put_bytes(png))

    async def ExtractThumbnails(
        self, request: pb.ExtractThumbnailsRequest, context: Any
    ) -> pb.ExtractThumbnailsResponse:
        path = await self._store.path(request.digest)
        jpegs = await self._readers.run(partial(stills.thumbnails, path, request.times, request.height))
        return pb.ExtractThumbnailsResponse(jpegs=jpegs)

    async def MeasureSeams(self, request: pb.MeasureSeamsRequest, context: Any) -> pb.MeasureSeamsResponse:
        if len(request.joins) > MAX_JOINS:
            raise BadInput(f"One request may measure at most {MAX_JOINS} joins.")
        if any(len(join.earlier) > MAX_CLIPS for join in request.joins):
            raise BadInput(f"An edit list may have at most {MAX_CLIPS:,} clips.")
        edits = [
            (await self._spans([*join.earlier, join.before, join.after]), join.at_seconds) for join in request.joins
        ]
        return pb.MeasureSeamsResponse(seams=await self._readers.run(partial(measure_last_joins, edits)))

    async def FindCuts(self, request: pb.FindCutsRequest, context: Any) -> pb.FindCutsResponse:
        [span] = await self._spans([request.clip])
        return pb.FindCutsResponse(cuts=await self._readers.run(partial(find_cuts, span, request.at_seconds)))

    async def FindContinuation(self, request: pb.FindContinuationRequest, context: Any) -> pb.FindContinuationResponse:
        video, take = await self._store.path(request.digest), await self._store.path(request.take)
        return await self._readers.run(partial(find_continuation, request, video, take))

    async def FindMatchingFrames(
        self, request: pb.FindMatchingFramesRequest, context: Any
    ) -> pb.FindMatchingFramesResponse:
        video, take = await self._store.path(request.digest), await self._store.path(request.take)
        return pb.FindMatchingFramesResponse(pairs=await self._readers.run(partial(alike_frames, video, take)))

    async def MeasureLooks(self, request: pb.MeasureLooksRequest, context: Any) -> pb.MeasureLooksResponse:
        return await self._readers.run(partial(measure_looks, await self._store.path(request.digest)))

    async def Render(self, request: pb.RenderRequest, context: Any) -> AsyncIterator[pb.RenderResponse]:
        if not 0 < len(request.clips) <= MAX_CLIPS:
            raise BadInput(f"An edit list needs from 1 to {MAX_CLIPS:,} clips.")
        if not 0 <= request.crossfade_seconds < math.inf or request.preview_height < 0:
            raise BadInput("The crossfade and the preview height must be numbers from 0 up.")
        async for update in with_progress(partial(self._render, request)):
            yield (
                pb.RenderResponse(progress=update)
                if isinstance(update, Progress)
                else pb.RenderResponse(rendered=update)
            )

    async def RenderComparison(self, request: pb.RenderComparisonRequest, context: Any) -> pb.RenderComparisonResponse:
        paths = [await self._store.path(digest) for digest in (request.left_digest, request.right_digest)]
        captions = (request.left_caption, request.right_caption)
        with self._store.scratch_file() as output:
            await self._encoders.run(partial(render_comparison, paths, captions, request.title, output))
            return pb.RenderComparisonResponse(digest=await self._store.put_file(output))

    async def _render(self, request: pb.RenderRequest, report: Report) -> pb.Rendered:
        spans = await self._spans(request.clips)

        def work(checkpoint: Checkpoint) -> pb.Rendered:
            def on_frame(done: int, total: int) -> None:
                if done % _FRAMES_A_REPORT == 0:
                    report(Progress(stage="Rendering", done=done, total=total))

            joined, notes = join_continuations(spans, checkpoint) if request.find_continuations else (spans, [])
            rendered = render(with_stretching(joined), output, request, checkpoint, on_frame)
            rendered.notes.extend(notes)
            return rendered

        with self._store.scratch_file() as output:
            rendered = await self._encoders.run(work)
            rendered.digest = await self._store.put_file(output)
        return rendered

    async def _spans(self, clips: Sequence[Clip]) -> list[Span]:
        paths = {digest: await self._store.path(digest) for digest in {clip.digest for clip in clips}}
        return await self._readers.run(
            lambda _: with_stretching(
                [Span.of(clip, paths[clip.digest], f"Clip {number}") for number, clip in enumerate(clips, 1)]
            )
        )

"""Typed clients of the single services. Each works against that service alone.

with Connection("127.0.0.1:7451") as connection:
    scores = ScorerClient(connection).score("shot.mp4", ["a dog is visible"])
"""

from __future__ import annotations

from collections.abc import Sequence

from neuse.v1 import (
    checker_pb2,
    checker_pb2_grpc,
    editor_pb2,
    editor_pb2_grpc,
    generator_pb2,
    generator_pb2_grpc,
    media_pb2,
    scorer_pb2,
    scorer_pb2_grpc,
)
from neuse_client.connection import Connection, OnProgress
from neuse_client.files import StrPath, check_outputs
from neuse_client.media import MediaClient
from neuse_client.sources import FileSource
from neuse_client.video_formats import format_of


class ScorerClient:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._stub = scorer_pb2_grpc.ScorerServiceStub(connection.channel)
        self.media = MediaClient(connection)

    def info(self) -> scorer_pb2.ScorerServiceInfoResponse:
        return self._connection.call(self._stub.Info, scorer_pb2.ScorerServiceInfoRequest())

    def score(
        self,
        video: FileSource,
        propositions: Sequence[str],
        *,
        fps: float | None = None,
        no_cache: bool = False,
        on_progress: OnProgress | None = None,
    ) -> media_pb2.Scores:
        """Score at exactly `fps` samples a second, or without it more closely wherever answers change."""
        request = scorer_pb2.ScoreRequest(
            digest=self.media.upload_video(video).digest,
            propositions=propositions,
            samples_per_second=fps or 0,
            fixed_grid=fps is not None,
            no_cache=no_cache,
        )
        return self._connection.last(self._stub.Score, request, on_progress).scores


class CheckerClient:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._stub = checker_pb2_grpc.CheckerServiceStub(connection.channel)

    def info(self) -> checker_pb2.CheckerServiceInfoResponse:
        return self._connection.call(self._stub.Info, checker_pb2.CheckerServiceInfoRequest())

    def parse(self, spec: str) -> checker_pb2.ParseResponse:
        return self._connection.call(self._stub.Parse, checker_pb2.ParseRequest(spec=spec))

    def verify(
        self,
        scores: media_pb2.Scores,
        spec: str,
        *,
        engine: str = "",
        paper: bool = False,
        threshold: float | None = None,
        export_automaton: bool = False,
    ) -> checker_pb2.VerifyResponse:
        request = checker_pb2.VerifyRequest(
            spec=spec, scores=scores, engine=engine, paper=paper, threshold=threshold, export_automaton=export_automaton
        )
        return self._connection.call(self._stub.Verify, request)


class GeneratorClient:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._stub = generator_pb2_grpc.GeneratorServiceStub(connection.channel)
        self.media = MediaClient(connection)

    def info(self) -> generator_pb2.GeneratorServiceInfoResponse:
        return self._connection.call(self._stub.Info, generator_pb2.GeneratorServiceInfoRequest())

    def describe(self, generator: str, model: str = "") -> generator_pb2.Capabilities:
        request = generator_pb2.DescribeRequest(generator=generator, model=model)
        return self._connection.call(self._stub.Describe, request).capabilities

    def quote(self, order: generator_pb2.Order) -> media_pb2.Cost:
        return self._connection.call(self._stub.Quote, generator_pb2.QuoteRequest(order=order)).price

    def submit(self, task_id: str, order: generator_pb2.Order) -> None:
        """Buy footage. Repeating a task id never buys again."""
        self._connection.call(self._stub.Submit, generator_pb2.SubmitRequest(task_id=task_id, order=order))

    def wait(self, task_id: str, on_progress: OnProgress | None = None) -> generator_pb2.TaskResult:
        return self._connection.last(self._stub.Wait, generator_pb2.WaitRequest(task_id=task_id), on_progress).result

    def cancel(self, task_id: str) -> generator_pb2.CancelResponse:
        return self._connection.call(self._stub.Cancel, generator_pb2.CancelRequest(task_id=task_id))


class EditorClient:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._stub = editor_pb2_grpc.EditorServiceStub(connection.channel)
        self.media = MediaClient(connection)

    def info(self) -> editor_pb2.EditorServiceInfoResponse:
        return self._connection.call(self._stub.Info, editor_pb2.EditorServiceInfoRequest())

    def splice(
        self,
        clips: Sequence[tuple[StrPath, float, float | None]],
        output: StrPath,
        *,
        crossfade_seconds: float = 0,
        on_progress: OnProgress | None = None,
    ) -> editor_pb2.Rendered:
        """Join (file, start, end) clips into `output`. An end of None is the file's end."""
        check_outputs([output], [path for path, _, _ in clips])
        video_format = format_of(output)
        videos = {path: self.media.upload_video(path) for path in dict.fromkeys(path for path, _, _ in clips)}
        edit = [
            media_pb2.Clip(
                digest=videos[path].digest,
                start_seconds=start,
                end_seconds=videos[path].info.duration_seconds if end is None else end,
            )
            for path, start, end in clips
        ]
        request = editor_pb2.RenderRequest(
            clips=edit, crossfade_seconds=crossfade_seconds, format=video_format, find_continuations=True
        )
        rendered = self.render(request, on_progress)
        self.media.download(rendered.digest, output)
        return rendered

    def render(self, request: editor_pb2.RenderRequest, on_progress: OnProgress | None = None) -> editor_pb2.Rendered:
        return self._connection.last(self._stub.Render, request, on_progress).rendered

    def render_comparison(self, request: editor_pb2.RenderComparisonRequest) -> str:
        """Return the digest of a captioned side-by-side video."""
        return self._connection.call(self._stub.RenderComparison, request).digest

    def keyframe(self, clip: media_pb2.Clip, last: bool = False) -> str:
        """Return the digest of a PNG of the clip's first or last frame."""
        request = editor_pb2.ExtractKeyframeRequest(clip=clip, last=last)
        return self._connection.call(self._stub.ExtractKeyframe, request).digest

    def thumbnails(self, digest: str, times: Sequence[float], height: int) -> list[bytes]:
        request = editor_pb2.ExtractThumbnailsRequest(digest=digest, times=times, height=height)
        return list(self._connection.call(self._stub.ExtractThumbnails, request).jpegs)

    def looks(self, digest: str) -> editor_pb2.MeasureLooksResponse:
        return self._connection.call(self._stub.MeasureLooks, editor_pb2.MeasureLooksRequest(digest=digest))

"""The main job as one call each: check, rank, fix and generate."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from neuse.connection import Endpoint
from neuse.errors import BadInput, NeuseError
from neuse.v1 import editor_pb2, orchestrator_pb2, orchestrator_pb2_grpc
from neuse.v1.media_pb2 import Mark, Progress
from neuse.v1.orchestrator_pb2 import Goal, Image, Job, Translation, Video, Work
from neuse_client.batch import CheckedVideo, Ranking, check_all
from neuse_client.connection import Connection, OnProgress
from neuse_client.files import StrPath, check_outputs
from neuse_client.jobs import JobsClient, naming_job
from neuse_client.media import MediaClient, label_of
from neuse_client.options import CheckOptions, RepairOptions
from neuse_client.results import CheckResult, JobResult
from neuse_client.saving import save_video
from neuse_client.services import CheckerClient, EditorClient, GeneratorClient, ScorerClient
from neuse_client.sources import FileSource, VideoSource, name_of, path_of, with_folders_listed
from neuse_client.video_formats import format_of

OnUpdate = Callable[[Job], None]


class JobFailed(NeuseError):
    """A job ended in an error. Its best video, if it has one, was still written, but never over an existing file."""

    def __init__(self, result: JobResult, cause: NeuseError) -> None:
        super().__init__(naming_job(str(cause), result.job.id), reason=result.job.error.reason)
        self.result = result
        self.exit_code = cause.exit_code


class Client:
    """Talks to `server`, or to `NEUSE_SERVER`, or else to the local daemon. Safe to share between threads."""

    def __init__(self, server: str | Endpoint | None = None, *, timeout: float | None = None) -> None:
        self.connection = Connection(server, timeout=timeout)
        self.media = MediaClient(self.connection)
        self.jobs = JobsClient(self.connection)
        self.scorer = ScorerClient(self.connection)
        self.checker = CheckerClient(self.connection)
        self.generator = GeneratorClient(self.connection)
        self.editor = EditorClient(self.connection)
        self._stub = orchestrator_pb2_grpc.OrchestratorServiceStub(self.connection.channel)

    def info(self) -> orchestrator_pb2.OrchestratorServiceInfoResponse:
        return self.connection.call(self._stub.Info, orchestrator_pb2.OrchestratorServiceInfoRequest())

    def spec(
        self,
        prompt: str = "",
        *,
        spec: str = "",
        events: Sequence[str] = (),
        translator: str = "",
        on_progress: OnProgress | None = None,
    ) -> Translation:
        """Turn a prompt, or events in plain words, into a formula, or read a given formula."""
        request = orchestrator_pb2.CheckRequest(
            work=Work(goal=_goal(prompt, spec, events, translator)), translate_only=True
        )
        return self.connection.last(self._stub.Check, request, on_progress).result.translation

    def check(
        self,
        video: VideoSource,
        prompt: str = "",
        *,
        spec: str = "",
        events: Sequence[str] = (),
        translator: str = "",
        fps: float | None = None,
        options: CheckOptions | None = None,
        on_progress: OnProgress | None = None,
    ) -> CheckResult:
        """Diagnose a path, bytes, a file object, or frames at `fps` a second. Generates nothing."""
        if video is None:
            raise BadInput("There is no video to check.")
        work = self.work(video, prompt, spec=spec, events=events, translator=translator, fps=fps, check=options)
        return self.preview(work, on_progress)

    def check_many(
        self,
        videos: Iterable[VideoSource | tuple[VideoSource, str]],
        prompt: str = "",
        *,
        spec: str = "",
        events: Sequence[str] = (),
        translator: str = "",
        fps: float | None = None,
        options: CheckOptions | None = None,
        on_progress: OnProgress | None = None,
    ) -> Iterator[CheckedVideo]:
        """Check videos, or (video, prompt) pairs, and yield each result when it is ready.

        `videos` may be endless. Each is uploaded before the next is asked for, so its memory can be reused. One that is
        refused is yielded with its error, and the rest go on. `on_progress` is called from other threads.
        """

        def works() -> Iterator[tuple[str, Work | BadInput]]:
            for index, given in enumerate(_several(videos)):
                is_pair = isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], str)
                video, text = given if is_pair else (given, prompt)
                file, work = name_of(video, f"video {index}"), Work(goal=_goal(text, spec, events, translator))
                work.check.CopyFrom(_check_options(options))
                try:
                    work.video.CopyFrom(self._upload_video(video, fps, file))
                except BadInput as error:
                    yield file, error
                else:
                    yield file, work

        return check_all(works(), self.preview, on_progress)

    def rank(
        self,
        videos: Iterable[VideoSource],
        prompt: str = "",
        *,
        spec: str = "",
        events: Sequence[str] = (),
        translator: str = "",
        fps: float | None = None,
        options: CheckOptions | None = None,
        on_progress: OnProgress | None = None,
    ) -> Ranking:
        """Check takes of one prompt, and return them best first. A folder stands for the videos in it."""
        if not (takes := list(with_folders_listed(_several(videos)))):
            raise BadInput("There are no videos to rank.")
        if missing := next((path for path in map(path_of, takes) if path and not path.exists()), None):
            raise BadInput(f"Cannot read {missing}: there is no such file or folder.")
        report = on_progress or (lambda progress: None)
        translation = self.spec(prompt, spec=spec, events=events, translator=translator, on_progress=report)
        checked: list[CheckedVideo] = []
        report(Progress(stage="Checking takes", total=len(takes)))
        for take in self.check_many(takes, prompt, spec=translation.spec, fps=fps, options=options):
            checked.append(take)
            report(Progress(stage="Checking takes", done=len(checked), total=len(takes)))
        ranking = Ranking.of(translation, checked)
        if ranking.best.error:
            raise ranking.best.error
        return ranking

    def fix(
        self,
        video: VideoSource | None,
        prompt: str = "",
        *,
        output: StrPath,
        spec: str = "",
        events: Sequence[str] = (),
        translator: str = "",
        confirmed: bool = False,
        fps: float | None = None,
        repair: RepairOptions | None = None,
        options: CheckOptions | None = None,
        request_id: str = "",
        new: bool = False,
        on_update: OnUpdate | None = None,
    ) -> JobResult:
        """Repair a video, and write the best one seen to `output`. Raises JobFailed if the job ends in an error.

        `confirmed` allows buying on a reading of the prompt that the translator doubts. If the same call was cut off
        before, this one goes on with its job, unless `new` is set.
        """
        repair = repair or RepairOptions()
        check_outputs([output], [path_of(video), *repair.paths])
        work = self.work(
            video,
            prompt,
            spec=spec,
            events=events,
            translator=translator,
            confirmed=confirmed,
            fps=fps,
            check=options,
            repair=repair,
            output=output,
        )
        result = self.wait(self.jobs.start(work, output, request_id, new=new).id, output, on_update)
        if result.error:
            raise JobFailed(result, result.error)
        self.jobs.acknowledge(result.job.id)
        return result

    def generate(self, prompt: str, *, output: StrPath, repair: RepairOptions, **choices: Any) -> JobResult:
        """Generate a video, then do as `fix` does. It takes the same keywords."""
        return self.fix(None, prompt, output=output, repair=repair, **choices)

    def work(
        self,
        video: VideoSource | None,
        prompt: str = "",
        *,
        spec: str = "",
        events: Sequence[str] = (),
        translator: str = "",
        confirmed: bool = False,
        fps: float | None = None,
        check: CheckOptions | None = None,
        repair: RepairOptions | None = None,
        output: StrPath | None = None,
    ) -> Work:
        """Upload the videos and images, and describe work for `preview` or `jobs.submit`.

        The name of `output` chooses the result's format.
        """
        video_format = editor_pb2.VIDEO_FORMAT_UNSPECIFIED if output is None else format_of(output)
        work = Work(
            video=None if video is None else self._upload_video(video, fps),
            goal=_goal(prompt, spec, events, translator, confirmed),
            check=_check_options(check),
        )
        if repair:
            uploaded: dict[str, Any] = {
                "takes": [self._upload_video(take, fps, f"take {n}") for n, take in enumerate(repair.takes, 1)],
                "image": self._upload_image(repair.image),
                "last_image": self._upload_image(repair.last_image),
                "references": [self._upload_image(image) for image in repair.references],
            }
            work.repair.CopyFrom(orchestrator_pb2.RepairOptions(**vars(repair) | uploaded, format=video_format))
        return work

    def preview(self, work: Work, on_progress: OnProgress | None = None, *, plan_by_hand: bool = False) -> CheckResult:
        """Diagnose, and if the work has repair options also plan and price the first repair. Buys nothing."""
        request = orchestrator_pb2.CheckRequest(work=work, plan_by_hand=plan_by_hand)
        result = self.connection.last(self._stub.Check, request, on_progress).result
        plan = result.plan if result.HasField("plan") else None
        most = result.most if result.HasField("most") else None
        return CheckResult(
            work,
            result.translation,
            result.draft,
            plan,
            result.stop_reason,
            most,
            result.needs_budget,
            stop_cause=result.stop_cause,
            parts=result.parts,
        )

    def wait(self, job_id: str, output: StrPath | None = None, on_update: OnUpdate | None = None) -> JobResult:
        """Wait until a job has ended, however it ends, and `save` its best video."""
        if output is not None:
            format_of(output)
        for job in self.jobs.watch(job_id):
            if on_update:
                on_update(job)
        if output is not None:
            self.save(job, output)
        return JobResult(job)

    def save(self, job: Job, output: StrPath) -> Path | None:
        """Write a job's best video, and return where, or None if there is nothing to write.

        A job that failed or improved nothing leaves an existing file alone, and writes any new footage beside it.
        """
        return save_video(self.media, self.editor, job, Path(output))

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _upload_video(self, source: VideoSource, fps: float | None, unnamed: str = "video") -> Video:
        video = self.media.upload_video(source, fps, unnamed)
        return Video(digest=video.digest, name=video.name)

    def _upload_image(self, source: FileSource | None) -> Image | None:
        return None if source is None else Image(digest=self.media.upload(source), name=label_of(source, "image"))


def _goal(prompt: str, spec: str, events: Sequence[str], translator: str, confirmed: bool = False) -> Goal:
    events = [events] if isinstance(events, str) else events
    return Goal(prompt=prompt, spec=spec, events=events, translator=translator, confirmed=confirmed)


def _check_options(options: CheckOptions | None) -> orchestrator_pb2.CheckOptions:
    options = options or CheckOptions()
    marks = [
        Mark(
            proposition=mark.statement, holds=mark.holds, start_seconds=mark.start_seconds, end_seconds=mark.end_seconds
        )
        for mark in options.marks
    ]
    fields: dict[str, Any] = vars(options) | {"marks": marks}
    return orchestrator_pb2.CheckOptions(**fields)


def _several(videos: Iterable[Any]) -> Iterable[Any]:
    """Wrap a single path, file or bytes object in a list. Iterating over it would give characters, lines or numbers."""
    is_one = path_of(videos) or isinstance(videos, bytes | bytearray | memoryview) or hasattr(videos, "read")
    return [videos] if is_one else videos

"""The main job as one call each: check, fix and generate."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Self

from neuse.connection import Endpoint
from neuse.errors import NeuseError
from neuse.v1 import orchestrator_pb2, orchestrator_pb2_grpc
from neuse.v1.orchestrator_pb2 import Goal, Job, Translation, Video, Work
from neuse_client.connection import Connection, OnProgress
from neuse_client.files import StrPath, check_outputs
from neuse_client.jobs import JobsClient
from neuse_client.media import MediaClient
from neuse_client.options import CheckOptions, RepairOptions
from neuse_client.results import CheckResult, JobResult
from neuse_client.services import CheckerClient, EditorClient, GeneratorClient, ScorerClient

OnUpdate = Callable[[Job], None]


class JobFailed(NeuseError):
    """A job ended in an error. Its best video, if it has one, was written all the same."""

    def __init__(self, result: JobResult, cause: NeuseError) -> None:
        super().__init__(str(cause))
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

    def spec(self, prompt: str = "", *, spec: str = "", translator: str = "") -> Translation:
        """Turn a prompt into a formula, or read a given formula."""
        request = orchestrator_pb2.TranslateRequest(goal=Goal(prompt=prompt, spec=spec, translator=translator))
        return self.connection.call(self._stub.Translate, request).translation

    def check(
        self,
        video: StrPath,
        prompt: str = "",
        *,
        spec: str = "",
        options: CheckOptions | None = None,
        on_progress: OnProgress | None = None,
    ) -> CheckResult:
        """Diagnose a video. Generates nothing."""
        return self.preview(self.work(video, prompt, spec=spec, check=options), on_progress)

    def fix(
        self,
        video: StrPath | None,
        prompt: str = "",
        *,
        output: StrPath,
        spec: str = "",
        repair: RepairOptions | None = None,
        options: CheckOptions | None = None,
        request_id: str = "",
        on_update: OnUpdate | None = None,
    ) -> JobResult:
        """Repair a video, and write the best one seen to `output`. Raises JobFailed if the job ends in an error."""
        repair = repair or RepairOptions()
        check_outputs([output], [video, *repair.takes])
        job = self.jobs.submit(self.work(video, prompt, spec=spec, check=options, repair=repair), request_id)
        result = self.wait(job.id, output, on_update)
        if result.error:
            raise JobFailed(result, result.error)
        return result

    def generate(
        self,
        prompt: str,
        *,
        output: StrPath,
        repair: RepairOptions,
        spec: str = "",
        options: CheckOptions | None = None,
        request_id: str = "",
        on_update: OnUpdate | None = None,
    ) -> JobResult:
        """Generate a video, then do as `fix` does."""
        return self.fix(
            None,
            prompt,
            output=output,
            spec=spec,
            repair=repair,
            options=options,
            request_id=request_id,
            on_update=on_update,
        )

    def work(
        self,
        video: StrPath | None,
        prompt: str = "",
        *,
        spec: str = "",
        translator: str = "",
        check: CheckOptions | None = None,
        repair: RepairOptions | None = None,
    ) -> Work:
        """Upload the videos, and describe work for `preview` or `jobs.submit`."""
        work = Work(
            video=None if video is None else self._upload(video),
            goal=Goal(prompt=prompt, spec=spec, translator=translator),
            check=orchestrator_pb2.CheckOptions(**asdict(check or CheckOptions())),
        )
        if repair:
            work.repair.CopyFrom(orchestrator_pb2.RepairOptions(**asdict(replace(repair, takes=()))))
            work.repair.takes.extend(self._upload(take) for take in repair.takes)
        return work

    def preview(self, work: Work, on_progress: OnProgress | None = None) -> CheckResult:
        """Diagnose, and if the work has repair options also plan and price the first repair. Buys nothing."""
        result = self.connection.last(self._stub.Check, orchestrator_pb2.CheckRequest(work=work), on_progress).result
        plan = result.plan if result.HasField("plan") else None
        return CheckResult(work, result.translation, result.draft, plan, result.stop_reason)

    def wait(self, job_id: str, output: StrPath | None = None, on_update: OnUpdate | None = None) -> JobResult:
        """Wait until a job has ended, however it ends, and write its best video if it has one."""
        for job in self.jobs.watch(job_id):
            if on_update:
                on_update(job)
        if output is not None and job.outcome.video.digest:
            self.media.download(job.outcome.video.digest, output)
        return JobResult(job)

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _upload(self, path: StrPath) -> Video:
        video = self.media.upload_video(path)
        return Video(digest=video.digest, name=video.name)

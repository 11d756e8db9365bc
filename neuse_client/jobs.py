"""The orchestrator's durable jobs."""

from __future__ import annotations

from collections.abc import Iterator

from neuse.v1 import orchestrator_pb2, orchestrator_pb2_grpc
from neuse.v1.orchestrator_pb2 import Job, Work
from neuse_client.connection import Connection


class JobsClient:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._stub = orchestrator_pb2_grpc.OrchestratorServiceStub(connection.channel)

    def submit(self, work: Work, request_id: str = "") -> Job:
        request = orchestrator_pb2.SubmitJobRequest(request_id=request_id, work=work)
        return self._connection.call(self._stub.SubmitJob, request).job

    def get(self, job_id: str) -> Job:
        return self._connection.call(self._stub.GetJob, orchestrator_pb2.GetJobRequest(id=job_id)).job

    def watch(self, job_id: str) -> Iterator[Job]:
        """Yield the job after each change, until it has ended."""
        for response in self._connection.stream(self._stub.WatchJob, orchestrator_pb2.WatchJobRequest(id=job_id)):
            yield response.job

    def cancel(self, job_id: str) -> Job:
        return self._connection.call(self._stub.CancelJob, orchestrator_pb2.CancelJobRequest(id=job_id)).job

    def resume(self, job_id: str, buy_again: bool = False) -> Job:
        request = orchestrator_pb2.ResumeJobRequest(id=job_id, buy_again=buy_again)
        return self._connection.call(self._stub.ResumeJob, request).job

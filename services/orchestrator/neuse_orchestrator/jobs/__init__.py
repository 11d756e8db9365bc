"""Durable jobs.

A job is a row of our own table, which is all that it takes to show it. DBOS queues and runs it as a workflow whose
steps are the repair loop's questions. A resume starts another run, which reuses the answers of the runs before it.
"""

import grpc

from neuse.errors import NeuseError
from neuse.v1 import orchestrator_pb2

UNFINISHED = (orchestrator_pb2.JOB_STATE_QUEUED, orchestrator_pb2.JOB_STATE_RUNNING)


def job_error(error: NeuseError) -> orchestrator_pb2.JobError:
    code = grpc.StatusCode[error.status].value[0]
    return orchestrator_pb2.JobError(code=code, message=str(error), reason=error.reason)

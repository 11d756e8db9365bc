"""Durable jobs.

A job is one row of our own table, which holds everything needed to show it. A run is one DBOS workflow for the job,
whose steps are the repair loop's slow or paid calls. A resume starts another run, which reuses the earlier runs'
answers. An execution is one process's attempt at a run; after a crash, a new execution replays the stored steps.
"""

import grpc

from neuse.errors import NeuseError
from neuse.v1 import orchestrator_pb2

UNFINISHED = (orchestrator_pb2.JOB_STATE_QUEUED, orchestrator_pb2.JOB_STATE_RUNNING)


def job_error(error: NeuseError) -> orchestrator_pb2.JobError:
    code = grpc.StatusCode[error.status].value[0]
    return orchestrator_pb2.JobError(code=code, message=str(error), reason=error.reason)

"""Recognises a repeated command whose result the user has not received, so that it joins the earlier job.

A job with a repeat key is stored under a request id that is made from the key and the work. The table keeps request ids
unique, so two commands at once also share one job. The id is freed when the user has the result.
"""

from __future__ import annotations

import hashlib

from neuse.budgets import set_budget
from neuse.defaults import DEFAULT_GENERATOR
from neuse.v1.orchestrator_pb2 import JOB_STATE_PAUSED, Job, SubmitJobRequest, Work
from neuse_orchestrator.jobs import UNFINISHED
from neuse_orchestrator.jobs.purchases import ledger

PREFIX = "\trepeat/"  # a caller's own request id holds no tab


def request_id(request: SubmitJobRequest) -> str:
    """Return the id that stands for the request's repeat key and work, or "" if it is not to be matched."""
    if not request.repeat_key or request.work.repair.generator in ("", DEFAULT_GENERATOR):
        return ""
    same = SubmitJobRequest(repeat_key=request.repeat_key, work=without_approval(request.work))
    return PREFIX + hashlib.sha256(same.SerializeToString(deterministic=True)).hexdigest()


def without_approval(work: Work) -> Work:
    """Return the work without its budget and confirmation, which may differ when a command is repeated."""
    bare = Work()
    bare.CopyFrom(work)
    set_budget(bare.repair, {})
    bare.goal.confirmed = False
    return bare


def worth_joining(job: Job) -> bool:
    return job.state in (*UNFINISHED, JOB_STATE_PAUSED) or ledger.holds_footage(job)

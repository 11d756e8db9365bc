"""Jobs as earlier releases stored them, brought up to date as they are read. Each step is safe to repeat."""

from __future__ import annotations

from neuse.errors import Reason
from neuse.v1 import orchestrator_pb2 as messages

# Format 1 has no typed reasons, so they are recovered from the exact words that release 0.1.0 wrote.
_OVER_BUDGET = ("The budget does not cover the next generation (", "Buying ")
_ORDER_LOST = (" made no video: it no longer knows the task (", " made no video: its reply is not a video (")


def upgrade_format_1(job: messages.Job) -> None:
    if job.outcome.stop_reason.startswith(_OVER_BUDGET):
        job.outcome.stop_cause = Reason.OVER_BUDGET
    if job.error.message.startswith(_OVER_BUDGET):
        job.error.reason = Reason.OVER_BUDGET
    if job.state == messages.JOB_STATE_FAILED and job.purchases:
        last = job.purchases[-1]
        # It was stored as a final failure, which a resume would pay for again.
        if not last.abandoned and any(words in last.result.failure.message for words in _ORDER_LOST):
            last.state, job.error.reason = messages.PURCHASE_STATE_ACCEPTED, Reason.ORDER_LOST
            last.ClearField("result")

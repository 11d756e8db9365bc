"""How a job ends, whatever stopped its loop: settle the last order, render the best video, and store the result."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence

import structlog

from neuse.errors import BadInput, NeuseError, NotFound, OutcomeUnknown, Reason
from neuse.v1 import orchestrator_pb2 as messages
from neuse.v1.media_pb2 import Clip, Progress
from neuse_common.serving.interceptors import as_expected
from neuse_orchestrator import metrics
from neuse_orchestrator.jobs import job_error
from neuse_orchestrator.jobs.execution import MAX_STARTS, Cancelled, Execution, Superseded
from neuse_orchestrator.jobs.purchases import ledger, purchasing
from neuse_orchestrator.remote.delivery import result_video

log = structlog.get_logger()


async def end(execution: Execution, result: messages.Outcome | NeuseError | Cancelled) -> None:
    job = execution.job
    error = result if isinstance(result, NeuseError) else None
    job.ClearField("error")
    if isinstance(result, messages.Outcome):
        job.outcome.CopyFrom(result)
    if isinstance(result, Cancelled):
        execution.report(Progress(stage="Cancelling"))
        failure = await _error_from(execution, purchasing.cancel_order)
        job.outcome.stop_reason = f"The job was cancelled. {failure or ''}".strip()
    elif execution.starts <= MAX_STARTS:
        failure = await _error_from(execution, purchasing.fetch_open_order)
        error = error or failure
    ledger.account(job)
    with metrics.STAGE_SECONDS.labels("render").time():
        failure = await _error_from(execution, _deliver)
    error = error or failure
    if error:
        job.state = messages.JOB_STATE_FAILED
        job.error.CopyFrom(job_error(error))
        job.error.message = _with_advice(job, error)
        job.outcome.stop_reason = job.outcome.stop_reason or (
            "An order's outcome is unknown." if isinstance(error, OutcomeUnknown) else "The job failed."
        )
    else:
        job.state = messages.JOB_STATE_CANCELLED if isinstance(result, Cancelled) else messages.JOB_STATE_DONE
    await execution.save()
    state = messages.JobState.Name(job.state).removeprefix("JOB_STATE_").lower()
    metrics.JOBS_ENDED.labels(state).inc()
    log.info("job ended", state=state, error=job.error.message, dollars=job.outcome.spent.dollars)


def expected(error: Exception) -> NeuseError:
    """Return the error to store on the job. An unexpected error's details go to the log only."""
    if not isinstance(error, NeuseError):
        log.error("job failed unexpectedly", exc_info=error)
    return as_expected(error)


def _with_advice(job: messages.Job, error: NeuseError) -> str:
    last = job.purchases[-1] if job.purchases else messages.Purchase()
    hopeless = last.result.HasField("failure") and not last.result.failure.worth_retrying
    if error.reason == Reason.ORDER_LOST:
        return (
            f"{error} That may pass, so `neuse jobs resume {job.id}` looks again and buys nothing; "
            "with --buy-again it gives the order up and pays for another."
        )
    if error.reason == Reason.NEEDS_BUDGET:
        return f"{error} `neuse jobs resume {job.id} --budget AMOUNT` goes on from here."
    if last.state in ledger.OPEN:
        return f"{error} The order still stands; `neuse jobs resume {job.id}` fetches its footage."
    if hopeless or isinstance(error, BadInput | NotFound | OutcomeUnknown):
        return str(error)
    return f"{error} `neuse jobs resume {job.id}` goes on from here."


async def _error_from(execution: Execution, work: Callable[[Execution], Awaitable[None]]) -> NeuseError | None:
    """Run one part of the ending, and return its error, if any, so that the remaining parts still run."""
    try:
        await execution.retrying(lambda: work(execution))
    except Superseded:
        raise
    except Exception as error:
        return expected(error)
    return None


async def _deliver(execution: Execution) -> None:
    outcome, peers = execution.job.outcome, execution.peers
    clips: Sequence[Clip] = outcome.after.clips
    if not clips and not execution.job.work.HasField("video"):
        # The first footage arrived but was never scored. It is still the best that there is.
        clips = [done.footage for done in outcome.rounds if done.HasField("footage")][:1]
    if not clips:
        return
    execution.announce("Rendering")
    rendered = await result_video(peers, execution.job.work, clips, execution.report)
    await execution.keep(rendered.digest)
    outcome.video.CopyFrom(rendered)

"""How a job ends, whatever stopped its loop: settle the last order, render the best video, and store the result."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence

import grpc
import structlog

from neuse.errors import BadInput, NeuseError, NotFound, OutcomeUnknown
from neuse.v1 import editor_pb2
from neuse.v1 import orchestrator_pb2 as messages
from neuse.v1.media_pb2 import Clip, Progress
from neuse_common.serving.interceptors import as_expected
from neuse_common.timeline import INSTANT_SECONDS
from neuse_orchestrator import metrics
from neuse_orchestrator.jobs.execution import Cancelled, Execution, Superseded
from neuse_orchestrator.jobs.purchases import ledger, purchasing
from neuse_orchestrator.remote.service_ports import probe

log = structlog.get_logger()


async def end(execution: Execution, result: messages.Outcome | NeuseError | Cancelled) -> None:
    job = execution.job
    error = result if isinstance(result, NeuseError) else None
    if isinstance(result, messages.Outcome):
        job.outcome.CopyFrom(result)
    elif isinstance(result, Cancelled):
        execution.report(Progress(stage="Cancelling"))
        trouble = await _trying(execution, purchasing.call_off)
        job.outcome.stop_reason = f"The job was cancelled. {trouble or ''}".strip()
    ledger.account(job)
    with metrics.STAGE_SECONDS.labels("render").time():
        trouble = await _trying(execution, _deliver)
    error = error or trouble
    if error:
        job.state = messages.JOB_STATE_FAILED
        job.error.code, job.error.message = grpc.StatusCode[error.status].value[0], _with_advice(job, error)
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
    """Return what the job's record may say about an error, and log what it may not."""
    if not isinstance(error, NeuseError):
        log.error("job failed unexpectedly", exc_info=error)
    return as_expected(error)


def _with_advice(job: messages.Job, error: NeuseError) -> str:
    last = job.purchases[-1] if job.purchases else messages.Purchase()
    hopeless = last.result.HasField("failure") and not last.result.failure.worth_retrying
    if last.state in ledger.OPEN:
        return f"{error} The order still stands; `neuse jobs resume {job.id}` fetches its footage."
    if hopeless or isinstance(error, BadInput | NotFound | OutcomeUnknown):
        return str(error)
    return f"{error} `neuse jobs resume {job.id}` goes on from here."


async def _trying(execution: Execution, work: Callable[[Execution], Awaitable[None]]) -> NeuseError | None:
    try:
        await execution.patiently(lambda: work(execution))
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
    if len(clips) == 1 and clips[0].start_seconds == 0:
        info = await probe(peers, clips[0].digest)
        if clips[0].end_seconds >= info.duration_seconds - INSTANT_SECONDS:
            outcome.video.CopyFrom(editor_pb2.Rendered(digest=clips[0].digest, info=info))
            return
    execution.announce("Rendering")
    request = editor_pb2.RenderRequest(clips=clips, crossfade_seconds=execution.job.work.repair.crossfade_seconds)
    digests = [clip.digest for clip in clips]
    rendered = (await peers.generator.last(peers.editing.Render, request, execution.report, digests)).rendered
    await execution.keep(rendered.digest)
    outcome.video.CopyFrom(rendered)

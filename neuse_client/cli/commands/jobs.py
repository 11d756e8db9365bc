from __future__ import annotations

from contextlib import suppress
from datetime import UTC
from itertools import islice
from pathlib import Path
from typing import Any

import click

from neuse.budgets import Budget
from neuse.errors import BadInput, NotConfigured, Unavailable
from neuse.v1.orchestrator_pb2 import JOB_STATE_CANCELLED, PURCHASE_STATE_ACCEPTED, PURCHASE_STATE_SENDING, Job
from neuse_client.cli import options
from neuse_client.cli.following import follow, write_files
from neuse_client.client import Client
from neuse_client.exports import Exports
from neuse_client.files import check_outputs
from neuse_client.results import JobResult, cost_json
from neuse_client.saving import digest_of
from neuse_client.video_formats import format_of

_job_options = options.together(click.argument("job_id", metavar="ID"), options.common_options)
_output_options = options.together(
    click.option("-o", "--output", type=options.PATH, metavar="OUT.mp4", help="Where to write the best video."),
    options.export_options,
)


@click.group()
def jobs() -> None:
    """A job outlives the command that started it. The start of an ID is enough.

    \b
      neuse jobs watch 3f9a -o fixed.mp4
    """


@jobs.command("list")
@click.option("-n", "--limit", type=click.IntRange(0), default=50, metavar="N", help="0 lists all [default: 50].")
@options.common_options
def list_jobs(limit: int, server: str | None, as_json: bool) -> None:
    """List the jobs, newest first."""
    with Client(server) as client:
        found = [JobResult(job) for job in islice(client.jobs.list(), limit + 1 if limit else None)]
    shown = found[: limit or None]
    if as_json:
        options.print_json({"jobs": [_summary(result) for result in shown], "more": len(found) > len(shown)})
        return
    from neuse_client.cli import display

    for result in shown:
        job = result.job
        state = ("satisfied" if result.satisfied else "unsatisfied") if result.state == "done" else result.state
        created = job.create_time.ToDatetime(UTC).astimezone().strftime("%Y-%m-%d %H:%M")
        what = ": ".join(filter(None, [job.work.video.name, job.work.goal.prompt or job.work.goal.spec]))
        what = what or "; ".join(job.work.goal.events) or job.error.message
        line = f"{job.id}  {created}  {state:<11}  ${job.outcome.spent.dollars:<6.2f} {what}"
        width = max(display.console.width, 80)
        display.say(line if len(line) <= width else line[: width - 1] + "…")
    if not shown or len(found) > len(shown):
        click.echo("There are older jobs; --limit 0 lists all." if shown else "There are no jobs.", err=True)


@jobs.command()
@_output_options
@click.option("--segments", type=options.PATH, metavar="DIR", help="Download all generated footage, used or not.")
@_job_options
def show(job_id: str, segments: Path | None, server: str | None, as_json: bool, **outputs: Any) -> None:
    """Show a job as it is now."""
    with Client(server) as client:
        result = JobResult(client.jobs.get(job_id))
        output, exports = _checked(result.job, **outputs)
        if output and not result.outcome.video.digest:
            reason = "has not ended; `neuse jobs watch` waits for it" if result.job.progress.stage else "has no video"
            raise BadInput(f"Job {result.job.id} {reason}.")
        saved = client.jobs.download_segments(result.job, segments) if segments else []
        output, exported = write_files(client, result, output, exports)
        written = [*saved, *([output] if output else []), *exported]
    _show(result, as_json, written, {"output": output and str(output), "segments": list(map(str, saved))})


@jobs.command()
@_output_options
@_job_options
def watch(job_id: str, server: str | None, as_json: bool, **outputs: Any) -> int:
    """Wait for a job to end, and download its best video. Ctrl-C leaves it running."""
    with Client(server) as client:
        job = client.jobs.get(job_id)
        output, exports = _checked(job, **outputs)
        return follow(client, job.id, output, as_json, exports)


@jobs.command()
@_job_options
def cancel(job_id: str, server: str | None, as_json: bool) -> None:
    """Stop a job and, where it can, the provider's task. Paid footage and the best video are kept."""
    with Client(server) as client:
        job = client.jobs.cancel(job_id)
        if _order_left_open(job):  # the daemon that was running may lack the key that this terminal has
            with suppress(NotConfigured):
                client.info()  # replaces an idle daemon that has other settings
                job = client.jobs.cancel(job.id)
    if _order_left_open(job):
        raise Unavailable(
            f"{job.outcome.stop_reason} Its order is still open at the provider; "
            f"run `neuse jobs cancel {job.id}` again where that is mended."
        )
    _show(JobResult(job), as_json, [], {})


@jobs.command()
@click.option(
    "--buy-again", is_flag=True, help="Repeat an order that is lost or of unknown outcome; you may pay twice."
)
@options.budget_option
@click.option("-y", "--yes", is_flag=True, help="Accept a doubtful reading of the prompt.")
@click.option("--detach", is_flag=True, help="Return at once.")
@_output_options
@_job_options
def resume(
    job_id: str,
    buy_again: bool,
    budget: Budget,
    yes: bool,
    detach: bool,
    server: str | None,
    as_json: bool,
    **outputs: Any,
) -> int:
    """Continue a failed, cancelled or paused job. Finished work is not repeated."""
    if detach and any(outputs.values()):
        raise BadInput("With --detach nothing is written; give the outputs to `neuse jobs watch` later.")
    with Client(server) as client:
        job = client.jobs.get(job_id)
        output, exports = _checked(job, **outputs)
        job = client.jobs.resume(job.id, buy_again=buy_again, confirmed=yes, **budget)
        if not detach:
            return follow(client, job.id, output, as_json, exports, started_here=True)
    _show(JobResult(job), as_json, [], {})
    return 0


def _order_left_open(job: Job) -> bool:
    is_open = (purchase.state in (PURCHASE_STATE_SENDING, PURCHASE_STATE_ACCEPTED) for purchase in job.purchases)
    return job.state == JOB_STATE_CANCELLED and any(is_open)


def _checked(job: Job, output: Path | None, **paths: Path | None) -> tuple[Path | None, Exports]:
    if output:
        format_of(output)
    exports = Exports(**paths)
    exports.check_available()
    outputs = [output, *exports.paths]
    check_outputs(outputs, [path for path in outputs if path and _is_input(path, job)])
    return output, exports


def _is_input(path: Path, job: Job) -> bool:
    """Whether a file is one of the job's inputs. A job stores their names and digests, and not their paths."""
    digests = {video.digest for video in (job.work.video, *job.work.repair.takes) if video.name == path.name}
    return bool(digests) and path.is_file() and digest_of(path) in digests


def _summary(result: JobResult) -> dict[str, Any]:
    job = result.job
    return {
        "job": job.id,
        "state": result.state,
        "satisfied": result.satisfied,
        "created": job.create_time.ToJsonString(),
        "updated": job.update_time.ToJsonString(),
        "progress": job.progress.stage or None,
        "video": job.work.video.name or None,
        "prompt": job.work.goal.prompt,
        "spec": job.outcome.translation.spec or job.work.goal.spec,
        "generations": len(job.outcome.rounds),
        "spent": cost_json(job.outcome.spent),
        "error": job.error.message or None,
    }


def _show(result: JobResult, as_json: bool, written: list[Path], fields: dict[str, Any]) -> None:
    if as_json:
        options.print_json(_summary(result) | result.to_json() | fields)
        return
    from neuse_client.cli import display

    display.show_job(result)
    if result.job.progress.stage:
        display.say(result.job.progress.stage, label="Now")
    if result.error:
        display.say(str(result.error), "red", label="Error")
    for path in written:
        display.say(str(path), label="Wrote")

"""Follows a job to its end for `fix`, `generate` and `jobs`: progress, the result, and the exit status."""

from __future__ import annotations

from pathlib import Path

import click

from neuse_client.cli.options import print_json
from neuse_client.cli.progress import live_progress
from neuse_client.client import Client
from neuse_client.exports import Exports
from neuse_client.results import JobResult

INTERRUPTED = 130


def follow(
    client: Client,
    job_id: str,
    output: Path | None,
    as_json: bool,
    exports: Exports | None = None,
    cancel_on_interrupt: bool = False,
) -> int:
    """Return the exit status."""
    interrupted = False
    try:
        result = _wait(client, job_id, output)
    except KeyboardInterrupt:
        if not cancel_on_interrupt:
            click.echo(f"The job goes on; follow it with: neuse jobs watch {job_id}", err=True)
            return INTERRUPTED
        click.echo(f"Cancelling job {job_id}; its best video so far is kept.", err=True)
        interrupted = True
        client.jobs.cancel(job_id)
        result = _wait(client, job_id, output)

    exported = exports.write(client, result) if exports else []
    video = output if result.outcome.video.digest else None
    if as_json:
        print_json(result.to_json() | {"output": video and str(video)})
    else:
        from neuse_client.cli import display

        display.show_job(result)
        for path in [video, *exported] if video else exported:
            display.say(str(path), label="Wrote")
    if error := result.error:
        click.echo(f"Error: {error}", err=True)
        return error.exit_code
    return INTERRUPTED if interrupted else 0 if result.satisfied else 1


def _wait(client: Client, job_id: str, output: Path | None) -> JobResult:
    with live_progress() as show:
        return client.wait(job_id, output, lambda job: show(job.progress))

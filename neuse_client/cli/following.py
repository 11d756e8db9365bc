"""Follows a job to its end for `fix`, `generate` and `jobs`: progress, the result, and the exit status."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path

import click

from neuse.errors import NeuseError, Reason
from neuse_client.cli import approval
from neuse_client.cli.options import print_json
from neuse_client.cli.progress import live_progress
from neuse_client.client import Client
from neuse_client.exports import Exports
from neuse_client.jobs import naming_job
from neuse_client.results import JobResult
from neuse_client.saving import place_for

INTERRUPTED = 130


def follow(
    client: Client, job_id: str, output: Path | None, as_json: bool, exports: Exports, started_here: bool = False
) -> int:
    """Return the exit status. A command that started the job cancels it on Ctrl-C, and may ask the user about it."""
    interrupted = False
    with _errors_naming(job_id):
        try:
            result = _wait(client, job_id)
            if started_here and result.job.error.reason == Reason.UNCONFIRMED and approval.can_ask():
                _confirm_reading(result)
                result = _wait(client, client.jobs.resume(job_id, confirmed=True).id)
        except KeyboardInterrupt:
            if not started_here:
                click.echo(f"The job goes on; follow it with: neuse jobs watch {job_id}", err=True)
                return INTERRUPTED
            click.echo(f"Cancelling job {job_id}; its best video so far is kept.", err=True)
            interrupted = True
            client.jobs.cancel(job_id)
            result = _wait(client, job_id)
        video, exported = write_files(client, result, output, exports)

    if as_json:
        print_json(result.to_json() | {"output": video and str(video)})
    else:
        from neuse_client.cli import display

        display.show_job(result)
        for path in [video, *exported] if video else exported:
            display.say(str(path), label="Wrote")
    if error := result.error:
        click.echo(f"Error: {naming_job(str(error), job_id)}", err=True)
        return error.exit_code
    if interrupted:
        return INTERRUPTED
    if output:
        client.jobs.acknowledge(job_id)
    return 0 if result.satisfied else 1


def write_files(
    client: Client, result: JobResult, output: Path | None, exports: Exports
) -> tuple[Path | None, list[Path]]:
    """Write the video and the exports, and return their paths. `saving.place_for` decides what may be replaced."""
    video = output and client.save(result.job, output)
    if not exports.paths:
        return video, []
    wanted = {"report": exports.report, "compare": exports.compare, "otio": exports.otio}
    exports = replace(exports, **{name: path and place_for(result.job, path) for name, path in wanted.items()})
    for omission in exports.omissions(result):
        click.echo(omission, err=True)
    return video, exports.write(client, result)


def _wait(client: Client, job_id: str) -> JobResult:
    with live_progress() as show:
        return client.wait(job_id, on_update=lambda job: show(job.progress))


def _confirm_reading(result: JobResult) -> None:
    from neuse_client.cli import display

    with redirect_stdout(sys.stderr):
        display.show_translation(result.outcome.translation, with_events=True)
    approval.agree("Buy on this reading of the prompt?", result.job.error.message, yes=False)


@contextmanager
def _errors_naming(job_id: str) -> Iterator[None]:
    try:
        yield
    except NeuseError as error:
        error.args = (naming_job(str(error), job_id),)
        raise

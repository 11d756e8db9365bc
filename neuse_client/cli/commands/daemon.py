from __future__ import annotations

import click

from neuse.v1.daemon_pb2 import StatusResponse
from neuse_client.cli.options import json_option, print_json
from neuse_client.local_daemon import LocalDaemon


@click.group()
def daemon() -> None:
    """The local daemon keeps the model warm between commands. It starts when needed and exits when idle."""


@daemon.command()
@json_option
def start(as_json: bool) -> None:
    """Start the daemon now."""
    local = LocalDaemon()
    _show(local, local.start(), as_json)


@daemon.command()
@json_option
def status(as_json: bool) -> None:
    """Say whether the daemon is running."""
    local = LocalDaemon()
    _show(local, local.status(), as_json)


@daemon.command()
@json_option
def stop(as_json: bool) -> None:
    """Stop the daemon. Unfinished jobs are paused until you resume them."""
    local = LocalDaemon()
    was_running = local.status() is not None
    paused = local.stop()
    if as_json:
        print_json({"running": False, "pid": None, "paused_jobs": paused})
        return
    click.echo("The daemon has stopped." if was_running else "The daemon is not running.")
    for job_id in paused:
        click.echo(
            f"Paused job {job_id}: `neuse jobs resume {job_id}` goes on, and `neuse jobs cancel {job_id}` ends it."
        )
    if paused:
        click.echo("An order that a provider has taken runs on, and providers keep footage for only a day or two.")


@daemon.command(hidden=True)
def run() -> None:
    """Be the daemon, in the foreground."""
    LocalDaemon().run()


def _show(local: LocalDaemon, found: StatusResponse | None, as_json: bool) -> None:
    if as_json and found:
        details = {"version": found.version, "busy": found.busy, "services": list(found.services)}
        print_json({"running": True, "pid": found.pid, "address": local.endpoint.address, **details})
    elif as_json:
        print_json({"running": False, "pid": None})
    elif found:
        state = "busy" if found.busy else "idle"
        click.echo(f"The daemon is running and {state} (process {found.pid}, log in {local.log_path}).")
    else:
        click.echo("The daemon is not running.")

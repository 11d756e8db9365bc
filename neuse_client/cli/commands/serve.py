from __future__ import annotations

import os
import signal
from collections.abc import Sequence

import click

from neuse import plugins
from neuse.errors import NotConfigured
from neuse_client.cli.options import json_option, print_json


@click.command()
@click.argument("service", required=False, type=click.Choice(["scorer", "checker", "generator", "orchestrator"]))
@click.option("--listen", metavar="ADDRESS", envvar="NEUSE_LISTEN", help="HOST:PORT or unix:PATH [env: NEUSE_LISTEN].")
@json_option
def serve(service: str | None, listen: str | None, as_json: bool) -> None:
    """Run one service, or all four in one process. Logs go to stderr as JSON.

    \b
      neuse serve scorer
      NEUSE_TOKEN=... neuse serve --listen 0.0.0.0:7450

    The default is loopback, on port 7450 (orchestrator, or all four), 7451 (scorer), 7452 (checker) or 7453 (generator
    and editor). An address that other machines can reach needs NEUSE_TOKEN or mutual TLS, and so does a
    server that offers a paid generator.
    """
    # A container's first process ignores a signal that has no handler, and the imports take a while.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    try:
        run = plugins.load("runtime", "serve")
    except NotConfigured:
        # Loading the service fails too, but its error names the extra that installs everything that it needs.
        plugins.load(*(("services", service) if service else ("runtime", "daemon")))
        raise

    def announce(services: Sequence[str], address: str) -> None:
        if as_json:
            print_json({"services": list(services), "address": address, "pid": os.getpid()})

    run(service, listen, announce)

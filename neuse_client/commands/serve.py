from __future__ import annotations

import click

from neuse import plugins
from neuse_client.commands.options import json_option


@click.command()
@click.argument("service", required=False, type=click.Choice(["scorer", "checker", "generator", "orchestrator"]))
@click.option("--listen", metavar="ADDRESS", envvar="NEUSE_LISTEN", help="HOST:PORT or unix:PATH [default: loopback].")
@json_option
def serve(service: str | None, listen: str | None, as_json: bool) -> None:
    """Run one service, or all four in one process.

    \b
      neuse serve scorer --listen 127.0.0.1:7451
    """
    plugins.load("runtime", "serve")(service, listen)

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

import click

from neuse_client.cli import options
from neuse_client.cli.commands.ui import port_option
from neuse_client.client import Client
from neuse_client.evaluation.folder import Evaluation, locked
from neuse_client.evaluation.records import Manifest


@click.command()
@click.argument("folder", type=options.PATH, metavar="DIR")
@click.option("--name", "reviewer", default="", metavar="NAME", help="Keeps several reviewers' answers apart.")
@port_option
@options.common_options
def review(folder: Path, reviewer: str, port: int, server: str | None, as_json: bool) -> int:
    """Judge an evaluation's repairs against their originals, blind, in a browser on this machine.

    \b
      neuse review results

    Answers are saved as they are given. Stop with Ctrl-C, and run it again to go on.
    """
    from neuse_client.ui.server import WebServer
    from neuse_client.ui.study import StudyRoutes

    Manifest.read(folder)
    with (
        locked(folder),
        Client(server) as client,
        StudyRoutes(client, Evaluation(folder), reviewer) as routes,
        WebServer("study_page.html", port) as site,
        suppress(KeyboardInterrupt),
    ):
        site.app.include_router(routes.router)
        if as_json:
            options.print_json({"url": site.url, "token": site.token, "pairs": len(routes.study.pairs)})
        else:
            click.echo(f"Open {site.url} and press Ctrl-C here when you have finished.")
        site.run()
    click.echo(f"The answers so far are charted in {folder / 'report.html'}.", err=True)
    return 0

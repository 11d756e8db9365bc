from __future__ import annotations

from contextlib import suppress
from pathlib import Path

import click

from neuse_client.cli import options
from neuse_client.client import Client
from neuse_client.evaluation.folder import Evaluation, locked
from neuse_client.evaluation.outputs import write_outputs
from neuse_client.evaluation.records import Manifest
from neuse_client.evaluation.review_server import ReviewServer


@click.command()
@click.argument("folder", type=options.PATH, metavar="DIR")
@click.option("--name", "reviewer", default="", metavar="NAME", help="Keeps several reviewers' answers apart.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="[default: a free one]")
@options.common_options
def review(folder: Path, reviewer: str, port: int, server: str | None, as_json: bool) -> int:
    """Judge an evaluation's repairs against their originals, blind, in a browser on this machine.

    \b
      neuse review results

    Answers are saved as they are given. Stop with Ctrl-C, and run it again to go on.
    """
    Manifest.read(folder)
    with locked(folder), Client(server) as client:
        evaluation = Evaluation(folder)
        with ReviewServer(client, evaluation, reviewer, port) as site, suppress(KeyboardInterrupt):
            if as_json:
                options.print_json({"url": site.url, "pairs": len(site.study.pairs)})
            else:
                click.echo(f"Open {site.url} and press Ctrl-C here when you have finished.")
            site.serve_forever()
        write_outputs(evaluation)
    click.echo(f"The answers so far are charted in {folder / 'report.html'}.", err=True)
    return 0

from __future__ import annotations

from pathlib import Path

import click

from neuse_client.cli import options
from neuse_client.cli.progress import live_progress
from neuse_client.connection import Connection
from neuse_client.results import scores_json
from neuse_client.services import ScorerClient


@click.command()
@click.argument("video", type=options.PATH)
@click.option(
    "-p", "--proposition", "propositions", multiple=True, required=True, metavar="TEXT", help="A statement; repeatable."
)
@click.option("--fps", type=options.POSITIVE, metavar="N", help="Exactly N samples a second [default: as needed].")
@options.no_cache_option
@options.common_options
def score(
    video: Path, propositions: tuple[str, ...], fps: float | None, no_cache: bool, server: str | None, as_json: bool
) -> None:
    """Score statements against a video's frames. With --json, the output is what `verify` reads.

    \b
      neuse score shot.mp4 -p "a bird is visible" -p "the door is open" --json > scores.json
    """
    with Connection(server) as connection, live_progress() as show:
        distinct = list(dict.fromkeys(propositions))
        scores = ScorerClient(connection).score(video, distinct, fps=fps, no_cache=no_cache, on_progress=show)
    if as_json:
        options.print_json(scores_json(scores))
    else:
        from neuse_client.cli import display

        display.show_timeline(scores)

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from neuse_client.cli import options
from neuse_client.cli.progress import live_progress
from neuse_client.client import Client


@click.command()
@click.argument("videos", nargs=-1, required=True, type=options.PATH, metavar="VIDEO...")
@click.option("-p", "--prompt", default="", metavar="TEXT", help="What the takes should show.")
@options.goal_options
@options.check_options
@options.common_options
def rank(videos: tuple[Path, ...], prompt: str, server: str | None, as_json: bool, **choices: Any) -> int:
    """Check takes of one prompt, given as files or folders, and list them best first.

    \b
      neuse rank takes/ --prompt "A bird lands on a branch, then flies away"
    """
    with Client(server) as client, live_progress() as show:
        goal, check = options.chosen_goal(choices), options.chosen_check(choices)
        ranking = client.rank(videos, prompt, **goal, options=check, on_progress=show)
    if as_json:
        options.print_json(ranking.to_json())
    else:
        from neuse_client.cli import display

        display.show_ranking(ranking)
    return 0 if ranking.best.satisfied else 1

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from neuse.v1.orchestrator_pb2 import Work
from neuse_client.cli import options
from neuse_client.cli.progress import live_progress
from neuse_client.client import Client
from neuse_client.exports import Exports
from neuse_client.files import check_outputs


@click.command()
@click.argument("video", type=options.PATH)
@click.argument("prompt", default="")
@options.goal_options
@options.mark_option
@options.check_options
@options.report_option
@options.common_options
def check(
    video: Path,
    prompt: str,
    report: Path | None,
    server: str | None,
    as_json: bool,
    **choices: Any,
) -> int:
    """Say whether a video shows its prompt, and what is wrong when. Generates nothing.

    \b
      neuse check shot.mp4 "A bird lands on a branch, then flies away"
      neuse check shot.mp4 --spec '"a bird is visible" THEN NOT "a bird is visible"'
    """
    check_outputs([report], [video])
    with Client(server) as client:
        work = client.work(video, prompt, **options.chosen_goal(choices), check=options.chosen_check(choices))
        return 0 if show_preview(client, work, Exports(report=report), as_json) else 1


def show_preview(client: Client, work: Work, exports: Exports, as_json: bool) -> bool:
    """Return whether the video is satisfied."""
    with live_progress() as show:
        result = client.preview(work, show)
    exported = exports.write(client, result)
    if as_json:
        options.print_json(result.to_json())
    else:
        from neuse_client.cli import display

        display.show_check(result)
        for path in exported:
            display.say(str(path), label="Wrote")
    return result.satisfied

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
from neuse_client.handoff import Handoff


@click.command()
@click.argument("video", type=options.PATH)
@click.argument("prompt", default="")
@options.goal_options
@options.mark_option
@options.check_options
@options.report_option
@click.option(
    "--handoff",
    type=options.PATH,
    metavar="DIR",
    help="Write the frame and the prompt for a repair with any generator.",
)
@options.common_options
def check(
    video: Path,
    prompt: str,
    report: Path | None,
    handoff: Path | None,
    server: str | None,
    as_json: bool,
    **choices: Any,
) -> int:
    """Say whether a video shows its prompt, and what is wrong when. Generates nothing.

    \b
      neuse check shot.mp4 "A bird lands on a branch, then flies away"
      neuse check shot.mp4 --spec '"a bird is visible" THEN NOT "a bird is visible"'
    """
    exports = Exports(report=report, handoff=handoff, video=video)
    check_outputs(exports.paths, [video])
    exports.check_available()
    with Client(server) as client:
        work = client.work(video, prompt, **options.chosen_goal(choices), check=options.chosen_check(choices))
        return 0 if show_preview(client, work, exports, as_json) else 1


def show_preview(client: Client, work: Work, exports: Exports, as_json: bool) -> bool:
    """Return whether the video is satisfied."""
    with live_progress(Path(work.video.name) if work.video.name else None) as show:
        result = client.preview(work, show, plan_by_hand=exports.handoff is not None)
    exported = exports.write(client, result)
    folder, video = exports.handoff, exports.video or Path(work.video.name)
    handoff = folder and Handoff.of(client, result)
    if as_json:
        asked = {"handoff": handoff and handoff.to_json(folder, video)} if folder else {}
        options.print_json(result.to_json() | asked)
    else:
        from neuse_client.cli import display

        display.show_check(result)
        for path in exported:
            display.say(str(path), label="Wrote")
        if folder and handoff:
            *steps, last = handoff.steps(folder, video)
            for number, step in enumerate([*steps, last.partition("\n")[0]], 1):
                display.say(step, label=f"Next {number}")
            display.say(handoff.command(folder, video), "cyan")
    for omission in exports.omissions(result):
        click.echo(omission, err=True)
    return result.satisfied

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from neuse.errors import BadInput
from neuse_client.cli import options
from neuse_client.cli.commands.check import show_preview
from neuse_client.cli.following import follow
from neuse_client.client import Client
from neuse_client.exports import Exports
from neuse_client.files import check_outputs

_job_options = options.together(
    click.option("-o", "--output", type=options.PATH, metavar="OUT.mp4", help="Where to write the best video."),
    options.goal_options,
    click.option("--take", "takes", type=options.PATH, multiple=True, metavar="FILE", help="Another take; repeatable."),
    options.generator_options,
    options.shot_options,
    options.budget_option,
    click.option("--policy", metavar="NAME", help="planned (the default), paper, best-of-n or step-by-step."),
    click.option("--dry-run", is_flag=True, help="Show the plan and its price, and buy nothing."),
    click.option("--detach", is_flag=True, help="Print the job's id and return at once."),
    click.option("--request-id", default="", metavar="ID", help="Repeating an id returns its job; no new one starts."),
    options.check_options,
    options.export_options,
    options.common_options,
)


@click.command()
@click.argument("video", type=options.PATH)
@click.argument("prompt", default="")
@click.option(
    "--cut",
    "cut_seconds",
    type=options.NOT_NEGATIVE,
    metavar="SECONDS",
    help="Keep the video up to here, and none of the rest.",
)
@options.mark_option
@_job_options
def fix(video: Path, **choices: Any) -> int:
    """Repair a video from the moment it goes wrong, with other takes or a generator.

    \b
      neuse fix shot.mp4 "A bird lands, then flies away" --take other.mp4 -o fixed.mp4
      neuse fix shot.mp4 "A bird lands, then flies away" -g runway --budget 2usd -o fixed.mp4
    """
    return _run(video, **choices)


@click.command()
@click.argument("prompt", default="")
@_job_options
def generate(**choices: Any) -> int:
    """Generate a video, then repair it until it shows the prompt.

    \b
      neuse generate "A bird lands, then flies away" -g runway --budget 2usd -o bird.mp4
    """
    return _run(None, **choices)


def _run(
    video: Path | None,
    prompt: str,
    output: Path | None,
    report: Path | None,
    compare: Path | None,
    otio: Path | None,
    dry_run: bool,
    detach: bool,
    request_id: str,
    server: str | None,
    as_json: bool,
    **choices: Any,
) -> int:
    repair, exports = options.chosen_repair(choices), Exports(report, compare, otio)
    if output is None and not dry_run and not detach:
        raise BadInput("Say where to write the video, with -o OUT.mp4.")
    if detach and exports.paths:
        raise BadInput("A detached job writes no files; give --report, --compare or --otio to `neuse jobs watch`.")
    check_outputs([output, *exports.paths], [video, *repair.paths])
    exports.check_available()
    with Client(server) as client:
        check = options.chosen_check(choices)
        work = client.work(video, prompt, **options.chosen_goal(choices), check=check, repair=repair, output=output)
        if dry_run:
            satisfied = show_preview(client, work, Exports(report=report if video else None), as_json)
            return 0 if satisfied or video is None else 1
        job = client.jobs.submit(work, request_id)
        if not detach:
            return follow(client, job.id, output, as_json, exports, cancel_on_interrupt=True)
    if as_json:
        options.print_json({"job": job.id})
    else:
        click.echo(job.id)
    click.echo(f"Fetch the video with: neuse jobs watch {job.id} -o {output or 'OUT.mp4'}", err=True)
    return 0

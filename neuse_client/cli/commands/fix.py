from __future__ import annotations

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from neuse.budgets import budget_of, set_budget, with_standing_budget
from neuse.errors import BadInput, NotConfigured, Reason
from neuse.v1.media_pb2 import Cost
from neuse.v1.orchestrator_pb2 import Work
from neuse_client.cli import approval, options
from neuse_client.cli.commands.check import show_preview
from neuse_client.cli.following import follow
from neuse_client.cli.progress import live_progress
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
    approval.yes_option,
    click.option("--policy", metavar="NAME", help="planned (the default), paper, best-of-n or step-by-step."),
    click.option("--dry-run", is_flag=True, help="Show the plan and its price and the most; buy nothing."),
    click.option("--detach", is_flag=True, help="Print the job's id and return at once."),
    click.option("--request-id", default="", metavar="ID", help="Repeating an id returns its job; no new one starts."),
    click.option("--new", is_flag=True, help="Start a new job even if this command has left one to go on with."),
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
    new: bool,
    yes: bool,
    server: str | None,
    as_json: bool,
    **choices: Any,
) -> int:
    repair, exports = options.chosen_repair(choices), Exports(report, compare, otio)
    if output is None and not dry_run and not detach:
        raise BadInput("Say where to write the video, with -o OUT.mp4.")
    if detach and exports.paths:
        raise BadInput("A detached job writes no files; give --report, --compare or --otio to `neuse jobs watch`.")
    if dry_run and (compare or otio):
        raise BadInput("A dry run makes no edit, so it cannot write --compare or --otio; leave out --dry-run.")
    if dry_run and report and video is None:
        raise BadInput("A dry run of `generate` has no video to report on; leave out --report or --dry-run.")
    check_outputs([output, *exports.paths], [video, *repair.paths])
    exports.check_available()
    with Client(server) as client:
        check = options.chosen_check(choices)
        work = client.work(video, prompt, **options.chosen_goal(choices), check=check, repair=repair, output=output)
        work = with_standing_budget(work)
        work.goal.confirmed = yes
        if dry_run:
            satisfied = show_preview(client, work, exports, as_json)
            return 0 if satisfied or video is None else 1
        try:
            job = client.jobs.start(work, output, request_id, new=new)
        except NotConfigured as refusal:
            if refusal.reason != Reason.NEEDS_BUDGET or budget_of(work.repair):
                raise
            _agree_on_cap(client, work, yes)
            job = client.jobs.start(work, output, request_id, new=new)
        if not detach:
            click.echo(f"Job {job.id}", err=True)
            return follow(client, job.id, output, as_json, exports, started_here=True)
    if as_json:
        options.print_json({"job": job.id})
    else:
        click.echo(job.id)
    click.echo(f"Fetch the video with: neuse jobs watch {job.id} -o {output or 'OUT.mp4'}", err=True)
    return 0


def _agree_on_cap(client: Client, work: Work, yes: bool) -> None:
    """Show the plan and the most that the job can cost. If the user agrees, make that the work's budget."""
    from neuse_client.cli import display

    with live_progress() as show:
        preview = client.preview(work, show)
    most = preview.most or Cost()  # with no plan, the job needs no money and gets none
    if preview.plan:
        with redirect_stdout(sys.stderr):
            display.show_check(preview)
        amount = display.describe_cost(most)
        doubt = ", on a reading of the prompt that may be wrong" if preview.translation.doubtful else ""
        refusal = (
            f"Nothing was bought. This can spend up to {amount}{doubt}; "
            "accept that with --yes, or set a cap with --budget or NEUSE_BUDGET."
        )
        approval.agree(f"Spend up to {amount}{doubt}?", refusal, yes, Reason.NEEDS_BUDGET)
        work.goal.confirmed = True
    set_budget(work.repair, {"budget_dollars": most.dollars, "budget_seconds": most.seconds})

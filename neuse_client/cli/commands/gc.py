from __future__ import annotations

import re
import time

import click

from neuse.v1.orchestrator_pb2 import CollectGarbageResponse
from neuse_client.cli import approval, options
from neuse_client.client import Client
from neuse_client.report.wording import counted
from neuse_client.results import cost_json

_MAX_NAMED = 10  # jobs
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "": 86400}


def _age(ctx: click.Context, param: click.Parameter, value: str | None) -> float | None:
    if value is None:
        return None
    if not (match := re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([smhd]?)", value.strip().lower())):
        raise click.BadParameter("give an age such as 7d, 12h, 30m or 0.")
    return float(match[1]) * _UNIT_SECONDS[match[2]]


@click.command()
@click.option("--older-than", callback=_age, metavar="AGE", help="7d, 12h, 30m or 0 [default: NEUSE_RETENTION_DAYS].")
@click.option("--dry-run", is_flag=True, help="Say what would go, and remove nothing.")
@click.option("--paid", is_flag=True, help="Also remove old paid footage, and its jobs. It asks first.")
@click.option("-y", "--yes", is_flag=True, help="With --paid, do not ask.")
@options.common_options
def gc(older_than: float | None, dry_run: bool, paid: bool, yes: bool, server: str | None, as_json: bool) -> None:
    """Remove old ended jobs, and the media that no kept job needs. Paid footage stays without --paid.

    \b
      neuse gc --older-than 7d
    """
    with Client(server) as client:
        if paid and not dry_run:
            listed_at = time.monotonic()
            if lost := _paid_footage(client.jobs.collect_garbage(older_than, dry_run=True)):
                refusal = f"This would delete {lost}. Nothing was removed; pass --yes to agree."
                approval.agree(f"Delete {lost} for good?", refusal, yes)
            if older_than is not None and not yes:  # a job that ended while the question was open was not named in it
                older_than += time.monotonic() - listed_at
        done = client.jobs.collect_garbage(older_than, dry_run=dry_run, include_paid=paid)
    if as_json:
        counts = {
            "removed_jobs": done.removed_jobs,
            "removed_blobs": done.removed_blobs,
            "freed_bytes": done.freed_bytes,
        }
        footage = {"paid_jobs": list(done.paid_jobs), "paid_clips": done.paid_clips, "paid": cost_json(done.paid)}
        options.print_json(counts | footage | {"include_paid": paid, "dry_run": dry_run})
        return
    removed = f"{counted(done.removed_jobs, 'job')} and {counted(done.removed_blobs, 'file')}"
    click.echo(f"{'Would remove' if dry_run else 'Removed'} {removed} ({done.freed_bytes / 1e6:,.1f} MB).")
    if old := _paid_footage(done):
        click.echo(f"That includes {old}." if paid else f"Kept {old}; --paid removes that too.")


def _paid_footage(found: CollectGarbageResponse) -> str:
    """Describe the old paid footage, or return "" if there is none."""
    ids = ", ".join([*found.paid_jobs[:_MAX_NAMED], *(["..."] if len(found.paid_jobs) > _MAX_NAMED else [])])
    of_jobs = f"the footage of {counted(len(found.paid_jobs), 'paid job')} (${found.paid.dollars:.2f}: {ids})"
    clips = f"{counted(found.paid_clips, 'paid clip')} of no job"
    return " and ".join(text for text, count in ((of_jobs, found.paid_jobs), (clips, found.paid_clips)) if count)

from __future__ import annotations

import re

import click

from neuse_client.cli import options
from neuse_client.client import Client
from neuse_client.report.wording import counted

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
@options.common_options
def gc(older_than: float | None, dry_run: bool, server: str | None, as_json: bool) -> None:
    """Remove old ended jobs, with their footage, and the media that no kept job needs.

    \b
      neuse gc --older-than 7d
    """
    with Client(server) as client:
        done = client.jobs.collect_garbage(older_than, dry_run=dry_run)
    if as_json:
        counts = {"removed_jobs": done.removed_jobs, "removed_blobs": done.removed_blobs}
        options.print_json(counts | {"freed_bytes": done.freed_bytes, "dry_run": dry_run})
    else:
        removed = f"{counted(done.removed_jobs, 'job')} and {counted(done.removed_blobs, 'file')}"
        click.echo(f"{'Would remove' if dry_run else 'Removed'} {removed} ({done.freed_bytes / 1e6:,.1f} MB).")

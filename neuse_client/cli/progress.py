"""Live progress on stderr: a bar on a terminal, and otherwise one line for each stage."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from neuse.v1.media_pb2 import Progress
from neuse_client.connection import OnProgress


@contextmanager
def live_progress() -> Iterator[OnProgress]:
    if not sys.stderr.isatty():
        yield _StageLines()
        return
    from rich import progress as bars  # a pipe need not wait for this import
    from rich.console import Console

    columns = bars.SpinnerColumn(), bars.TextColumn("{task.description}", markup=False), bars.BarColumn()
    timing = bars.TaskProgressColumn(), bars.TimeElapsedColumn()
    with bars.Progress(*columns, *timing, console=Console(stderr=True), transient=True, redirect_stdout=False) as live:
        task = live.add_task("Starting", total=None)

        def show(progress: Progress) -> None:
            nonlocal task
            if progress.stage and progress.stage != live.tasks[0].description:
                live.remove_task(task)
                task = live.add_task(progress.stage, total=None)
            live.update(task, completed=progress.done, total=progress.total or None)

        yield show


class _StageLines:
    def __init__(self) -> None:
        self._stage = ""

    def __call__(self, progress: Progress) -> None:
        if progress.stage and progress.stage != self._stage:
            self._stage = progress.stage
            print(progress.stage, file=sys.stderr)

"""Live progress on stderr: a bar on a terminal, and otherwise a line for each stage and every few seconds."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from neuse.v1.media_pb2 import Progress
from neuse_client.connection import OnProgress

SECONDS_BETWEEN_LINES = 5


@contextmanager
def live_progress(file: Path | None = None) -> Iterator[OnProgress]:
    """Yield a callback that shows progress. The name of `file`, if given, goes before each stage."""
    prefix = f"{file.name}: " if file else ""
    if not sys.stderr.isatty():
        yield ProgressLines(prefix)
        return
    from rich import progress as bars  # a pipe need not wait for this import
    from rich.console import Console

    columns = bars.SpinnerColumn(), bars.TextColumn("{task.description}", markup=False), bars.BarColumn()
    timing = bars.TaskProgressColumn(), bars.TimeRemainingColumn(compact=True)
    with bars.Progress(*columns, *timing, console=Console(stderr=True), transient=True, redirect_stdout=False) as live:
        task = live.add_task(printable(f"{prefix}Starting"), total=None)

        def show(progress: Progress) -> None:
            nonlocal task
            if progress.stage and (stage := printable(prefix + progress.stage)) != live.tasks[0].description:
                live.remove_task(task)
                task = live.add_task(stage, total=None)
            live.update(task, completed=progress.done, total=progress.total or None)

        yield show


class ProgressLines:
    def __init__(self, prefix: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._prefix, self._clock = prefix, clock
        self._stage = ""
        self._done_at_start = self._started = self._printed = 0.0

    def __call__(self, progress: Progress) -> None:
        now = self._clock()
        if progress.stage and progress.stage != self._stage:
            self._stage, self._done_at_start, self._started = progress.stage, progress.done, now
            self._print(now, "")
        elif now - self._printed >= SECONDS_BETWEEN_LINES and self._done_at_start < progress.done < progress.total:
            left = (now - self._started) * (progress.total - progress.done) / (progress.done - self._done_at_start)
            time_left = f"{max(left, 1):.0f} s" if left < 120 else f"{left / 60:.0f} min"
            self._print(now, f", {progress.done / progress.total:.0%}, about {time_left} left")

    def _print(self, now: float, ending: str) -> None:
        self._printed = now
        print(printable(self._prefix + self._stage + ending), file=sys.stderr)


def printable(text: str) -> str:
    """Replace control characters with spaces, so that a prompt or a file name cannot send terminal escape codes."""
    return "".join(character if character.isprintable() else " " for character in text)

"""What a person sees of a calibration: progress on stderr, then the figures."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich import progress as bars
from rich.console import Console

from neuse.v1.media_pb2 import Progress
from neuse_common.progress import Report

_FIGURES = {
    "accuracy": ("Accuracy", ".1%"),
    "false_yes": ("False taken for true", ".1%"),
    "false_no": ("True taken for false", ".1%"),
    "calibration_error": ("Calibration error", ".3f"),
    "log_loss": ("Log loss", ".3f"),
}
_COLUMNS = {"before": "Uncalibrated", "current": "Current profile", "after": "New, held out"}


@contextmanager
def long_progress() -> Iterator[Report]:
    """A run can take hours, so a terminal shows the time left, and a log gets a line for each tenth."""
    console, printed = Console(stderr=True), set()
    with bars.Progress(console=console, transient=True, redirect_stdout=False, disable=not sys.stderr.isatty()) as live:
        task = live.add_task("Starting", total=None)

        def report(progress: Progress) -> None:
            if progress.stage != live.tasks[0].description:
                live.reset(task, description=progress.stage)
            if progress.total:
                live.update(task, completed=progress.done, total=progress.total)
            tenths = int(10 * progress.done // (progress.total or 1))
            line = progress.stage + (f": {tenths}0%" if tenths else "")
            if live.disable and line not in printed:
                printed.add(line)
                print(line, file=sys.stderr)

        yield report


def _over_time(figures: dict[str, float] | None) -> list[str]:
    if not figures:
        return []
    return [
        f"Whether a clip shows a step, held out: AUROC {figures['auroc']:.3f} on {figures['steps']:,} steps",
        *(
            f"  {title}: {figures[f'{kind}_pass']:.0%} pass, {figures[f'{kind}_fail']:.0%} fail"
            for kind, title in (("shown", "Shown"), ("unshown", "Never shown"))
        ),
        "",
    ]


def summary(result: dict[str, Any]) -> str:
    columns = [way for way in _COLUMNS if way in result]
    lines = [
        f"{result['model']} on {result['fitted_on']}",
        f"AUROC: {result['auroc']:.3f}",
        f"Confidence = sigmoid({result['slope']:.3f} x log-odds {result['intercept']:+.3f})",
        f"Threshold on the model's own confidence: {result['threshold']:.3f} "
        f"(most accurate on this data: {result['most_accurate_threshold']:.3f})",
        "",
        f"{'':20}" + "".join(f"{_COLUMNS[way]:>17}" for way in columns),
        *(
            f"{title:20}" + "".join(f"{result[way][key]:>17{form}}" for way in columns)
            for key, (title, form) in _FIGURES.items()
        ),
        "",
        *_over_time(result["over_time"]),
        f"Plots:   {result['plots']}",
        f"Profile: {result['profile']}",
    ]
    if result["replaced"]:
        lines.append(f"The file that it replaced is kept as {result['replaced']}.")
    use = "The scorer uses it from now on." if result["in_use"] else "To use it, name it in NEUSE_SCORER_PROFILE."
    return "\n".join([*lines, use])

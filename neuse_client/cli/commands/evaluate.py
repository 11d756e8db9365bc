from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from neuse.errors import BadInput
from neuse.v1.media_pb2 import Progress
from neuse_client.cli import options
from neuse_client.cli.progress import live_progress
from neuse_client.client import Client
from neuse_client.evaluation.analysis import Analysis
from neuse_client.evaluation.benchmarks import LAYOUTS, export_layout, import_scores
from neuse_client.evaluation.folder import OWN_NAMES, Evaluation, begin, locked
from neuse_client.evaluation.outputs import summary_json, write_outputs
from neuse_client.evaluation.preparation import Prepared, Settings, prepare
from neuse_client.evaluation.records import Manifest
from neuse_client.evaluation.runner import Runner
from neuse_client.evaluation.suite import read_suite
from neuse_client.report.wording import counted, dollars, seconds

MAX_FAILURES_SHOWN = 10


@click.command("eval")
@click.argument("suite", type=options.PATH, required=False)
@click.option("-o", "--output", "folder", type=options.PATH, required=True, metavar="DIR", help="Where results go.")
@options.generator_options
@click.option("--policy", "policies", multiple=True, metavar="NAME", help="A policy to compare; repeatable.")
@click.option("--compare-keyframes", is_flag=True, help="Run each policy with and without --edit-keyframes.")
@options.budget_option
@click.option(
    "-j", "--jobs", "parallel", type=click.IntRange(1, 64), default=4, metavar="N", help="Rows at a time [default: 4]."
)
@options.translator_option
@options.check_options
@click.option(
    "--export", "layouts", type=click.Choice(LAYOUTS), multiple=True, help="Lay the videos out for a benchmark."
)
@click.option(
    "--import", "imports", type=options.PATH, multiple=True, metavar="FILE", help="A benchmark's result file."
)
@options.common_options
def evaluate(
    suite: Path | None,
    folder: Path,
    policies: tuple[str, ...],
    compare_keyframes: bool,
    parallel: int,
    translator: str,
    layouts: tuple[str, ...],
    imports: tuple[Path, ...],
    server: str | None,
    as_json: bool,
    **choices: Any,
) -> int:
    """Check a suite's videos, or with -g generate and repair them, and write the paper's tables.

    \b
      neuse eval clips.csv -o results
      neuse eval prompts.txt -g runway --policy planned --policy step-by-step --budget 50usd -o results
      neuse eval -o results --export vbench

    SUITE is JSON Lines, CSV or one prompt a line. Run the same command again to resume. Without SUITE, nothing runs:
    the results in DIR are written anew.
    """
    with Client(server) as client:
        prepared = None
        if suite:
            settings = Settings(
                check=options.chosen_check(choices),
                repair=options.chosen_repair(choices),
                translator=translator,
                policies=policies,
                compare_keyframes=compare_keyframes,
            )
            prepared = _prepare(client, suite, folder, settings)
        elif any(choices.values()) or policies:
            raise BadInput("Name the SUITE to run; without one, only --export and --import apply.")
        else:
            Manifest.read(folder)
        with locked(folder):
            evaluation = begin(folder, prepared.manifest) if prepared else Evaluation(folder)
            if prepared:
                _run(client, prepared, evaluation, parallel)
            for path in imports:
                import_scores(evaluation, path)
            analysis = write_outputs(evaluation)
            exported = [export_layout(client, evaluation, layout) for layout in layouts]
    if as_json:
        options.print_json(summary_json(analysis) | {"report": str(folder / "report.html")})
    else:
        _show(analysis, [folder / "report.html", folder / "results.csv", *exported])
    if analysis.failed_count:
        return 3
    return 0 if all(shot.satisfied for name in analysis.finals for shot in analysis.shots[name]) else 1


for _option in evaluate.params:
    if isinstance(_option, click.Option) and _option.name == "generator":  # unlike in `fix`, it has no default
        _option.help = "Generate and repair with this; without it, videos are only checked."


def _prepare(client: Client, path: Path, folder: Path, settings: Settings) -> Prepared:
    suite = read_suite(path)
    if any(path.resolve() == (folder / name).resolve() for name in OWN_NAMES):
        raise BadInput(f"The results would overwrite the suite {path}; choose another folder.")
    for note in suite.notes:
        click.echo(note, err=True)
    with _counting("Validating the suite", len(suite.rows)) as advance:
        return prepare(client, suite, settings, advance)


def _run(client: Client, prepared: Prepared, evaluation: Evaluation, parallel: int) -> None:
    try:
        with _counting(f"Evaluating {counted(len(prepared.rows), 'row')}", len(prepared.rows)) as advance:
            Runner(client, prepared, evaluation).run(parallel, advance)
    except KeyboardInterrupt:
        jobs = " Jobs under way will finish; `neuse jobs list` shows them." if evaluation.manifest.arms else ""
        click.echo(f"Interrupted.{jobs} Run the same command again to resume.", err=True)
        raise


@contextmanager
def _counting(stage: str, total: int) -> Iterator[Callable[[], None]]:
    done = itertools.count(1)
    with live_progress() as show:
        show(Progress(stage=stage, total=total))
        yield lambda: show(Progress(stage=stage, done=next(done), total=total))


def _show(analysis: Analysis, paths: list[Path]) -> None:
    from neuse_client.cli.display import say

    failures, overall = analysis.failures, analysis.overall()
    for row, name, error in failures[:MAX_FAILURES_SHOWN]:
        say(f"Row {row.number}{f' ({name})' if analysis.arms else ''}: {error}", "red", label="Failed")
    say(f"{len(analysis.rows):,}, of which {analysis.failed_count:,} failed", label="Rows")
    for name, score in overall.means.items():
        if score.mean is not None:
            interval = f" (95% interval {score.low:.3f} to {score.high:.3f})" if score.count > 1 else ""
            passed = sum(shot.satisfied for shot in analysis.shots[name])
            say(f"{score.mean:.3f}{interval}, {passed:,} passed{f': {name}' if analysis.arms else ''}", label="Match")
    if analysis.arms:
        say(f"{dollars(analysis.spent['dollars'])}, {seconds(analysis.spent['seconds'])}", label="Spent")
    say(", ".join(map(str, paths)), label="Wrote")

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import click

from neuse.budgets import standing_budget
from neuse.errors import BadInput, NeuseError, Reason
from neuse.v1.media_pb2 import Progress
from neuse_client.cli import options, suite_display
from neuse_client.cli.approval import agree, yes_option
from neuse_client.cli.display import say, show_usage
from neuse_client.cli.progress import live_progress
from neuse_client.client import Client
from neuse_client.evaluation.benchmarks import LAYOUTS, export_layout, import_scores
from neuse_client.evaluation.buyer import Buyer
from neuse_client.evaluation.folder import OWN_NAMES, Evaluation, begin, holds_evaluation, locked
from neuse_client.evaluation.outputs import summary_json, write_outputs
from neuse_client.evaluation.preflight import Estimate, Preflight
from neuse_client.evaluation.preparation import PreparedSuite, SuiteOptions, by_unit, prepare
from neuse_client.evaluation.records import Manifest
from neuse_client.evaluation.runner import SuiteRunner
from neuse_client.evaluation.spending import Amounts
from neuse_client.evaluation.suite import read_suite
from neuse_client.report.wording import counted


@click.command("eval")
@click.argument("suite", type=options.PATH, required=False)
@click.option("-o", "--output", "folder", type=options.PATH, required=True, metavar="DIR", help="Where results go.")
@options.generator_options
@click.option("--policy", "policies", multiple=True, metavar="NAME", help="A policy to compare; repeatable.")
@click.option("--compare-keyframes", is_flag=True, help="Run each policy with and without --edit-keyframes.")
@options.budget_option
@yes_option
@click.option("--dry-run", is_flag=True, help="Make every check, show the most that it can cost, and buy nothing.")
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
    yes: bool,
    dry_run: bool,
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

    SUITE is CSV, .xlsx, JSON or one prompt a line. Run the same command again to resume. Without SUITE, nothing runs:
    the results in DIR are written anew.
    """
    stop_reason = ""
    with Client(server) as client, ExitStack() as lock:
        if suite:
            settings = SuiteOptions(
                check=options.chosen_check(choices),
                repair=options.chosen_repair(choices),
                translator=translator,
                policies=policies,
                compare_keyframes=compare_keyframes,
            )
            prepared = _prepare(client, suite, folder, settings)
            if dry_run:
                return _dry_run(prepared, folder, parallel, as_json)
            evaluation, stop_reason = _run(prepared, folder, lock, parallel, yes)
        elif any(choices.values()) or policies or dry_run:
            raise BadInput("Name the SUITE to run; without one, only --export and --import apply.")
        else:
            Manifest.read(folder)  # locking would make the folder
            lock.enter_context(locked(folder))
            evaluation = Evaluation(folder)
        for path in imports:
            import_scores(evaluation, path)
        analysis = write_outputs(evaluation)
        exported = [export_layout(client, evaluation, layout) for layout in layouts]
    if as_json:
        report = str(folder / "report.html")
        options.print_json(summary_json(analysis) | {"stop_reason": stop_reason or None, "report": report})
    else:
        suite_display.show_results(analysis, [folder / "report.html", folder / "results.csv", *exported])
    if stop_reason:
        click.echo(f"Error: {stop_reason}\nOnce that is mended, run the same command again.", err=True)
    if analysis.failed_count:
        return 3
    return 0 if all(result.satisfied for name in analysis.finals for result in analysis.results[name]) else 1


for _option in evaluate.params:
    if isinstance(_option, click.Option) and _option.name == "generator":  # unlike in `fix`, it has no default
        _option.help = "Generate and repair with this; without it, videos are only checked."


def _prepare(client: Client, path: Path, folder: Path, settings: SuiteOptions) -> PreparedSuite:
    suite = read_suite(path)
    if any(path.resolve() == (folder / name).resolve() for name in OWN_NAMES):
        raise BadInput(f"The results would overwrite the suite {path}; choose another folder.")
    for note in suite.notes:
        click.echo(note, err=True)
    with _counting("Validating the suite", len(suite.rows)) as advance:
        return prepare(client, suite, settings, advance)


def _dry_run(prepared: PreparedSuite, folder: Path, parallel: int, as_json: bool) -> int:
    evaluation = begin(folder, prepared.manifest, dry_run=True)
    estimate, budget = _preflight(prepared, evaluation, parallel), _known_budget(evaluation)
    needs_budget = estimate.needs_budget(budget)
    if as_json:
        count = len(prepared.suite.rows)
        options.print_json({"count": count} | estimate.to_json() | {"budget": budget, "needs_budget": needs_budget})
        return 0
    say(f"{len(prepared.suite.rows):,}", label="Rows")
    for label, line in suite_display.estimate_lines(estimate):
        say(line, label=label)
    if budget or needs_budget:
        say(suite_display.describe_budget(budget), label="Budget")
    show_usage(estimate.usage)
    say("Nothing was bought or written.")
    return 0


def _run(prepared: PreparedSuite, folder: Path, lock: ExitStack, parallel: int, yes: bool) -> tuple[Evaluation, str]:
    """Return the evaluation, and why it stopped early, if it did. A new folder is made only after the user agrees."""

    def open_folder() -> tuple[Evaluation, Buyer]:
        lock.enter_context(locked(folder))
        evaluation = begin(folder, prepared.manifest)
        buyer = Buyer(prepared.client, evaluation)
        if buyer.earlier_jobs:
            with _counting("Waiting for the jobs of an earlier run", 0):
                buyer.settle_earlier_jobs()
        return evaluation, buyer

    opened = open_folder() if holds_evaluation(folder) else None
    evaluation = opened[0] if opened else begin(folder, prepared.manifest, dry_run=True)
    estimate = _preflight(prepared, evaluation, parallel)
    allowance = _agreed_allowance(estimate, _known_budget(evaluation), yes)
    evaluation, buyer = opened or open_folder()
    buyer.budget = _known_budget(evaluation) | {unit: buyer.held(unit) + more for unit, more in allowance.items()}
    count = len(prepared.suite.rows)
    try:
        with _counting(f"Evaluating {counted(count, 'row')}", count) as advance:
            return evaluation, SuiteRunner(prepared, evaluation, buyer, estimate).run(parallel, advance)
    except (KeyboardInterrupt, NeuseError) as error:
        analysis = write_outputs(evaluation)
        if evaluation.manifest.arms:
            click.echo(f"Spent so far: {suite_display.describe_spending(analysis)}.", err=True)
            if isinstance(error, KeyboardInterrupt):
                click.echo("Jobs under way will finish; `neuse jobs list` shows them.", err=True)
        click.echo("Run the same command again to resume.", err=True)
        raise


def _preflight(prepared: PreparedSuite, evaluation: Evaluation, parallel: int) -> Estimate:
    preflight = Preflight(prepared, evaluation)
    stage = "Checking every row before buying" if len(preflight.rows) > 1 else "Checking the first row"
    with _counting(stage, len(preflight.rows)) as advance:
        return preflight.run(parallel, advance)


def _known_budget(evaluation: Evaluation) -> dict[str, float]:
    return evaluation.manifest.budget or (by_unit(standing_budget()) if evaluation.manifest.arms else {})


def _agreed_allowance(estimate: Estimate, budget: Amounts, yes: bool) -> Amounts:
    """Ask about doubtful readings and a missing budget, and raise if the user declines.

    Return the amount that was agreed for this run, which is empty if a budget already covers it.
    """
    for label, line in suite_display.estimate_lines(estimate):
        say(line, label=label, err=True)
    if doubtful := len(estimate.doubtful):
        agree(
            "Buy on these doubtful readings?",
            f"Nothing was bought: the reading of {counted(doubtful, 'prompt')} is doubtful. "
            "Reword each, give it a `spec`, or accept them with --yes.",
            yes,
            Reason.UNCONFIRMED,
        )
    unit = estimate.unit_to_cap(budget)
    if estimate.needs_budget(budget):
        most, example = suite_display.describe_amounts(estimate.most), "20usd" if unit == "dollars" else "100s"
        agree(
            f"Spend up to {most}?",
            f"Nothing was bought: this suite can spend up to {most}, and has no cap in {unit}. "
            f"Give one such as --budget {example}, set NEUSE_BUDGET, or accept that amount with --yes.",
            yes,
            Reason.NEEDS_BUDGET,
        )
    elif budget and estimate.first_price:
        say(suite_display.describe_budget(budget), label="Budget", err=True)
    return {unit: estimate.most[unit]} if unit else {}


@contextmanager
def _counting(stage: str, total: int) -> Iterator[Callable[[], None]]:
    done = itertools.count(1)
    with live_progress() as show:
        show(Progress(stage=stage, total=total))
        yield lambda: show(Progress(stage=stage, done=next(done), total=total))

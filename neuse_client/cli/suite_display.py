"""What `neuse eval` shows in the terminal, before it buys and when it has finished."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from neuse.v1.media_pb2 import Cost
from neuse_client.cli.display import describe_cost, say, show_notes, show_usage
from neuse_client.evaluation.analysis import Analysis
from neuse_client.evaluation.preflight import Estimate
from neuse_client.evaluation.records import ORIGINAL
from neuse_client.evaluation.spending import Amounts
from neuse_client.report.wording import counted, dollars

MAX_ROWS_SHOWN = 10
_ANSWERS = {"pass": "pass", "fail": "fail", "unsure": "cannot tell", "not_judged": "not judged"}
_ROW_LABELS = {"fail": ("Fails", "red"), "unsure": ("Unsure", "yellow")}


def describe_amounts(amounts: Amounts) -> str:
    return describe_cost(Cost(**amounts))


def describe_budget(budget: Amounts) -> str:
    caps = [dollars(amount) if unit == "dollars" else f"{amount:g} s" for unit, amount in budget.items()]
    return f"{' and '.join(caps)} for the whole suite" if caps else "none, so a real run asks first"


def estimate_lines(estimate: Estimate) -> Iterator[tuple[str, str]]:
    """Yield a label and a sentence for each thing that the user should know before anything is bought."""
    unreadable = [f"{each.row.place}: {each.unreadable}" for each in estimate.rows if each.unreadable]
    yield from (("Skipped", line) for line in _first_few(unreadable))
    doubtful = [f"{row.place}: {reading.spec} ({' '.join(reading.warnings)})" for row, reading in estimate.doubtful]
    yield from (("Doubtful", line) for line in _first_few(doubtful))
    if estimate.first_price:
        generated = f"Generate {counted(estimate.generations, 'video')}" if estimate.generations else ""
        repaired = f"run up to {counted(estimate.repairs, 'repair job')}" if estimate.repairs else ""
        yield "Plan", f"{', and '.join(filter(None, [generated, repaired])).capitalize()}."
        yield "Price", f"{describe_cost(estimate.first_price)}, for the first generation"
        yield "At most", describe_amounts(estimate.most)


def show_results(analysis: Analysis, paths: Sequence[Path]) -> None:
    show_notes(analysis.manifest.notes)
    of_best = f" after {analysis.best}" if len(analysis.arms) > 1 else ""
    judged = [(row, result) for row, result in analysis.not_passed() if result.answer]
    for row, result in judged[:MAX_ROWS_SHOWN]:
        label, colour = _ROW_LABELS[result.answer]
        name = row.video or textwrap.shorten(row.prompt, 40, placeholder=" ...")
        say(f"Row {row.number}, {name}: {result.summary}", colour, label=label)
    if len(judged) > MAX_ROWS_SHOWN:
        say(f"and {len(judged) - MAX_ROWS_SHOWN:,} more; the report names them all", label=" ")
    errors = [f"{_row_numbers(numbers)}: {error}" for error, numbers in analysis.rows_by_error.items()]
    for line in _first_few(errors):
        say(line, "red", label="Error")

    for name, match in analysis.overall.means.items():
        counts = ", ".join(f"{count:,} {_ANSWERS[answer]}" for answer, count in analysis.answers(name).items() if count)
        if name in analysis.idle_arms:
            counts = "has repaired no row yet"
        elif name != ORIGINAL and (not_run := len(analysis.not_run[name])):
            counts += f" ({not_run:,} not repaired yet)"
        if match.mean is not None:
            interval = f" (95% interval {match.low:.3f} to {match.high:.3f})" if match.count > 1 else ""
            counts += f"; mean match {match.mean:.3f}{interval}"
        say(f"{name}: {counts}" if analysis.arms else counts, label="Videos")
    if analysis.left_out:
        say(f"The means leave out {counted(len(analysis.left_out), 'row')} that not every policy ran.", label=" ")
    passed, count = analysis.answers(analysis.best)["pass"], len(analysis.rows)
    say(
        f"{passed:,} of {counted(count, 'row')} passed{of_best}.",
        f"bold {'green' if passed == count else 'red'}",
        "Result",
    )
    if analysis.arms:
        say(describe_spending(analysis), label="Spent")
    show_usage(analysis.usage)
    say(", ".join(map(str, paths)), label="Wrote")


def describe_spending(analysis: Analysis) -> str:
    more = analysis.possibly_spent["dollars"]
    unseen = f"; jobs whose end was not seen may add up to {dollars(more)}" if round(more, 4) else ""
    return describe_amounts(analysis.spent) + unseen


def _row_numbers(numbers: Sequence[int]) -> str:
    more = f" and {len(numbers) - MAX_ROWS_SHOWN:,} more" if len(numbers) > MAX_ROWS_SHOWN else ""
    return f"Row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:MAX_ROWS_SHOWN]))}{more}"


def _first_few(lines: list[str]) -> list[str]:
    more = len(lines) - MAX_ROWS_SHOWN
    return [*lines[:MAX_ROWS_SHOWN], f"and {more:,} more"] if more > 0 else lines

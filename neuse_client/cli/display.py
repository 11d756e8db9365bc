"""What a person sees in the terminal. Users' text goes in as `Text`, never as markup."""

from __future__ import annotations

import shlex
import textwrap
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table
from rich.text import Text

from neuse.v1.checker_pb2 import ANSWER_FAIL, ANSWER_PASS, ANSWER_UNSURE, Verdict
from neuse.v1.editor_pb2 import Seam
from neuse.v1.media_pb2 import Cost, Scores, Track, Usage
from neuse.v1.orchestrator_pb2 import Plan, Round, Translation
from neuse_client.cli.progress import printable
from neuse_client.results import usage_json

if TYPE_CHECKING:
    from neuse_client.batch import Ranking
    from neuse_client.results import CheckResult, JobResult

LEVELS = "▁▂▃▄▅▆▇█"
MAX_TIMELINE_CELLS = 64
_STEP_ANSWERS = {ANSWER_PASS: ("pass", "green"), ANSWER_FAIL: ("fail", "red"), ANSWER_UNSURE: ("cannot tell", "yellow")}

console = Console(highlight=False, markup=False, emoji=False)
_stderr = Console(highlight=False, markup=False, emoji=False, stderr=True)


def say(text: str, style: str = "", label: str = "", err: bool = False) -> None:
    """Print one line. It is left to the terminal to wrap, so that a formula can be copied whole."""
    line = Text.assemble((f"{label:<9}" if label else "", "dim"), (printable(text), style))
    (_stderr if err else console).print(line, soft_wrap=True)


def show_translation(translation: Translation, with_events: bool = False) -> None:
    if with_events:
        for number, event in enumerate(translation.events, 1):
            say(event, label=f"Event {number}")
    say(translation.spec, "cyan", label="Formula")
    if translation.ignored:
        say(
            textwrap.shorten("; ".join(translation.ignored), 10_000 if with_events else 200, placeholder=" ..."),
            label="Ignored",
        )
    show_notes(translation.warnings)


def show_timeline(scores: Scores, cuts: tuple[float, ...] = ()) -> None:
    """Draw each proposition's confidence over time, with a mark under each cut."""
    labels = [printable(track.proposition) for track in scores.tracks]
    label_width = min(max(map(len, labels), default=0), console.width * 2 // 5)
    cells = max(min(console.width - label_width - 2, MAX_TIMELINE_CELLS), 16)
    table = Table.grid(padding=(0, 2))
    table.add_column(width=label_width, overflow="fold")
    table.add_column(no_wrap=True)
    for label, track in zip(labels, scores.tracks, strict=True):
        table.add_row(Text(label), _bars(scores, track, cells))
    end = f"{scores.duration_seconds:.1f} s"
    table.add_row("", Text("0 s".ljust(cells - len(end)) + end, "dim"))
    if cuts:
        marked = {min(int(cut / scores.duration_seconds * cells), cells - 1) for cut in cuts}
        table.add_row(Text("cut", "dim"), Text("".join("▲" if cell in marked else " " for cell in range(cells)), "red"))
    console.print()
    console.print(table)
    console.print()
    show_notes(scores.warnings)


def show_verdict(verdict: Verdict, flaws: Sequence[str] = ()) -> None:
    show_notes(verdict.warnings)
    if len(verdict.steps) > 1:
        for number, step in enumerate(verdict.steps, 1):
            word, colour = _STEP_ANSWERS[step.answer]
            say(f"{word:<12}{step.at_seconds:5.1f} s  {step.description}", colour, label=f"Step {number}")
    word, colour = _answer(verdict.satisfied and not flaws, verdict.unsure)
    say(f"{word} (probability {verdict.probability:.2f}).", f"bold {colour}")
    say(verdict.summary)
    for problem in verdict.problems[1:]:  # the summary tells the first
        say(problem.description, label="Also")
    for flaw in flaws:
        say(flaw, "red", label="Flaw")
    doubted = next((step for step in verdict.steps if step.answer == ANSWER_UNSURE and step.demands), None)
    if verdict.unsure and doubted:
        mark = f"--mark {shlex.quote(doubted.demands[0].proposition)} yes|no START END"
        say(f"Look at {doubted.at_seconds:.1f} s, and say what you see with {mark}", label="Next")


def show_ranking(ranking: Ranking) -> None:
    show_translation(ranking.translation)
    show_notes(ranking.scorer_warnings)
    console.print()
    for place, take in enumerate(ranking.takes, 1):
        word, colour = _answer(take.satisfied, take.unsure) if take.result else ("Not checked", "red")
        probability = f"{take.probability:.2f}" if take.result else ""
        say(f"{word:<15}{probability:<6}{take.file}", colour, label=str(place))
        if not take.satisfied:
            say(take.summary, label=" ")
    console.print()
    passed, unsure = sum(take.satisfied for take in ranking.takes), sum(take.unsure for take in ranking.takes)
    doubt = f"; cannot tell for {unsure}" if unsure else ""
    say(f"{passed} of {len(ranking.takes)} satisfied{doubt}.", "bold")
    show_usage(ranking.usage)


def show_usage(usages: Iterable[Usage]) -> None:
    for total in usage_json(usages):
        tokens = f"{total['input_tokens']:,} tokens in and {total['output_tokens']:,} out"
        say(f"{total['model']} for {total['purpose']}: {total['requests']:,} requests, {tokens}", label="Used")


def _answer(satisfied: bool, unsure: bool) -> tuple[str, str]:
    """Return the verdict's word and its colour."""
    return ("Satisfied", "green") if satisfied else ("Cannot tell", "yellow") if unsure else ("Not satisfied", "red")


def show_check(result: CheckResult) -> None:
    show_translation(result.translation)
    if result.draft.clips:
        verdict = result.draft.verdict
        cut = result.plan.repair.cut_seconds if result.plan else verdict.cut_seconds
        show_timeline(result.draft.scores, () if verdict.satisfied or verdict.unsure else (cut,))
        show_verdict(verdict)
    if result.plan:
        for plan in result.parts or [result.plan]:
            say(_describe_plan(plan, first=not result.draft.clips), label="Plan")
        if result.work.HasField("repair"):
            say(describe_cost(result.price), label="Price")
        if result.most and (result.most.seconds or result.most.dollars):
            say(describe_cost(result.most), label="At most")
    elif result.stop_reason:
        say(result.stop_reason, label="Plan")
    show_usage(result.usage)


def show_job(result: JobResult) -> None:
    outcome, names = result.outcome, result.source_names
    say(f"{result.job.id} ({result.state})", label="Job")
    if outcome.translation.spec:
        show_translation(outcome.translation)
    if outcome.rounds and result.job.work.HasField("video"):
        say(f"{outcome.before.verdict.summary} (probability {outcome.before.verdict.probability:.2f})", label="Before")
    for number, done in enumerate(outcome.rounds, 1):
        say(_describe_round(result, done, number), label=f"Round {number}")
    if outcome.after.clips:
        show_timeline(outcome.after.scores, tuple(seam.at_seconds for seam in outcome.video.seams))
        show_verdict(outcome.after.verdict, outcome.after.flaws)
        if not result.satisfied and outcome.stop_reason:
            say(outcome.stop_reason)
        parts = (
            f"{names[clip.digest]} {clip.start_seconds:.1f}-{clip.end_seconds:.1f} s" for clip in outcome.after.clips
        )
        say(", then ".join(parts), label="Edit")
    is_story = any(done.plan.part for done in outcome.rounds)
    for seam, clip in zip(outcome.video.seams, outcome.after.clips[1:], strict=False):
        if is_story and not clip.continues_previous:
            say(f"a cut between shots at {seam.at_seconds:.1f} s", label="Join")
        else:
            show_seams([seam])
    show_notes(outcome.video.notes)
    say(describe_cost(outcome.spent), label="Spent")
    show_usage(outcome.usage)


def show_seams(seams: Iterable[Seam]) -> None:
    for seam in seams:
        say(seam.flaw or f"no visible jump at {seam.at_seconds:.1f} s", "yellow" if seam.flaw else "", label="Join")


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(note, "yellow", label="Note")


def describe_cost(cost: Cost) -> str:
    if not cost.seconds and not cost.dollars:
        return "nothing"
    seconds = f"{round(cost.seconds, 2):,.10g} s of generated video"
    return f"${cost.dollars:,.2f} for {seconds}" if cost.dollars else seconds


def _describe_plan(plan: Plan, first: bool) -> str:
    repair = plan.repair
    if plan.part:
        part = f"Part {plan.part} of {plan.part_count}{' again' if plan.problem else ''}"
        return f'{part}: {"continue for" if plan.head else "generate"} {repair.segment_seconds:.3g} s: "{plan.prompt}"'
    kept = f"Keep 0-{repair.cut_seconds:.1f} s" if repair.cut_seconds else "Start" if first else "Start again"
    if repair.HasField("resume_seconds"):
        kept += f" and the ending from {repair.resume_seconds:.1f} s"
    if not plan.prompt:
        return f"{kept}, and look for the rest in the takes."
    return f'{kept}, and generate {repair.segment_seconds:.3g} s: "{plan.prompt}"'


def _describe_round(result: JobResult, done: Round, number: int) -> str:
    if done.failure:
        ending = f"failed: {done.failure}"
    elif done.HasField("draft"):
        ending = f"probability {done.draft.verdict.probability:.2f}, {'kept' if done.kept else 'not used'}"
        ending = ". ".join([ending, *(flaw.rstrip(".") for flaw in done.draft.flaws)])
    else:
        ending = "not checked"
    if not done.plan.prompt:
        return f"Tried {result.source_names.get(done.footage.digest, 'a take')}: {ending}"
    return f"{_describe_plan(done.plan, first=number == 1 and not result.job.work.HasField('video'))} - {ending}"


def _bars(scores: Scores, track: Track, cells: int) -> Text:
    bars = Text()
    for cell in range(cells):
        confidence = track.confidences[bisect_right(scores.times, (cell + 0.5) / cells * scores.duration_seconds) - 1]
        bars.append(LEVELS[min(int(confidence * len(LEVELS)), len(LEVELS) - 1)], "green" if confidence > 0.5 else "dim")
    return bars

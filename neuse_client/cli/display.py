"""What a person sees in the terminal. Users' text goes in as `Text`, never as markup."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table
from rich.text import Text

from neuse.v1.checker_pb2 import Verdict
from neuse.v1.editor_pb2 import Seam
from neuse.v1.media_pb2 import Cost, Scores, Track
from neuse.v1.orchestrator_pb2 import Plan, Round, Translation

if TYPE_CHECKING:
    from neuse_client.results import CheckResult, JobResult

LEVELS = "▁▂▃▄▅▆▇█"
MAX_TIMELINE_CELLS = 64

console = Console(highlight=False, markup=False, emoji=False)


def say(text: str, style: str = "", label: str = "") -> None:
    """Print one line. It is left to the terminal to wrap, so that a formula can be copied whole."""
    console.print(Text.assemble((f"{label:<9}" if label else "", "dim"), (_printable(text), style)), soft_wrap=True)


def show_translation(translation: Translation, with_events: bool = False) -> None:
    if with_events:
        for number, event in enumerate(translation.events, 1):
            say(event, label=f"Event {number}")
    say(translation.spec, "cyan", label="Formula")
    if translation.ignored:
        say(f"{'; '.join(translation.ignored)} (cannot be seen)", label="Ignored")
    for warning in translation.warnings:
        say(warning, "yellow", label="Note")


def show_timeline(scores: Scores, cuts: tuple[float, ...] = ()) -> None:
    """Draw each proposition's confidence over time, with a mark under each cut."""
    labels = [_printable(track.proposition) for track in scores.tracks]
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
    for warning in scores.warnings:
        say(warning, "yellow", label="Note")


def show_verdict(verdict: Verdict) -> None:
    word, colour = ("Satisfied", "green") if verdict.satisfied else ("Not satisfied", "red")
    if verdict.unsure:
        word, colour = f"{word}, but unsure", "yellow"
    say(f"{word} (probability {verdict.probability:.2f}, passes at {verdict.threshold:g}).", f"bold {colour}")
    say(verdict.summary)
    for problem in verdict.problems[1:]:  # the summary tells the first
        say(problem.description, label="Also")


def show_check(result: CheckResult) -> None:
    show_translation(result.translation)
    if result.draft.clips:
        verdict = result.draft.verdict
        cut = result.plan.repair.cut_seconds if result.plan else verdict.cut_seconds
        show_timeline(result.draft.scores, () if verdict.satisfied else (cut,))
        show_verdict(verdict)
    if result.plan:
        say(_describe_plan(result.plan, first=not result.draft.clips), label="Plan")
        say(describe_cost(result.plan.price), label="Price")
    elif result.stop_reason:
        say(result.stop_reason, label="Plan")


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
        show_verdict(outcome.after.verdict)
        if not result.satisfied and outcome.stop_reason:
            say(outcome.stop_reason)
        parts = (
            f"{names[clip.digest]} {clip.start_seconds:.1f}-{clip.end_seconds:.1f} s" for clip in outcome.after.clips
        )
        say(", then ".join(parts), label="Edit")
    show_seams(outcome.video.seams)
    say(describe_cost(outcome.spent), label="Spent")


def show_seams(seams: Iterable[Seam]) -> None:
    for seam in seams:
        jumps = f"colour jumps {seam.colour_jump:.1f} and motion {seam.motion_jump:.1f} times the usual change"
        say(f"at {seam.at_seconds:.1f} s, {jumps}", label="Seam")


def describe_cost(cost: Cost) -> str:
    if not cost.seconds and not cost.dollars:
        return "nothing"
    seconds = f"{cost.seconds:.3g} s of generated video"
    return f"${cost.dollars:.2f} for {seconds}" if cost.dollars else seconds


def _describe_plan(plan: Plan, first: bool) -> str:
    repair = plan.repair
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


def _printable(text: str) -> str:
    """Control characters in a prompt or a file name must not reach the terminal as commands."""
    return "".join(character if character.isprintable() else " " for character in text)

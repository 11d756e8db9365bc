"""Options that several commands share."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import click

from neuse.budgets import parse_budget
from neuse.defaults import DEFAULT_THRESHOLD
from neuse.errors import BadInput
from neuse_client.options import CheckOptions, Mark, RepairOptions

Command = TypeVar("Command", bound=Callable[..., Any])
PATH = click.Path(path_type=Path)


class Number(click.FloatRange):
    """A FloatRange that also refuses NaN, which compares false with any bound, and infinity."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


POSITIVE, NOT_NEGATIVE = Number(0, min_open=True), Number(0)


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _budget(ctx: click.Context, param: click.Parameter, value: str | None) -> dict[str, float]:
    if value is None:
        return {}
    try:
        return parse_budget(value)
    except BadInput as error:
        raise click.BadParameter(str(error)) from None


def _size(ctx: click.Context, param: click.Parameter, value: str | None) -> dict[str, int]:
    if value is None:
        return {}
    if not (match := re.fullmatch(r"(\d{1,5})[x:](\d{1,5})", value.lower())):
        raise click.BadParameter("give a size such as 1280x720.")
    return {"width": int(match[1]), "height": int(match[2])}


def _marks(ctx: click.Context, param: click.Parameter, values: Sequence[Sequence[str]]) -> tuple[Mark, ...]:
    def seconds(text: str) -> float:
        return float(NOT_NEGATIVE.convert(text.lower().removesuffix("s"), param, ctx))

    marks = []
    for statement, answer, start, end in values:
        if answer.lower() not in ("yes", "no"):
            raise click.BadParameter(f"say yes or no after the statement, not {answer!r}.")
        marks.append(
            Mark(statement, answer.lower() == "yes", seconds(start), None if end.lower() == "end" else seconds(end))
        )
    return tuple(marks)


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object on stdout.")
common_options = together(
    click.option("--server", metavar="ADDRESS", help="Use this server instead of the local daemon."), json_option
)
translator_option = click.option(
    "--translator", default="", metavar="NAME", help="Who reads the prompt; `neuse plugins` lists them."
)
event_option = click.option(
    "--event",
    "events",
    multiple=True,
    metavar="TEXT",
    help="An event in plain words, in place of those read from the prompt; repeat it in order.",
)
goal_options = together(
    click.option("--spec", default="", metavar="FORMULA", help="Check this formula instead of translating the prompt."),
    event_option,
    translator_option,
)
mark_option = click.option(
    "--mark",
    "marks",
    nargs=4,
    multiple=True,
    callback=_marks,
    metavar="STATEMENT yes|no START END",
    help="Overrule the scorer between two times; END may be `end`. Repeatable.",
)
verdict_options = together(
    click.option("--engine", metavar="NAME", help="storm (the default where installed) or fast."),
    click.option("--paper", is_flag=True, help="Use the paper's automaton, diagnosis, threshold and policy."),
    click.option(
        "--threshold",
        type=Number(0, 1, min_open=True),
        metavar="P",
        help=f"Pass at this probability [default: {DEFAULT_THRESHOLD}].",
    ),
)
no_cache_option = click.option("--no-cache", is_flag=True, help="Score every frame anew.")
check_options = together(
    click.option("--fps", "samples_per_second", type=POSITIVE, metavar="N", help="Samples a second to start from."),
    no_cache_option,
    verdict_options,
)
crossfade_option = click.option(
    "--crossfade", "crossfade_seconds", type=NOT_NEGATIVE, metavar="SECONDS", help="Blend the joins between takes."
)
budget_option = click.option(
    "--budget",
    callback=_budget,
    metavar="AMOUNT",
    help="A hard cap, in dollars (2.50usd) or generated seconds (20s) [default: NEUSE_BUDGET].",
)
generator_options = together(
    click.option("-g", "--generator", metavar="NAME", help="Where new footage comes from [default: takes]."),
    click.option("--model", metavar="NAME", help="One of the generator's models."),
    click.option(
        "--max-repairs",
        type=click.IntRange(0, 100),
        metavar="N",
        help="Stop after this many repairs [default: 3, or one for each take or shot].",
    ),
    click.option("--max-length", "max_length_seconds", type=POSITIVE, metavar="SECONDS", help="The longest result."),
    click.option(
        "--seconds", "segment_seconds", type=POSITIVE, metavar="SECONDS", help="The length of footage to buy."
    ),
    click.option("--size", callback=_size, metavar="WxH", help="The size of a video generated from nothing."),
    click.option("--seed", type=click.IntRange(0, 2**31 - 1000), metavar="N", help="Seed of the first generation."),
    click.option("--edit-keyframes", "keyframe_editor", metavar="NAME", help="Edit keyframes with this plugin."),
    crossfade_option,
    click.option("--allow-cuts", is_flag=True, help="Accept joins that show as cuts."),
    click.option("--repair-unsure", is_flag=True, help="Also buy repairs when neuse cannot tell."),
    click.option(
        "--reference",
        "references",
        type=PATH,
        multiple=True,
        metavar="FILE...",
        help="Images of the subjects or the style to keep to.",
    ),
    click.option("--negative", "negative_prompt", metavar="TEXT", help="What new footage should not show."),
    click.option("--sound/--no-sound", default=None, help="Whether to buy sound [default: as the video has]."),
)
shot_options = together(
    click.option("--image", type=PATH, metavar="FILE", help="The image that a new video starts on."),
    click.option("--last-image", type=PATH, metavar="FILE", help="The image that a new video ends on."),
    click.option(
        "--continue-with", "continuation_prompt", metavar="TEXT", help="The prompt of the first continuation."
    ),
)
report_option = click.option("--report", type=PATH, metavar="R.html", help="Write a self-contained page.")
export_options = together(
    report_option,
    click.option("--compare", type=PATH, metavar="C.mp4", help="Write before and after side by side."),
    click.option("--otio", type=PATH, metavar="T.otio", help="Write an OpenTimelineIO edit, with its sources."),
)


def chosen_goal(values: dict[str, Any]) -> dict[str, Any]:
    """Return the values of `goal_options`, as keywords for the client."""
    return {name: values[name] for name in ("spec", "events", "translator")}


def chosen_check(values: dict[str, Any]) -> CheckOptions:
    return CheckOptions(**_fields_of(CheckOptions, values))


def chosen_repair(values: dict[str, Any]) -> RepairOptions:
    return RepairOptions(**_fields_of(RepairOptions, values), **values.get("budget", {}), **values.get("size", {}))


def print_json(value: dict[str, Any]) -> None:
    click.echo(json.dumps(value))


def _fields_of(kind: type[CheckOptions | RepairOptions], values: dict[str, Any]) -> dict[str, Any]:
    return {field.name: values[field.name] for field in fields(kind) if field.name in values}

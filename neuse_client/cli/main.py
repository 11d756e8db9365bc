"""The `neuse` command. Each subcommand is imported only when it runs, so that help is instant."""

from __future__ import annotations

import io
import json
import os
import sys
from importlib import import_module

import click

from neuse import __version__
from neuse.errors import BadInput, NeuseError

# name: (module in neuse_client.cli.commands, one line of help)
COMMANDS = {
    "check": ("check", "Say whether a video shows its prompt, and what is wrong when."),
    "rank": ("rank", "List takes of one prompt, best first."),
    "fix": ("fix", "Repair a video from the moment it goes wrong."),
    "generate": ("fix", "Generate a video, then repair it."),
    "ui": ("ui", "Open a page to work in, and serve the HTTP API."),
    "spec": ("spec", "Turn a prompt into a formula."),
    "score": ("score", "Score statements against a video's frames."),
    "verify": ("verify", "Model-check saved scores against a formula."),
    "splice": ("splice", "Join parts of videos."),
    "eval": ("evaluate", "Check or repair a whole suite of prompts."),
    "review": ("review", "Run a blind A/B study on an evaluation."),
    "jobs": ("jobs", "List, show, watch, cancel or resume jobs."),
    "gc": ("gc", "Remove old jobs and the media that no job needs."),
    "calibrate": ("", "Fit the scorer's confidences to labelled data."),
    "try": ("try_backend", "Buy one short clip to test a generator."),
    "plugins": ("plugins", "List the installed plugins."),
    "serve": ("serve", "Run one service, or all of them."),
    "daemon": ("daemon", "Start, inspect or stop the local daemon."),
}
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff", ".avif", ".heic")


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        if module := COMMANDS[cmd_name][0]:
            values = vars(import_module(f"neuse_client.cli.commands.{module}")).values()
            return next(value for value in values if isinstance(value, click.Command) and value.name == cmd_name)
        from neuse import plugins

        command: click.Command = plugins.load("runtime", cmd_name)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Read `--reference a.png b.png`, as a shell expands `*.png`, as one --reference for each image."""
        spread: list[str] = []
        for argument in args:
            if spread[-2:-1] == ["--reference"] and argument.lower().endswith(_IMAGE_SUFFIXES):
                spread.append("--reference")
            spread.append(argument)
        return super().parse_args(ctx, spread)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="neuse")
@click.option("--server", metavar="ADDRESS", help="Use this server instead of the local daemon [env: NEUSE_SERVER].")
def neuse(server: str | None) -> None:
    """Check whether a video shows what its prompt asked for, and repair the part that does not.

    \b
      neuse check shot.mp4 "A bird lands on a branch, then flies away"
      neuse fix shot.mp4 "A bird lands on a branch, then flies away" --take other.mp4 -o fixed.mp4

    Exit status: 0 done and satisfied, 1 done but not satisfied, 2 bad input, 3 a service or provider failed.
    """
    if server:
        os.environ["NEUSE_SERVER"] = server


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # failures reach the user as one sentence of ours
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal that lacks a character must not fail the command
        sys.stdout.reconfigure(errors="replace")
    try:
        sys.exit(neuse.main(prog_name="neuse", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        _exit(BadInput(error.format_message()))
    except click.Abort:
        sys.exit(130)
    except UnicodeEncodeError:
        _fail(BadInput("The prompt, the formula or another argument is not valid UTF-8 text."))
    except NeuseError as error:
        _fail(error)


def _fail(error: NeuseError) -> None:
    click.echo(f"Error: {error}", err=True)
    _exit(error)


def _exit(error: NeuseError) -> None:
    if "--json" in sys.argv:
        click.echo(json.dumps({"error": str(error)} | ({"reason": error.reason} if error.reason else {})))
    sys.exit(error.exit_code)

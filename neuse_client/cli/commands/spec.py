from __future__ import annotations

import click

from neuse_client.cli import options
from neuse_client.cli.progress import live_progress
from neuse_client.client import Client
from neuse_client.results import translation_json


@click.command()
@click.argument("prompt", default="")
@options.event_option
@options.translator_option
@options.common_options
def spec(prompt: str, events: tuple[str, ...], translator: str, server: str | None, as_json: bool) -> None:
    """Turn a prompt into the formula that `check` would use.

    \b
      neuse spec "A man opens the door, and then a dog appears"
    """
    with Client(server) as client, live_progress() as show:
        translation = client.spec(prompt, events=events, translator=translator, on_progress=show)
    if as_json:
        options.print_json(translation_json(translation))
    else:
        from neuse_client.cli import display

        display.show_translation(translation, with_events=True)

from __future__ import annotations

from pathlib import Path

import click

from neuse_client.cli import options
from neuse_client.cli.progress import live_progress
from neuse_client.connection import Connection
from neuse_client.results import seam_json
from neuse_client.services import EditorClient


def _clips(
    ctx: click.Context, param: click.Parameter, values: tuple[tuple[Path, float, str], ...]
) -> list[tuple[Path, float, float | None]]:
    return [
        (path, start, None if end.lower() == "end" else options.NOT_NEGATIVE.convert(end, param, ctx))
        for path, start, end in values
    ]


@click.command()
@click.option(
    "--clip",
    "clips",
    type=(options.PATH, options.NOT_NEGATIVE, str),
    multiple=True,
    required=True,
    callback=_clips,
    metavar="FILE START END",
    help="Seconds; END may be `end`. Repeatable.",
)
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    required=True,
    metavar="OUT.mp4",
    help="Where to write the video: .mp4, .mov or .webm.",
)
@options.crossfade_option
@options.common_options
def splice(
    clips: list[tuple[Path, float, float | None]],
    output: Path,
    crossfade_seconds: float | None,
    server: str | None,
    as_json: bool,
) -> None:
    """Join parts of videos into one, in the first clip's shape and rate.

    A clip that starts on a frame of the one before is joined there, as its continuation.

    \b
      neuse splice --clip a.mp4 0 3.5 --clip b.mp4 4 end -o joined.mp4
    """
    with Connection(server) as connection, live_progress() as show:
        editor = EditorClient(connection)
        rendered = editor.splice(clips, output, crossfade_seconds=crossfade_seconds or 0, on_progress=show)
    info = rendered.info
    if as_json:
        seams = [seam_json(seam) for seam in rendered.seams]
        shape = {"duration": info.duration_seconds, "width": info.width, "height": info.height}
        options.print_json(shape | {"seams": seams, "notes": list(rendered.notes)})
    else:
        from neuse_client.cli import display

        display.show_seams(rendered.seams)
        display.show_notes(rendered.notes)
        display.say(f"{output} ({info.duration_seconds:.2f} s, {info.width}x{info.height})", label="Wrote")

from __future__ import annotations

import click

from neuse.plugins import KINDS, install_command, installed
from neuse_client.cli.options import json_option, print_json


@click.command()
@json_option
def plugins(as_json: bool) -> None:
    """List the plugins of this installation, each with the command that installs what it needs. Imports none."""
    found = {kind: installed(kind) for kind in KINDS}
    if as_json:
        print_json(
            {
                kind: [{"name": name, "install": install_command(point)} for name, point in points.items()]
                for kind, points in found.items()
            }
        )
        return
    for kind, points in found.items():
        click.secho(kind.replace("_", " ").capitalize(), bold=True)
        for name, point in points.items():
            click.echo(f"  {name:<18}{click.style(install_command(point), dim=True)}")

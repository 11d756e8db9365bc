from __future__ import annotations

from typing import TYPE_CHECKING

import click

from neuse.plugins import KINDS, install_command, installed, missing_packages
from neuse_client.cli.options import json_option, print_json

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


@click.command()
@json_option
def plugins(as_json: bool) -> None:
    """List the plugins of this installation, and for each that lacks a package the command that installs it."""
    found = {kind: {name: _advice(point) for name, point in installed(kind).items()} for kind in KINDS}
    if as_json:
        print_json(
            {kind: [{"name": name, "install": advice[name]} for name in advice] for kind, advice in found.items()}
        )
        return
    for kind, advice in found.items():
        click.secho(kind.replace("_", " ").capitalize(), bold=True)
        for name, command in advice.items():
            click.echo(f"  {name:<18}{f'needs: {command}' if command else click.style('installed', dim=True)}")


def _advice(point: EntryPoint) -> str | None:
    return install_command(point) if missing_packages(point) else None

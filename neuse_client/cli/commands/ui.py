from __future__ import annotations

import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import click

from neuse_client.cli import options
from neuse_client.client import Client
from neuse_client.local_daemon import LocalDaemon

port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="[default: a free one]"
)


@click.command()
@port_option
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option(
    "--max-upload-bytes", type=click.IntRange(1), default=8 << 30, envvar="NEUSE_MAX_UPLOAD_BYTES", hidden=True
)
@options.common_options
def ui(port: int, no_browser: bool, max_upload_bytes: int, server: str | None, as_json: bool) -> int:
    """Open a page for checking, ranking and repairing takes, and serve the HTTP API. Both are for this machine only.

    \b
      neuse ui
      neuse ui --port 7460 --json

    Stop it with Ctrl-C. Jobs go on without it.
    """
    from neuse_client.ui.app import make_server

    folder = LocalDaemon().home / "ui"
    wants_browser = sys.stdout.isatty() and not no_browser and not as_json
    with (
        Client(server) as client,
        make_server(client, folder, max_upload_bytes, port) as site,
        _opened_in_browser(site.url, folder) if wants_browser else nullcontext(),
        suppress(KeyboardInterrupt),
    ):
        client.generator.info()  # starts the daemon, or fails now if the server is out of reach
        if as_json:
            options.print_json({"url": site.url, "token": site.token, "api": site.origin})
        else:
            click.echo(f"Open {site.url}\nWhoever has this address can spend on your keys. Stop with Ctrl-C.")
        site.run()
    return 0


@contextmanager
def _opened_in_browser(url: str, folder: Path) -> Iterator[None]:
    """Open the page through a private redirect file. The URL holds the token, and any user can read a command line."""
    with tempfile.NamedTemporaryFile("w", dir=folder, prefix="open-", suffix=".html") as file:
        print(f'<!doctype html><meta http-equiv="refresh" content="0;url={url}">', file=file, flush=True)
        threading.Thread(target=webbrowser.open, args=[Path(file.name).as_uri()], daemon=True).start()
        yield

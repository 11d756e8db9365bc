"""The page to work in and the API, on one server."""

from __future__ import annotations

from pathlib import Path

from neuse_client.client import Client
from neuse_client.ui import api, workspace
from neuse_client.ui.server import WebServer
from neuse_client.ui.shots import Shots


def make_server(client: Client, folder: Path, max_upload_bytes: int, port: int = 0) -> WebServer:
    """`folder` holds the saved shots, and uploads while they arrive."""
    shots = Shots(folder)
    site = WebServer("workspace.html", port)
    site.app.include_router(api.router(client, folder, max_upload_bytes))
    site.app.include_router(workspace.router(client, shots))
    return site

"""Rendering the templates. Every value is escaped, and a page can load nothing from outside itself."""

from __future__ import annotations

import base64
import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from neuse import __version__
from neuse_client.files import atomic_write
from neuse_client.report import wording


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def write_html(path: Path, template: str, **values: Any) -> None:
    with atomic_write(path) as partial:
        partial.write_bytes(render(template, **values).encode())


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = files(__package__).joinpath("templates/player.js").read_text(encoding="utf-8")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment.globals.update(version=__version__, script=script, script_hash=script_hash)
    for name in ("percent", "seconds", "dollars", "cost", "counted"):
        environment.filters[name] = getattr(wording, name)
    return environment

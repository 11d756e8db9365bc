"""Rendering the templates. Every value is escaped, and a page can load nothing from outside itself."""

from __future__ import annotations

import base64
import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from neuse import __version__
from neuse_client.files import atomic_write
from neuse_client.report import wording


def write_html(path: Path, template: str, **values: Any) -> None:
    with atomic_write(path) as partial:
        partial.write_bytes(environment().get_template(template).render(values).encode())


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


@cache
def environment(*other_packages: str) -> Environment:
    """Return the templates of this package, and those of others that build on them."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (__package__, *other_packages)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(version=__version__, scripts=())
    templates.filters.update(script_source=_script_source, script_hash=_script_hash)
    for name in ("percent", "seconds", "dollars", "cost", "counted"):
        templates.filters[name] = getattr(wording, name)
    return templates


def _script_source(name: str) -> str:
    return files(__package__).joinpath("templates", name).read_text(encoding="utf-8")


def _script_hash(name: str) -> str:
    """Return what allows an inline script in a Content-Security-Policy."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(_script_source(name).encode()).digest()).decode()}'"

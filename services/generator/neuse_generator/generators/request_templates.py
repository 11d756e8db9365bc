"""JSON request bodies with placeholders, as the table of models gives them.

A string that is only "$name" stands for the value itself, and is left out if there is none. Any other string is text,
in which "${name}" is replaced.
"""

from __future__ import annotations

from collections.abc import Mapping
from string import Template

from pydantic import JsonValue

PLACEHOLDERS = frozenset(
    {"prompt", "negative_prompt", "seconds", "resolution", "shape", "width", "height", "seed", "sound"}
    | {"first_frame", "last_frame", "references"}
)


def placeholders(template: JsonValue) -> set[str]:
    if isinstance(template, str):
        return set(Template(template).get_identifiers())
    parts = template.values() if isinstance(template, dict) else template if isinstance(template, list) else ()
    return {name for part in parts for name in placeholders(part)}


def fill(template: JsonValue, values: Mapping[str, JsonValue]) -> JsonValue:
    if isinstance(template, dict):
        return {key: value for key, part in template.items() if (value := fill(part, values)) is not None}
    if isinstance(template, list):
        return [value for part in template if (value := fill(part, values)) is not None]
    if not isinstance(template, str):
        return template
    if template.startswith("$") and template[1:] in values:
        return values[template[1:]]
    return Template(template).safe_substitute({name: "" if value is None else value for name, value in values.items()})

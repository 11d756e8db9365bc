"""Entry points: listed by name, and imported only when chosen."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from neuse.errors import BadInput, NotConfigured

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

KINDS = {
    "scorers": "scorer",
    "engines": "checker engine",
    "generators": "generator",
    "keyframe_editors": "keyframe editor",
    "translators": "translator",
}


def installed(kind: str) -> dict[str, EntryPoint]:
    from importlib.metadata import entry_points  # most commands load no plugin, and this import is slow

    return {point.name: point for point in sorted(entry_points(group=f"neuse.{kind}"), key=lambda point: point.name)}


def environment_prefixes() -> tuple[str, ...]:
    """Return the starts of the names of the environment variables that plugins read, besides NEUSE_. Imports none.

    Each is the name of an entry point of the group `neuse.environment`, whose value is the module that reads it.
    """
    return tuple(installed("environment"))


def install_command(point: EntryPoint) -> str:
    extras = f"[{','.join(point.extras)}]" if point.extras else ""
    return f'pip install "{point.dist.name if point.dist else "neuse"}{extras}"'


def missing_packages(point: EntryPoint) -> list[str]:
    """Return the packages that a plugin's extras name, and that are absent or of the wrong version. Imports none."""
    from importlib.metadata import PackageNotFoundError, version

    from packaging.requirements import Requirement

    if point.dist is None:
        return []
    requirements = [Requirement(line) for line in point.dist.requires or ()]
    extras, missing = ["", *point.extras], set()
    for extra in extras:
        for needed in requirements:
            if needed.marker and not needed.marker.evaluate({"extra": extra}):
                continue
            if needed.name == point.dist.name:  # one extra includes another
                extras += needed.extras - set(extras)
                continue
            try:
                if not needed.specifier.contains(version(needed.name), prereleases=True):
                    missing.add(needed.name)
            except PackageNotFoundError:
                missing.add(needed.name)
    return sorted(missing)


def load(kind: str, name: str) -> Any:
    """Import what the entry point `name` of the group `neuse.<kind>` refers to."""
    points = installed(kind)
    noun = KINDS.get(kind, "service" if kind == "services" else "command")
    if name not in points:
        raise BadInput(f"There is no {noun} called {name!r}; choose from {', '.join(points)}.")
    try:
        return points[name].load()
    except ModuleNotFoundError as error:
        raise NotConfigured(
            f"The {name} {noun} needs {error.name}; install it with: {install_command(points[name])}"
        ) from error
    except (ImportError, AttributeError) as error:
        raise NotConfigured(f"The {name} {noun} is installed, but does not load: {str(error).rstrip('.')}.") from error

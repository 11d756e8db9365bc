"""Writing results without ever leaving half a file or harming an input."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from neuse.errors import BadInput, NeuseError

StrPath = str | os.PathLike[str]


def check_outputs(outputs: Iterable[StrPath | None], inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuse, before any work is done, outputs that could not be written or that are inputs or each other."""
    taken = [Path(path) for path in inputs if path is not None]
    for output in (Path(path) for path in outputs if path is not None):
        try:
            exists = output.exists()
        except OSError as error:  # such as a name that is too long
            raise BadInput(f"Cannot write {output}: {error.strerror}.") from None
        if exists and not output.is_file():
            raise BadInput(f"Cannot write {output}: it is not an ordinary file.")
        if not output.parent.is_dir():
            raise BadInput(f"Cannot write {output}: the folder {output.parent} does not exist.")
        if not os.access(output.parent, os.W_OK):
            raise BadInput(f"Cannot write {output}: the folder {output.parent} is read-only.")
        if any(_same_file(output, other) for other in taken):
            raise BadInput(f"Cannot write {output}: it is also an input or another output; choose another name.")
        taken.append(output)


@contextmanager
def atomic_write(path: StrPath) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` only if the block succeeds."""
    target = Path(path)
    partial = target.with_name(f".neuse-{uuid.uuid4().hex[:8]}{target.suffix[:20]}")
    try:
        yield partial
        partial.replace(target)
    except OSError as error:
        raise NeuseError(f"Cannot write {target}: {error.strerror}.") from None
    finally:
        partial.unlink(missing_ok=True)


def _same_file(first: Path, second: Path) -> bool:
    return (
        first.samefile(second)
        if all(map(os.path.exists, (first, second)))
        else os.path.realpath(first) == os.path.realpath(second)
    )

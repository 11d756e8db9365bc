"""Where a calibration's results go. No file that held a profile is replaced without a copy."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from neuse.errors import BadInput, NeuseError
from neuse_scorer.calibration.profile import Profile


def check_targets(targets: Sequence[Path], inputs: Iterable[Path]) -> None:
    """Refuse before the model runs what could not be written after it."""
    taken = {path.resolve() for path in inputs}
    for target in targets:
        folder = next(parent for parent in target.absolute().parents if parent.exists())
        if target.resolve() in taken:
            raise BadInput(f"Cannot write {target}: it is also an input or the other output.")
        if (target.exists() and not target.is_file()) or not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise BadInput(f"Cannot write {target}: it is not an ordinary file in a folder that you may write to.")
        taken.add(target.resolve())


def save_plots(picture: str, target: Path) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(picture, encoding="utf-8", errors="replace")
    except OSError as error:
        raise NeuseError(f"Cannot write {target}: {error.strerror}.") from None


def save_profile(profile: Profile, target: Path, home: Path) -> Path | None:
    """Return the copy of the file that was replaced, if there was one."""
    copy = None
    try:
        if target.exists():
            earlier = target.read_bytes()
            copy = home / "calibration" / "replaced" / f"{hashlib.sha256(earlier).hexdigest()[:16]}.json"
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(earlier)
        profile.save(target)
    except OSError as error:
        raise NeuseError(f"Cannot write {error.filename or target}: {error.strerror}.") from None
    return copy

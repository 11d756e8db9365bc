"""Opens a file of labels: an object is COCO's captions, a list is clips, and a .jsonl file is stories."""

from __future__ import annotations

import json
from pathlib import Path

from pydantic import ValidationError

from neuse.errors import BadInput
from neuse_scorer.calibration.clips import Clips, labelled_clips
from neuse_scorer.calibration.coco import Captions, labelled_images
from neuse_scorer.calibration.labelled import Labelled, naming
from neuse_scorer.calibration.stories import Stories

MAX_BYTES = 256 << 20  # COCO's largest file of captions has about 90 MB


def read_labelled(path: Path, folder: Path, limit: int | None, seed: int, per_second: float) -> Labelled:
    with naming(path):
        listed = _parse(path)
    if isinstance(listed, Clips):
        return labelled_clips(listed, folder, limit, seed, per_second)
    return labelled_images(listed, folder, limit, seed)


def _parse(path: Path) -> Captions | Clips:
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"This file is larger than the limit of {MAX_BYTES >> 20} MiB; COCO's captions_*.json are not.")
    is_stories = path.suffix.lower() == ".jsonl"
    try:
        content = _read_lines(path) if is_stories else json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise BadInput(f"This is not JSON ({error.msg}, line {error.lineno}, column {error.colno}).") from None
    except (ValueError, RecursionError):
        raise BadInput("This is not JSON in UTF-8.") from None
    if not isinstance(content, list) and not (isinstance(content, dict) and "annotations" in content):
        raise BadInput("This is neither COCO's captions, with images and annotations, nor a list of labelled clips.")
    try:
        if is_stories:
            return Stories.model_validate(content).as_clips()
        return Clips.model_validate(content) if isinstance(content, list) else Captions.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]).lstrip(".")
        raise BadInput(f"{place} is not valid ({problem['msg'].removeprefix('Value error, ')}).") from None


def _read_lines(path: Path) -> list[object]:
    """Blank lines go before each one, so that an error has the file's line number."""
    lines = enumerate(path.read_text(encoding="utf-8-sig").split("\n"))
    return [json.loads("\n" * number + line) for number, line in lines if line.strip()]

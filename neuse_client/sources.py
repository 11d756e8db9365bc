"""What can stand for a video or an image: a path, bytes, a file object, or frames."""

from __future__ import annotations

import io
import os
import re
import shlex
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from neuse.errors import BadInput
from neuse_client.files import StrPath
from neuse_client.frames import encode_frames

FileSource = StrPath | bytes | bytearray | memoryview | IO[bytes]
VideoSource = FileSource | Iterable[Any]  # or frames: an array, a tensor, or a list of those or of Pillow images

_VIDEO_SUFFIXES = frozenset(".mp4 .m4v .mov .mkv .webm .avi .mpg .mpeg .ts .mts .flv .wmv .ogv .mxf .gif .webp".split())  # noqa: SIM905
_NUMBERED_STILL = re.compile(r"(.*?)(\d+)(\D*\.(?:png|jpe?g|tiff?|bmp|exr|dpx))", re.IGNORECASE)


def path_of(source: object) -> Path | None:
    return Path(source) if isinstance(source, str | os.PathLike) else None


def name_of(source: object, unnamed: str) -> str:
    """Return the path of a source or of the file that it has open."""
    return str(path_of(source) or path_of(getattr(source, "name", None)) or unnamed)


@contextmanager
def opened(source: VideoSource, fps: float | None = None) -> Iterator[IO[bytes]]:
    """Yield the source's bytes as a file that can be read twice. A file object is read from its start if it can be."""
    if path := path_of(source):
        with _open_path(path) as file:
            yield file
    elif isinstance(source, bytes | bytearray | memoryview):
        yield io.BytesIO(source)
    elif isinstance(source, io.TextIOBase):
        raise BadInput(f'Cannot read {name_of(source, "the file")} as text; open it with "rb".')
    elif isinstance(source, io.BufferedIOBase) and source.seekable():
        yield cast(IO[bytes], source)
    else:
        with tempfile.TemporaryFile() as copy:
            if hasattr(source, "read"):
                stream: Any = source
                if hasattr(stream, "seekable") and stream.seekable():
                    stream.seek(0)
                shutil.copyfileobj(stream, copy)
            elif isinstance(source, Iterable):
                encode_frames(source, fps, copy)
            else:
                raise BadInput(f"A video is a path, bytes, a file object or frames, not {type(source).__name__}.")
            yield copy


def with_folders_listed(sources: Iterable[VideoSource]) -> Iterator[VideoSource]:
    """Yield each source, and in place of a folder the videos directly in it, by name."""
    for source in sources:
        if (folder := path_of(source)) and folder.is_dir():
            if not (videos := [path for path in _files_in(folder) if path.suffix.lower() in _VIDEO_SUFFIXES]):
                raise BadInput(_advice_on_stills(folder) or f"The folder {folder} holds no videos.")
            yield from videos
        else:
            yield source


def _open_path(path: Path) -> IO[bytes]:
    try:
        if path.is_dir():
            raise BadInput(
                _advice_on_stills(path) or f"{path} is a folder; name a video in it, or check them all with neuse rank."
            )
        if path.exists() and not path.is_file():
            raise BadInput(f"Cannot read {path}: it is not an ordinary file.")
        return path.open("rb")
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None


def _files_in(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    except OSError as error:
        raise BadInput(f"Cannot read {folder}: {error.strerror}.") from None


def _advice_on_stills(folder: Path) -> str | None:
    """Return how to make a video of the folder's longest sequence of numbered stills, if it has one."""
    stills = [match for path in _files_in(folder) if (match := _NUMBERED_STILL.fullmatch(path.name))]
    for (before, after), count in Counter((match[1], match[3]) for match in stills).most_common(1):
        if count > 1:
            first = min((match[2] for match in stills if (match[1], match[3]) == (before, after)), key=int)
            start, end = f"{folder}{os.sep}{before}".replace("%", "%%"), after.replace("%", "%%")
            pattern = shlex.quote(f"{start}%0{len(first)}d{end}")
            return (
                f"{folder} holds numbered stills, which have no frame rate; make them a video first, as with: "
                f"ffmpeg -framerate 24 -start_number {int(first)} -i {pattern} -pix_fmt yuv420p video.mp4"
            )
    return None

"""Drawing users' text, in whichever of the installed fonts has each character."""

from __future__ import annotations

import io
import unicodedata
from bisect import bisect_right
from contextlib import suppress
from functools import cache, lru_cache
from itertools import groupby

from PIL import ImageDraw, ImageFont

_MOST_CHARACTERS = 600  # more than any caption has room for
_ELLIPSIS = "…"
_IN_NO_FONT = "\uffff"
_RIGHT_TO_LEFT = ("R", "AL")
# FiraGO has Latin, Greek, Cyrillic, Arabic, Hebrew, Devanagari, Thai and Georgian. The others add symbols.
_PACKAGED_FONTS = ("figo", "notos", "symbol2", "symbol1", "math")
# Chinese, Japanese and Korean, as Linux, macOS and Windows name their fonts. Pillow looks in the system's folders.
_SYSTEM_FONTS = (
    "NotoSansCJK-Regular.ttc",
    "NotoSansCJK-VF.ttc",
    "Hiragino Sans GB.ttc",
    "AppleSDGothicNeo.ttc",
    "msyh.ttc",
    "malgun.ttf",
)


@cache
def _packaged_font(name: str) -> bytes:
    import pymupdf_fonts  # holds every font as Python source

    return bytes(pymupdf_fonts.myfont(name))


@cache
def _installed_fonts() -> list[str]:
    paths = []
    for name in _SYSTEM_FONTS:
        with suppress(OSError):
            paths.append(str(ImageFont.truetype(name).path))
    return paths


class Typesetter:
    """Sets text at one size. Not for sharing between threads."""

    def __init__(self, size: int) -> None:
        self.line_height = round(size * 1.35)
        self._size = size
        self._fonts: dict[str, ImageFont.FreeTypeFont] = {}
        self._font_for = lru_cache(maxsize=None)(self._find_font)

    def wrap(self, text: str, width: float, most_lines: int) -> list[str]:
        """Break text into lines, at spaces where it has any. What does not fit ends in an ellipsis."""
        printable = (" " if unicodedata.category(each) == "Cc" else each for each in text[:_MOST_CHARACTERS])
        rest = unicodedata.normalize("NFC", " ".join("".join(printable).split()))
        lines: list[str] = []
        while rest and len(lines) < most_lines:
            if self._length(rest) <= width:
                return [*lines, rest]
            ending = _ELLIPSIS if len(lines) == most_lines - 1 else ""
            fitting = bisect_right(range(1, len(rest)), width, key=lambda count: self._length(rest[:count] + ending))
            space = rest.rfind(" ", fitting // 2, fitting + 1)
            cut = space if space > 0 else max(fitting, 1)
            lines.append(rest[:cut] + ending)
            rest = rest[cut:].lstrip()
        return lines

    def draw(self, canvas: ImageDraw.ImageDraw, lines: list[str], centre: float, top: int, colour: str) -> None:
        for number, line in enumerate(lines):
            left, baseline = centre - self._length(line) / 2, top + number * self.line_height + self._size
            for font, run in self._runs(line):
                canvas.text((left, baseline), run, fill=colour, font=font, anchor="ls")
                left += font.getlength(run)

    def _length(self, line: str) -> float:
        return sum(font.getlength(run) for font, run in self._runs(line))

    def _runs(self, line: str) -> list[tuple[ImageFont.FreeTypeFont, str]]:
        """Return the stretches that share a font, from left to right."""
        runs = [(font, "".join(run)) for font, run in groupby(line, self._font_for)]
        directions = (each for each in map(unicodedata.bidirectional, line) if each in ("L", *_RIGHT_TO_LEFT))
        return runs[::-1] if next(directions, "L") in _RIGHT_TO_LEFT else runs

    def _find_font(self, character: str) -> ImageFont.FreeTypeFont:
        for font in map(self._font, [*_PACKAGED_FONTS, *_installed_fonts()]):
            if bytes(font.getmask(character)) != bytes(font.getmask(_IN_NO_FONT)) or character == " ":
                return font
        return self._font(_PACKAGED_FONTS[0])

    def _font(self, name: str) -> ImageFont.FreeTypeFont:
        if name not in self._fonts:
            file = io.BytesIO(_packaged_font(name)) if name in _PACKAGED_FONTS else name
            self._fonts[name] = ImageFont.truetype(file, self._size)
        return self._fonts[name]

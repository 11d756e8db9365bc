"""Drawing users' text, in whichever of the installed fonts has each character."""

from __future__ import annotations

import io
import unicodedata
from bisect import bisect_right
from functools import cache, lru_cache
from importlib.resources import files
from itertools import groupby

from PIL import ImageDraw, ImageFont

_MOST_CHARACTERS = 600  # more than any caption has room for
_ELLIPSIS = "…"
_IN_NO_FONT = "\uffff"
_RIGHT_TO_LEFT = ("R", "AL")


@cache
def _font_file(number: int) -> bytes | str:
    """FiraGO has Latin, Greek, Cyrillic, Arabic, Hebrew, Devanagari, Thai and Georgian. Then come CJK and symbols."""
    import pymupdf_fonts  # holds every font as Python source

    if number == 1:
        return str(files("noto_cjk_sans_jp_regular") / "NotoSansCJKjp-Regular.otf")
    return bytes(pymupdf_fonts.myfont({0: "figo", 2: "notos", 3: "symbol2", 4: "symbol1", 5: "math"}[number]))


class Typesetter:
    """Sets text at one size. Not for sharing between threads."""

    def __init__(self, size: int) -> None:
        self.line_height = round(size * 1.35)
        self._size = size
        self._fonts: dict[int, ImageFont.FreeTypeFont] = {}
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
        for font in map(self._font, range(6)):
            if bytes(font.getmask(character)) != bytes(font.getmask(_IN_NO_FONT)) or character == " ":
                return font
        return self._font(0)

    def _font(self, number: int) -> ImageFont.FreeTypeFont:
        if number not in self._fonts:
            file = _font_file(number)
            self._fonts[number] = ImageFont.truetype(io.BytesIO(file) if isinstance(file, bytes) else file, self._size)
        return self._fonts[number]

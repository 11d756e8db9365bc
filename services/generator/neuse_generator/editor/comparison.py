"""Two videos side by side under their captions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

from neuse.v1.media_pb2 import Clip
from neuse_common.video import Reader, VideoProperties
from neuse_common.video.colour import Colour
from neuse_common.video.frame import Converter
from neuse_common.video.planes import Size
from neuse_common.video.writer import FOR_SHOWING, PictureFormat, write_mp4
from neuse_generator.editor.captions import Typesetter
from neuse_generator.editor.composing import Layout, Pixels
from neuse_generator.editor.mixing import soundtrack_of
from neuse_generator.editor.plan import even, plan_edit
from neuse_generator.editor.spans import Span

_WIDEST_PANE, _HIGHEST_PANE = 936, 720  # the whole then fits a 1920x1080 screen
_NARROWEST_PANE = 400  # room for a caption
_MARGIN = 16
_FASTEST = Fraction(60)
_BACKGROUND, _TITLE_COLOUR, _CAPTION_COLOUR = "#141414", "#ffffff", "#d8d8d8"


def render_comparison(
    paths: Sequence[Path], captions: Sequence[str], title: str, output: Path, checkpoint: Callable[[], None]
) -> None:
    """The shorter video rests on its last frame. The sound is the right one's, or else the left one's."""
    with Reader(paths[0]) as left, Reader(paths[1]) as right:
        videos = (left.properties, right.properties)
        sizes = _picture_sizes(videos)
        background, corners = _background(sizes, captions, title)
        rate = min(max(video.rate for video in videos), _FASTEST)
        canvas = PictureFormat((background.shape[1], background.shape[0]), rate, Colour())
        layout = Layout(background, corners, [np.zeros((height, width, 3), np.uint8) for width, height in sizes])

        def pictures() -> Iterator[av.VideoFrame]:
            converter = Converter()
            for step in range(max(round(max(video.duration for video in videos) * rate), 1)):
                checkpoint()
                frames = (each.frame(each.properties.index_at(float((step + 0.5) / rate))) for each in (left, right))
                panes = [frame.rgb(*size) for frame, size in zip(frames, sizes, strict=True)]
                yield converter.to_yuv(layout.compose(panes), canvas.colour)

        heard = int(right.properties.has_audio)
        with soundtrack_of(plan_edit([Span.of(Clip(end_seconds=videos[heard].duration), paths[heard])])) as soundtrack:
            write_mp4(output, pictures(), canvas, soundtrack, FOR_SHOWING)


def _picture_sizes(videos: Sequence[VideoProperties]) -> list[Size]:
    """Give both one height, each in its own shape."""
    shapes = [video.width / video.height for video in videos]
    height = max(*(video.height for video in videos), _NARROWEST_PANE / max(shapes))
    height = min(height, _HIGHEST_PANE, _WIDEST_PANE / max(shapes))
    return [(even(height * shape), even(height)) for shape in shapes]


def _background(sizes: Sequence[Size], captions: Sequence[str], title: str) -> tuple[Pixels, list[tuple[int, int]]]:
    """Return everything but the videos, and where those go."""
    panes = [max(width, _NARROWEST_PANE) for width, _ in sizes]
    width = sum(panes) + 3 * _MARGIN
    centres = [_MARGIN + panes[0] // 2, width - _MARGIN - panes[1] // 2]
    large, small = Typesetter(max(width // 56, 20)), Typesetter(max(width // 68, 17))
    title_lines = large.wrap(title, width - 2 * _MARGIN, 3)
    caption_lines = [small.wrap(caption, pane, 2) for caption, pane in zip(captions, panes, strict=True)]
    captions_top = _MARGIN + (len(title_lines) * large.line_height + _MARGIN // 2 if title_lines else 0)
    videos_top = even(captions_top + max(map(len, caption_lines)) * small.line_height + _MARGIN // 2)

    image = Image.new("RGB", (width, videos_top + sizes[0][1] + _MARGIN), _BACKGROUND)
    canvas = ImageDraw.Draw(image)
    large.draw(canvas, title_lines, width / 2, _MARGIN, _TITLE_COLOUR)
    for lines, centre in zip(caption_lines, centres, strict=True):
        small.draw(canvas, lines, centre, captions_top, _CAPTION_COLOUR)
    corners = [(even(centre - size[0] / 2), videos_top) for centre, size in zip(centres, sizes, strict=True)]
    return np.asarray(image), corners

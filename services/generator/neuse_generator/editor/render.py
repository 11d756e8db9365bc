"""The one render of an edit list: its frames stay in YUV, and are encoded once."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing, nullcontext
from itertools import pairwise
from pathlib import Path

import av

from neuse.errors import BadInput
from neuse.v1 import editor_pb2 as pb
from neuse.v1.media_pb2 import VideoInfo
from neuse_common.video import Reader, writer
from neuse_common.video.planes import between_bars
from neuse_common.video.tags import append_xmp, merged_tags
from neuse_generator.editor.composing import crossfade
from neuse_generator.editor.drift import Correction
from neuse_generator.editor.mixing import soundtrack_of
from neuse_generator.editor.notes import notes_on
from neuse_generator.editor.pictures import visible_part
from neuse_generator.editor.plan import PlacedClip, Plan, plan_conformed, plan_edit
from neuse_generator.editor.sampling import Samples, drift_corrections, keyframes_and_copies
from neuse_generator.editor.seams import seams_of
from neuse_generator.editor.spans import Span

_ENCODINGS = {
    pb.VIDEO_FORMAT_MP4: writer.FAITHFUL,
    pb.VIDEO_FORMAT_MOV: writer.PRORES,
    pb.VIDEO_FORMAT_WEBM: writer.VP9,
}


def render(
    spans: Sequence[Span],
    output: Path,
    request: pb.RenderRequest,
    checkpoint: Callable[[], None] = lambda: None,
    on_frame: Callable[[int, int], None] = lambda done, total: None,
) -> pb.Rendered:
    """Write the spans with the request's options. The digest is left empty. `checkpoint` may raise to stop the work."""
    conformed = request.HasField("conform")
    preview = conformed or request.preview_height > 0
    plan = plan_conformed(spans, request.conform) if conformed else plan_edit(spans, request.preview_height)
    if not plan.count:
        raise BadInput("The clips are too short to hold a frame.")
    video_format = pb.VIDEO_FORMAT_MP4 if preview else request.format or pb.VIDEO_FORMAT_MP4
    if video_format not in _ENCODINGS:
        raise BadInput("The format must be MP4, MOV or WebM.")
    encoding = writer.QUICK_AND_SMALL if preview else _ENCODINGS[video_format]
    tags = merged_tags([] if preview else [span.path for span in spans])
    corrections = drift_corrections(plan, Samples(keyframes_and_copies(plan), checkpoint))

    def pictures() -> Generator[av.VideoFrame, None, None]:
        scaler = "bilinear" if preview else "bicubic"
        with closing(_pictures(plan, corrections, request.crossfade_seconds, scaler)) as composed:
            for done, picture in enumerate(composed):
                checkpoint()
                on_frame(done, plan.count)
                yield picture

    silent = conformed and not request.conform.has_audio
    sound = nullcontext() if silent else soundtrack_of(plan, request.crossfade_seconds, encoding.sample_rate)
    with sound as soundtrack, closing(pictures()) as each:
        writer.write_mp4(output, each, plan.canvas, soundtrack, encoding, tags.text)
    if tags.xmp and encoding.holds_xmp:
        append_xmp(output, tags.xmp)
    info = VideoInfo(
        width=plan.canvas.size[0],
        height=plan.canvas.size[1],
        duration_seconds=float(plan.count / plan.canvas.rate),
        frames_per_second=float(plan.canvas.rate),
        has_audio=soundtrack is not None,
    )
    if preview:
        return pb.Rendered(info=info, format=video_format)
    return pb.Rendered(
        info=info, format=video_format, seams=seams_of(plan, checkpoint), notes=notes_on(plan, tags, encoding)
    )


class _ClipPictures:
    """One clip's pictures as the result shows them."""

    def __init__(self, shot: PlacedClip, plan: Plan, correction: Correction | None, scaler: str) -> None:
        self.shot, self._canvas, self._correction, self._scaler = shot, plan.canvas, correction, scaler
        self._reader = Reader(shot.span.path)
        self._latest: tuple[int, av.VideoFrame] | None = None

    def at(self, position: int) -> av.VideoFrame:
        index = self.shot.span.index_for(position, self.shot.count, self._canvas.rate)
        if self._latest is None or self._latest[0] != index:
            picture = visible_part(self._reader.frame(index), self.shot.placement, self._canvas.colour, self._scaler)
            self._latest = index, self._correction.on_picture(picture) if self._correction else picture
        return between_bars(self._latest[1], self._canvas.size)

    def close(self) -> None:
        self._latest = None
        self._reader.close()


def _pictures(
    plan: Plan, corrections: Mapping[Path, Correction], crossfade_seconds: float, scaler: str
) -> Generator[av.VideoFrame, None, None]:
    """Yield the pictures of the result. At most two sources are open at a time."""
    clips = [_ClipPictures(shot, plan, corrections.get(shot.span.path), scaler) for shot in plan.shots if shot.count]
    fades = [plan.fade_frames(one.shot, two.shot, crossfade_seconds) for one, two in pairwise(clips)]
    try:
        for clip, following, (rise, fall) in zip(clips, [*clips[1:], None], pairwise([0, *fades, 0]), strict=True):
            yield from map(clip.at, range(rise, clip.shot.count - fall))
            if following:
                for step in range(-fall, fall):
                    share = (step + fall + 0.5) / (2 * fall)
                    yield crossfade(clip.at(clip.shot.count + step), following.at(step), share)
            clip.close()
    finally:
        for clip in clips:
            clip.close()

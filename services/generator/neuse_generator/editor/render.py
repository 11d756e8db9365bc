"""The one render of an edit list: each source frame is decoded once, kept in YUV, and encoded once."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import av

from neuse.errors import BadInput
from neuse.v1.editor_pb2 import Rendered, Seam
from neuse.v1.media_pb2 import VideoInfo
from neuse_common.video import Reader
from neuse_common.video.planes import between_bars
from neuse_common.video.writer import FAITHFUL, QUICK_AND_SMALL, PictureFormat, write_mp4
from neuse_generator.editor.composing import crossfade
from neuse_generator.editor.drift import Correction, estimate_drift
from neuse_generator.editor.mixing import soundtrack_of
from neuse_generator.editor.pictures import Sample, sample_of, visible_part
from neuse_generator.editor.plan import PlacedClip, Plan, plan_edit
from neuse_generator.editor.seams import WINDOW_FRAMES, measure_seam
from neuse_generator.editor.spans import Span


def render(
    spans: Sequence[Span],
    output: Path,
    crossfade_seconds: float = 0,
    preview_height: int = 0,
    on_frame: Callable[[int, int], None] = lambda done, total: None,
) -> Rendered:
    """Write the edit list as an MP4. The digest is left empty. `on_frame` may raise to stop the work."""
    plan = plan_edit(spans, preview_height)
    if not plan.count:
        raise BadInput("The clips are too short to hold a frame.")
    reel = _Reel(plan, crossfade_seconds, "bilinear" if preview_height else "bicubic", on_frame)
    with soundtrack_of(plan, crossfade_seconds) as soundtrack, closing(reel.pictures()) as pictures:
        write_mp4(output, pictures, plan.canvas, soundtrack, QUICK_AND_SMALL if preview_height else FAITHFUL)
    info = VideoInfo(
        width=plan.canvas.size[0],
        height=plan.canvas.size[1],
        duration_seconds=float(plan.count / plan.canvas.rate),
        frames_per_second=float(plan.canvas.rate),
        has_audio=soundtrack is not None,
    )
    return Rendered(info=info, seams=reel.seams())


class _Track:
    """One shot's pictures, in order. It keeps the few at each end, by which its joins are measured."""

    def __init__(self, shot: PlacedClip, canvas: PictureFormat, scaler: str) -> None:
        self.shot, self._canvas, self._scaler = shot, canvas, scaler
        self.reader = Reader(shot.span.path)
        self.correction: Correction | None = None
        self.opening: list[Sample] = []
        self._recent: deque[av.VideoFrame] = deque(maxlen=WINDOW_FRAMES)
        self._latest: tuple[int, av.VideoFrame] | None = None

    def picture(self, position: int, sampled: bool) -> av.VideoFrame:
        index = self.shot.span.index_for(position, self.shot.count, self._canvas.rate)
        if self._latest is None or self._latest[0] != index:
            picture = self.uncorrected(index)
            if self.correction:
                picture = self.correction.on_picture(picture)
            self._latest = index, picture
        picture = self._latest[1]
        if 0 <= position < self.shot.count and not (self._recent and self._recent[-1] is picture):
            self._recent.append(picture)
            if sampled and len(self.opening) < WINDOW_FRAMES:
                self.opening.append(sample_of(picture))
        return between_bars(picture, self._canvas.size)

    def uncorrected(self, index: int) -> av.VideoFrame:
        return visible_part(self.reader.frame(index), self.shot.placement, self._canvas.colour, self._scaler)

    def finish(self, sampled: bool) -> list[Sample]:
        """Let go of everything, and return samples of the last pictures."""
        ending = [sample_of(picture) for picture in self._recent] if sampled else []
        self._recent.clear()
        self.opening, self._latest = [], None
        self.reader.close()
        return ending


class _Reel:
    """The pictures of the result. At most two sources are open at a time."""

    def __init__(self, plan: Plan, crossfade_seconds: float, scaler: str, on_frame: Callable[[int, int], None]) -> None:
        self._plan, self._on_frame = plan, on_frame
        self._tracks = [_Track(shot, plan.canvas, scaler) for shot in plan.shots if shot.count]
        self._fades = [plan.fade_frames(a.shot, b.shot, crossfade_seconds) for a, b in pairwise(self._tracks)]
        self._seams: dict[int, Seam] = {}  # by the frame that follows
        self._corrections: dict[Path, Correction | None] = {self._tracks[0].shot.span.path: None}

    def pictures(self) -> Generator[av.VideoFrame, None, None]:
        try:
            for done, picture in enumerate(self._all_pictures()):
                self._on_frame(done, self._plan.count)
                yield picture
        finally:
            for track in self._tracks:
                track.reader.close()

    def seams(self) -> list[Seam]:
        """Return one seam for each join of the edit list. A clip that holds no frame makes no jump."""
        seams = [self._seams[shot.offset] if shot.count and shot.offset else Seam() for shot in self._plan.shots[1:]]
        for seam, shot in zip(seams, self._plan.shots[1:], strict=True):
            seam.at_seconds = float(shot.offset / self._plan.canvas.rate)
        return seams

    def _all_pictures(self) -> Generator[av.VideoFrame, None, None]:
        followers = [*self._tracks[1:], None]
        ending: list[Sample] = []
        for track, following, (rise, fall) in zip(self._tracks, followers, pairwise([0, *self._fades, 0]), strict=True):
            count, joined = track.shot.count, bool(ending)
            for position in range(rise, count - fall):
                yield track.picture(position, joined)
            if following:
                following.correction = self._correction(track, following)
                for step in range(-fall, fall):
                    share = (step + fall + 0.5) / (2 * fall)
                    yield crossfade(track.picture(count + step, joined), following.picture(step, True), share)
            if joined:
                self._seams[track.shot.offset] = measure_seam(ending, track.opening)
            ending = track.finish(following is not None)

    def _correction(self, before: _Track, after: _Track) -> Correction | None:
        span = after.shot.span
        if span.path not in self._corrections:
            self._corrections[span.path] = None
            if span.repeats_keyframe:
                keyframe = sample_of(before.uncorrected(before.shot.span.last))
                shown = before.correction.on_sample(keyframe) if before.correction else keyframe
                self._corrections[span.path] = estimate_drift(keyframe, sample_of(after.uncorrected(0)), shown)
        return self._corrections[span.path]

"""The routes of a blind study.

An address holds a pair's place in the shuffled order, never a file name. Both videos of a pair are encoded anew with
one size and one frame rate and without sound, so that only what they show tells the original from the repair.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from typing import Annotated, Self

from fastapi import APIRouter, Body, Path, Response
from fastapi.responses import HTMLResponse

from neuse.errors import BadInput, NotFound
from neuse.v1.editor_pb2 import RenderRequest
from neuse.v1.media_pb2 import Clip, VideoInfo
from neuse_client.client import Client
from neuse_client.evaluation.folder import Evaluation
from neuse_client.evaluation.outputs import write_outputs
from neuse_client.evaluation.study import SCALE, Pair, Study, tallies
from neuse_client.ui.server import render

MAX_HEIGHT = 720
CACHED_PAIRS = 4

EncodedPair = tuple[VideoInfo, list[bytes]]


class StudyRoutes:
    def __init__(self, client: Client, evaluation: Evaluation, reviewer: str) -> None:
        self.study = Study(evaluation, reviewer)
        if not self.study.pairs:
            raise BadInput(f"There is nothing to compare: no video in {evaluation.folder} was changed by a repair.")
        if missing := [file for pair in self.study.pairs for file in pair.files if not file.is_file()]:
            raise BadInput(f"Cannot read {missing[0]}: it is no longer there.")
        self._client, self._evaluation = client, evaluation
        self._encoder = ThreadPoolExecutor(1)
        self._encoding = lru_cache(CACHED_PAIRS)(self._start_encoding)
        self._answering = threading.Lock()
        self.router = APIRouter(prefix="/study", include_in_schema=False)
        self.router.get("/next")(self.next_page)
        self.router.get("/pairs/{number}")(self.pair_page)
        self.router.get("/pairs/{number}/{side}")(self.video)
        self.router.put("/pairs/{number}", status_code=204)(self.answer)

    def next_page(self) -> HTMLResponse:
        if (index := self.study.first_open()) is not None:
            return self.pair_page(index + 1)
        return HTMLResponse(render("study_done.html", total=len(self.study.pairs), tallies=tallies(self._evaluation)))

    def pair_page(self, number: int) -> HTMLResponse:
        pair, total = self._pair(number), len(self.study.pairs)
        info, _ = self._encoded(number)
        choice = self.study.choice(pair)
        return HTMLResponse(render("pair.html", pair=pair, number=number, total=total, info=info, choice=choice))

    def video(self, number: int, side: Annotated[int, Path(ge=1, le=2)]) -> Response:
        return Response(self._encoded(number)[1][side - 1], media_type="video/mp4")

    def answer(self, number: int, choice: Annotated[int, Body(embed=True, ge=SCALE[0], le=SCALE[-1])]) -> None:
        with self._answering:
            self.study.answer(self._pair(number), choice)
            write_outputs(self._evaluation)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._encoder.shutdown(wait=False, cancel_futures=True)

    def _pair(self, number: int) -> Pair:
        if not 1 <= number <= len(self.study.pairs):
            raise NotFound(f"There is no pair {number}.")
        return self.study.pairs[number - 1]

    def _encoded(self, number: int) -> EncodedPair:
        """Both are ready before either is sent: an original that arrived first would give itself away."""
        wanted = self._encoding(self._pair(number))
        if number < len(self.study.pairs):
            self._encoding(self._pair(number + 1))  # while this pair is watched
        if wanted.exception():
            self._encoding.cache_clear()  # so that a reload tries again
        return wanted.result()

    def _start_encoding(self, pair: Pair) -> Future[EncodedPair]:
        return self._encoder.submit(self._encode, pair)

    def _encode(self, pair: Pair) -> EncodedPair:
        videos = [self._client.media.upload_video(file) for file in pair.files]
        common = common_format([video.info for video in videos])
        clips = [Clip(digest=video.digest, end_seconds=video.info.duration_seconds) for video in videos]
        renders = [self._client.editor.render(RenderRequest(clips=[clip], conform=common)) for clip in clips]
        return common, [b"".join(self._client.media.chunks(rendered.digest)) for rendered in renders]


def common_format(videos: Sequence[VideoInfo]) -> VideoInfo:
    """Return the shape that crops the same share off each video, in a size and at a rate that both can fill."""
    shape = math.prod(video.width / video.height for video in videos) ** (1 / len(videos))
    height = min(MAX_HEIGHT, *(min(video.height, video.width / shape) for video in videos))
    width, height = (max(round(length) // 2 * 2, 2) for length in (height * shape, height))
    return VideoInfo(width=width, height=height, frames_per_second=min(video.frames_per_second for video in videos))

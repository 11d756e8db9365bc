"""Serves a study on loopback.

Addresses hold a secret and a pair's place in the shuffled order, never a file name. Both videos of a pair are encoded
anew in the same way, so that neither a codec nor a header tells the original from the repair.
"""

from __future__ import annotations

import re
import secrets
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from neuse.errors import BadInput, NeuseError
from neuse.v1.editor_pb2 import RenderRequest
from neuse_client.client import Client
from neuse_client.evaluation.folder import Evaluation
from neuse_client.evaluation.study import Study, tallies
from neuse_client.report.draft_files import whole
from neuse_client.report.html import render

PREVIEW_HEIGHT = 720
CACHED_PAIRS = 4
MAX_ANSWER_BYTES = 64
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class ReviewServer(ThreadingHTTPServer):
    def __init__(self, client: Client, evaluation: Evaluation, reviewer: str, port: int = 0) -> None:
        self.evaluation = evaluation
        self.study = Study(evaluation, reviewer)
        if not self.study.pairs:
            raise BadInput(f"There is nothing to compare: no video in {evaluation.folder} was changed by a repair.")
        if missing := [file for pair in self.study.pairs for file in pair.files if not file.is_file()]:
            raise BadInput(f"Cannot read {missing[0]}: it is no longer there.")
        self.secret = secrets.token_urlsafe(16)
        self._client = client
        self._encoder = ThreadPoolExecutor(1)
        self._encoding = lru_cache(CACHED_PAIRS)(self._start_encoding)
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise BadInput(f"Cannot listen on port {port}: {error.strerror}.") from None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/{self.secret}/"

    def videos(self, index: int) -> list[bytes]:
        """Both are ready before either is sent: an original that arrived first would give itself away."""
        wanted = self._encoding(index)
        if index + 1 < len(self.study.pairs):
            self._encoding(index + 1)  # while this pair is watched
        if wanted.exception():
            self._encoding.cache_clear()  # so that a reload tries again
        return wanted.result()

    def server_close(self) -> None:
        super().server_close()
        self._encoder.shutdown(wait=False, cancel_futures=True)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # browsers drop video requests all the time
            super().handle_error(request, client_address)

    def _start_encoding(self, index: int) -> Future[list[bytes]]:
        return self._encoder.submit(lambda: [self._encode(file) for file in self.study.pairs[index].files])

    def _encode(self, file: Path) -> bytes:
        clip = whole(self._client, self._client.media.upload(file))
        preview = self._client.editor.render(RenderRequest(clips=[clip], preview_height=PREVIEW_HEIGHT))
        return b"".join(self._client.media.chunks(preview.digest))


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 60

    def do_GET(self) -> None:
        study, route = self.server.study, self._route()
        try:
            match route:
                case [] if (index := study.first_open()) is not None:
                    self._redirect(f"pair/{index + 1}")
                case []:
                    self._page(pair=None, tallies=tallies(self.server.evaluation))
                case [number]:
                    self.server.videos(number - 1)  # so that a fault shows here, and not as a black player
                    pair = study.pairs[number - 1]
                    self._page(pair=pair, number=number, choice=study.choice(pair))
                case [number, side]:
                    self._video(self.server.videos(number - 1)[side - 1])
        except NeuseError as error:
            self._send(HTTPStatus.SERVICE_UNAVAILABLE, str(error).encode())

    def do_POST(self) -> None:
        if (route := self._route()) is None:
            return
        length = self.headers.get("Content-Length", "")
        body = self.rfile.read(min(int(length), MAX_ANSWER_BYTES)) if re.fullmatch(r"[0-9]{1,9}", length) else b""
        if len(route) != 1 or not (choice := re.fullmatch(rb"choice=(0|-?[12])", body)):
            self._send(HTTPStatus.BAD_REQUEST, b"That is not an answer.")
            return
        self.server.study.answer(self.server.study.pairs[route[0] - 1], int(choice[1]))
        self._redirect("")

    def log_message(self, format: str, *args: Any) -> None:
        """Addresses hold the secret, so none is logged."""

    def _route(self) -> list[int] | None:
        """Return the pair's number and the side that the address names, or refuse the request and return None."""
        hosts = [f"{name}:{self.server.server_port}" for name in ("127.0.0.1", "localhost")]
        host = self.headers.get("Host")
        if host not in hosts or self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            self._send(HTTPStatus.FORBIDDEN, b"This study answers only its own page.")
            return None
        match = re.fullmatch(r"/([\w-]+)/(?:pair/([1-9]\d{0,8})(?:/([12]))?)?", self.path, re.ASCII)
        if match and secrets.compare_digest(match[1], self.server.secret):
            route = [int(part) for part in match.groups()[1:] if part]
            if not route or route[0] <= len(self.server.study.pairs):
                return route
        self._send(HTTPStatus.NOT_FOUND, b"Open the address that neuse review printed.")
        return None

    def _page(self, **values: Any) -> None:
        page = render("review.html", base=f"/{self.server.secret}/", total=len(self.server.study.pairs), **values)
        self._send(HTTPStatus.OK, page.encode(), "text/html; charset=utf-8")

    def _video(self, content: bytes) -> None:
        size, headers = len(content), {"Accept-Ranges": "bytes"}
        match = re.fullmatch(r"bytes=(?!-$)([0-9]{0,18})-([0-9]{0,18})", self.headers.get("Range", ""))
        if not match:
            self._send(HTTPStatus.OK, content, "video/mp4", headers)
            return
        start = int(match[1]) if match[1] else max(size - int(match[2]), 0)
        end = min(int(match[2]) + 1, size) if match[1] and match[2] else size
        if start >= end:
            self._send(HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE, b"", headers={"Content-Range": f"bytes */{size}"})
            return
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
        self._send(HTTPStatus.PARTIAL_CONTENT, content[start:end], "video/mp4", headers)

    def _redirect(self, path: str) -> None:
        self._send(HTTPStatus.SEE_OTHER, b"", headers={"Location": f"/{self.server.secret}/{path}"})

    def _send(
        self,
        status: HTTPStatus,
        body: bytes,
        media_type: str = "text/plain; charset=utf-8",
        headers: dict[str, str] | None = None,
    ) -> None:
        self.send_response(status)
        for name, value in (
            HEADERS | {"Content-Type": media_type, "Content-Length": str(len(body))} | (headers or {})
        ).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

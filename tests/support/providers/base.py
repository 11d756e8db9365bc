"""What all the loopback providers share: the server, the books, the faults, and a second host for downloads."""

import base64
import io
import json
import re
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from email.parser import BytesParser
from email.policy import HTTP
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

from tests.support.plugins.painting import paint

KEY = "dummy-key-0123456789"


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes

    def json(self):
        return json.loads(self.body)

    def form(self):
        """Return a multipart body's fields: bytes for files, and text for the rest."""
        head = f"Content-Type: {self.headers['content-type']}\r\n\r\n".encode()
        fields = {}
        for part in BytesParser(policy=HTTP).parsebytes(head + self.body).iter_parts():
            content = part.get_payload(decode=True)
            name = part.get_param("name", header="content-disposition")
            fields[name] = content if part.get_filename() else content.decode()
        return fields


class Reply(Exception):
    """Returned or raised by a route. A status of 0 drops the connection instead."""

    def __init__(self, body=b"", status=200, headers=None):
        self.body, self.status, self.headers = body, status, headers or {}


@dataclass
class Task:
    prompt: str
    seconds: float
    size: tuple
    first_frame: Image.Image | None = None
    last_frame: Image.Image | None = None
    seed: int | None = None
    fields: dict = field(default_factory=dict)
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    ending: str = "done"
    polls: int = 0
    links: int = 0
    erased: bool = False

    def video(self):
        width, height = (side // 16 * 2 for side in self.size)  # an eighth of the size, to be quick
        return paint(self.prompt, self.seconds, (width, height), self.first_frame, self.last_frame)


def require(condition, problem, status=400):
    if not condition:
        raise Reply({"error": problem}, status)


def image_from(content):
    """Read an image file, or base64 with or without the head of a data URI."""
    if isinstance(content, str):
        content = base64.b64decode(content.rpartition(",")[2])
    return content and Image.open(io.BytesIO(content)).convert("RGB")


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


class Provider:
    """Set these at any time.

    answering       clear it to keep create calls unanswered, although counted and billed; set it to answer them
    finishing       clear it to keep tasks in the state `held`; set it to let them end
    held            "running", "queued" or "nearly done"
    paints          False makes it ignore prompts, and hold the first frame
    create_faults   one for each next create call: a status, "drop" or "garbage". Only a 4xx creates no task
    poll_faults     a status or "drop" for each next poll
    file_faults     a status, "drop", "cut short" or "not a video" for each next download
    endings         "done", "unsafe", "broken" or "cancelled" for each next task

    And read `creates` (every create call), `tasks` (those that were billed), `cancels` and `file_requests`.
    """

    def __init__(self):
        self.answering, self.finishing = threading.Event(), threading.Event()
        self.reset()
        self._servers = [loopback_server(self._answer), loopback_server(self._file)]
        self.url, self.files_url = (f"http://127.0.0.1:{server.server_port}" for server in self._servers)

    def reset(self):
        self.answering.set()
        self.finishing.set()
        self.held, self.paints = "running", True
        self.create_faults, self.poll_faults, self.file_faults, self.endings = [], [], [], []
        self.creates, self.tasks, self.cancels, self.file_requests = [], [], [], []

    def __enter__(self):
        for server in self._servers:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.answering.set()
        for server in self._servers:
            server.shutdown()
            server.server_close()

    @property
    def env(self):
        """Points neuse here, with a dummy key, and lets `neuse serve` use the plugin."""
        return {"NEUSE_PROVIDER_POLL_SECONDS": "0.02", **self.variables()}

    def variables(self):
        raise NotImplementedError

    def authorized(self, request):
        return request.headers.get("authorization") == f"Bearer {KEY}"

    def routes(self):
        """Return {"METHOD path pattern": function of the request and the pattern's groups}."""
        raise NotImplementedError

    def create(self, request, read_order, reply):
        self.creates.append(request)
        task = read_order()
        task.prompt = task.prompt if self.paints else ""
        fault = self.create_faults.pop(0) if self.create_faults else None
        if not (isinstance(fault, int) and fault < 500):
            task.ending = self.endings.pop(0) if self.endings else "done"
            self.tasks.append(task)
        self.answering.wait()
        return _fault(fault, request) if fault else reply(task)

    def find(self, task_id):
        task = next((task for task in self.tasks if task.id == task_id and not task.erased), None)
        require(task, "Task not found", 404)
        return task

    def state(self, task):
        if task.ending == "cancelled":
            return task.ending
        return task.ending if self.finishing.is_set() else self.held

    def poll(self, request, task_id):
        if self.poll_faults:
            raise _fault(self.poll_faults.pop(0), request)
        task = self.find(task_id)
        task.polls += 1
        return task, self.state(task)

    def link(self, task):
        """Return a fresh link on the other host. Those before it expire."""
        task.links += 1
        return f"{self.files_url}/{task.id}.mp4?signature={task.links}"

    def redirect(self, task):
        return Reply(status=302, headers={"Location": self.link(task)})

    def content(self, request, task):
        fault = self.file_faults.pop(0) if self.file_faults else None
        if fault == "cut short":
            return Reply(task.video()[:500], headers={"Content-Length": "100000"})
        return _fault(fault, request) if fault else Reply(task.video(), headers={"Content-Type": "video/mp4"})

    def _answer(self, request):
        # Real providers echo the key like this.
        require(self.authorized(request), f"Incorrect key in {request.headers}", 401)
        for route, handle in self.routes().items():
            if match := re.fullmatch(route, f"{request.method} {request.path.partition('?')[0]}"):
                return handle(request, *match.groups())
        return Reply({"error": f"No route for {request.path}"}, 404)

    def _file(self, request):
        self.file_requests.append(request)
        task_id, signature = re.fullmatch(r"/(.+)\.mp4\?signature=(\d+)", request.path).groups()
        task = self.find(task_id)
        require(int(signature) >= task.links - 1, "The link has expired", 403)
        return self.content(request, task)


def _fault(fault, request):
    if fault == "drop":
        return Reply(status=0)
    if fault in ("garbage", "not a video"):
        return Reply(b"<html>Please sign in to the hotel network</html>", headers={"Content-Type": "text/html"})
    return Reply({"error": {"code": fault, "message": f"Played a fault for {request.headers}"}}, fault)


def loopback_server(answer):
    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            headers = {name.lower(): value for name, value in self.headers.items()}
            body = self.rfile.read(int(headers.get("content-length", 0)))
            try:
                reply = answer(Request(self.command, self.path, headers, body))
            except Reply as raised:
                reply = raised
            if not isinstance(reply, Reply):
                reply = Reply(reply)
            if not reply.status:
                return
            content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            with suppress(ConnectionError):  # the caller may have been killed
                self.send_response(reply.status)
                for name, value in {
                    "Content-Type": "application/json",
                    "Content-Length": len(content),
                    **reply.headers,
                }.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(b"" if self.command == "HEAD" else content)

        do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = respond

        def log_message(self, *arguments):
            pass

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)

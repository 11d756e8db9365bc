"""Chat completions and decisions on loopback. Requests are held to the SDK's types, and replies are built from them.

The model behind both is the `colours` double.
"""

import json
import math
import re
import select
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from openai.types import Decision, DecisionCreateParams
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from pydantic import TypeAdapter

from tests.support.plugins.colours_scorer import leading_colour
from tests.support.providers.base import Reply, image_from

KEY = "dummy-key-0123456789"
SURE = 0.98
HANG = object()  # in a script: never answer, and note when the caller hangs up
SHAPES = {
    "/v1/chat/completions": TypeAdapter(CompletionCreateParamsNonStreaming),
    "/v1/decisions": TypeAdapter(DecisionCreateParams),
}


def completion(chances=None, refusal=None, finish_reason="length"):
    """`chances` maps each candidate for the first token to its probability."""
    top = [{"token": token, "logprob": math.log(p) if p else -9999.0} for token, p in (chances or {}).items()]
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": top[0]["token"] if top else "Yes", "refusal": refusal},
        "logprobs": {"content": [top[0] | {"top_logprobs": top}]} if top else None,
    }
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    reply = ChatCompletion(
        id="chatcmpl-1", object="chat.completion", created=0, model="vlm", choices=[choice], usage=usage
    )
    return Reply(reply.model_dump())


def decision(*probabilities):
    """None is a refusal."""
    usage = dict.fromkeys(("input_tokens", "output_tokens", "total_tokens"), 1) | {
        "input_tokens_details": {"cache_write_tokens": 0, "cached_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    answers = [{"type": "refusal"} if p is None else {"type": "predicate", "probability": p} for p in probabilities]
    return Reply(Decision(model="gpt-6-luna", answers=answers, usage=usage).model_dump())


def failure(status, message="Failed", retry_after="0.001"):
    return Reply({"error": {"message": message}}, status, {"Retry-After": retry_after})


@dataclass
class Call:
    body: dict
    headers: dict
    began: float = field(default_factory=time.monotonic)
    ended: float = math.inf
    hung_up: bool = False
    unknown_fields: set = field(default_factory=set)


class ModelServer:
    """Plays `script`, one entry a request, and answers truly for None and after its end."""

    def __init__(self):
        self.script, self.calls = [], []
        self.gate = threading.Event()  # clear it to keep true answers waiting
        self.gate.set()
        self._lock = threading.Lock()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.answer = self._answer
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.gate.set()
        self._http.shutdown()
        self._http.server_close()

    def most_at_once(self):
        return max(sum(other.began <= call.began < other.ended for other in self.calls) for call in self.calls)

    def _answer(self, handler):
        body = json.loads(handler.rfile.read(int(handler.headers["Content-Length"])))
        with self._lock:
            self.calls.append(call := Call(body, {name.lower(): value for name, value in handler.headers.items()}))
            played = self.script.pop(0) if self.script else None
        if played is HANG:
            call.hung_up = bool(select.select([handler.connection], [], [], 60)[0])
            return Reply(status=0)
        if not played:
            self.gate.wait()
        known = set(_walked(SHAPES[handler.path].validate_python(body)))
        call.unknown_fields = set(body) - known
        reply = played or _true_answer(body)
        call.ended = time.monotonic()
        return reply


def _walked(value):
    """Pydantic checks an Iterable only as it is read."""
    if isinstance(value, dict):
        return {name: _walked(part) for name, part in value.items()}
    return value if isinstance(value, str) or not hasattr(value, "__iter__") else [_walked(part) for part in value]


def _true_answer(body):
    if "questions" in body:
        image = body["input"][0]["content"][-1]["image_url"]
        return decision(*(_chance(image, question["instructions"]) for question in body["questions"]))
    if re.match(r"gpt-[5-9]", body["model"]) and body["top_logprobs"] > 5:
        return failure(400, "Invalid value for 'top_logprobs': must be less than or equal to 5.")
    *images, question = body["messages"][0]["content"]
    yes = _chance(images[-1]["image_url"]["url"], question["text"])
    return completion({"Yes": yes, "No": 1 - yes})


def _chance(image, question):
    named = re.search(r"\b(red|green|blue)\b", question.lower())
    return SURE if named and named[0] == leading_colour(np.asarray(image_from(image).resize((16, 16)))) else 1 - SURE


class _Http(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        reply = self.server.answer(self)
        if reply.status:
            with suppress(ConnectionError):
                self.send_response(reply.status)
                for name, value in ({"Content-Type": "application/json"} | reply.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode())

    def log_message(self, *_):
        pass

"""A chat endpoint on loopback that gives scripted answers, built from the SDK's own types."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from openai.types.chat import ChatCompletion


def completion(content=None, refusal=None, finish_reason="stop"):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    reply = ChatCompletion(
        id="chatcmpl-1",
        object="chat.completion",
        created=0,
        model="small-model",
        choices=[{"index": 0, "finish_reason": finish_reason, "message": message}],
        usage={"prompt_tokens": 700, "completion_tokens": 20, "total_tokens": 720},
    )
    return 200, "application/json", reply.model_dump_json()


def answer(*parts):
    """Each part is a list of events."""
    return completion(json.dumps(dict(enumerate(parts, 1))))


def failure(status, message):
    return status, "application/json", json.dumps({"error": {"message": message, "type": "error"}})


SILENCE = object()


class ChatServer:
    """Answers with `script` in order, and repeats its last entry."""

    def __init__(self):
        self.script, self.requests, self.headers = [], [], []
        self._closing = threading.Event()
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                assert self.path == "/v1/chat/completions"
                outer.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                outer.headers.append(self.headers)
                reply = outer.script.pop(0) if len(outer.script) > 1 else outer.script[0]
                if reply is SILENCE:
                    outer._closing.wait()
                    return
                status, kind, body = reply
                self.send_response(status)
                self.send_header("Content-Type", kind)
                self.send_header("retry-after-ms", "1")
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

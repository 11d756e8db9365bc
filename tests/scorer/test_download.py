"""Fetching a model, from a hub on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from neuse.errors import NotConfigured, Unavailable
from neuse_scorer.backend import Context
from neuse_scorer.backends.local import TransformersScorer
from neuse_scorer.backends.vlm.checkpoints import on_disk
from neuse_scorer.settings import ScorerSettings
from tests.support.vlm import write_tiny_checkpoint

NAME, COMMIT = "owner/tiny", "c" * 40


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path, files = self.path.partition("?")[0], self.server.files
        self.server.asked.append(path)
        status, headers, body = 200, {}, b""
        if self.server.refusal or NAME not in path:
            status, headers = (
                self.server.refusal or 404,
                {} if self.server.refusal else {"X-Error-Code": "RepoNotFound"},
            )
        elif "/resolve/" in path:
            body = files[path.partition("/resolve/")[2].partition("/")[2]]
            headers = {"ETag": hashlib.sha256(body).hexdigest(), "X-Repo-Commit": COMMIT}
        elif "/tree/" in path:
            listing = [
                {"type": "file", "path": name, "size": len(data), "oid": "0" * 40} for name, data in files.items()
            ]
            body = json.dumps(listing).encode()
        else:
            body = json.dumps({"id": NAME, "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    folder = write_tiny_checkpoint(tmp_path / "source", "smolvlm")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files = {path.name: path.read_bytes() for path in folder.iterdir()} | {"model.onnx": b"", "run.py": b""}
        server.asked, server.refusal, server.folder = [], None, folder
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def load(name=NAME, report=lambda progress: None):
    backend = TransformersScorer(ScorerSettings(scorer_model=name))
    backend.load(Context(report))
    return backend


def test_a_model_is_fetched_once_with_progress_and_named_by_its_content(hub):
    updates = []
    assert on_disk(NAME) is None
    revision = load(report=updates.append).identity().revision
    assert updates[-2].done == updates[-2].total > len(hub.files["model.safetensors"]) / 1e6
    assert not any(path.endswith((".onnx", ".py")) for path in hub.asked)
    hub.asked.clear()
    assert load().identity().revision == revision == on_disk(str(hub.folder)).revision
    assert not hub.asked


def test_an_interrupted_download_is_finished(hub):
    load()
    on_disk(NAME).weights[0].unlink()
    assert on_disk(NAME) is None
    assert load().identity().revision


def test_a_model_of_another_kind_is_refused_before_its_weights_are_fetched(hub):
    hub.files["config.json"] = b'{"model_type": "internvl_chat"}'
    with pytest.raises(NotConfigured, match="ends in -hf"):
        load()
    assert not any("safetensors" in path for path in hub.asked)


def test_failures_are_plain(hub):
    with pytest.raises(NotConfigured, match="no model called owner/other"):
        load("owner/other")
    hub.refusal = 403
    with pytest.raises(Unavailable, match="could not be downloaded"):
        load()
    (hub.folder / "model.safetensors").write_bytes(hub.files["model.safetensors"][:-100])
    with pytest.raises(NotConfigured, match="cannot be loaded"):
        load(str(hub.folder))

"""Finding a model's files: in a folder, in the Hugging Face cache, or last on the hub. Imports no torch.

checkpoint = Checkpoint.on_disk(name) or Checkpoint.download(name, report)
"""

from __future__ import annotations

import hashlib
import io
import json
import re
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from neuse.errors import NeuseError, NotConfigured, Unavailable
from neuse.v1.media_pb2 import Progress
from neuse_common.progress import Report

WANTED_FILES = ["*.json", "*.jinja", "model*.safetensors"]  # never code or pickles


@dataclass(frozen=True)
class Checkpoint:
    """A subclass says what else its kind of model needs, in `missing` and `check_config`."""

    noun: ClassVar[str] = "model"  # what messages call it
    folder: Path

    @classmethod
    def on_disk(cls, model: str) -> Self | None:
        """Return a model whose files are all here, without touching the network."""
        if (folder := Path(model).expanduser()).is_dir():
            return cls(folder)._complete(model)
        from huggingface_hub import try_to_load_from_cache

        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model):
            raise NotConfigured(f"The {cls.noun} {model} is neither a folder nor a Hugging Face name like owner/model.")
        config = try_to_load_from_cache(model, "config.json")
        if isinstance(config, str) and not (checkpoint := cls(Path(config).parent)).missing:
            return checkpoint
        return None

    @classmethod
    def download(cls, model: str, report: Report, stop_if_cancelled: Callable[[], None] = lambda: None) -> Self:
        """Fetch a model into the Hugging Face cache. An unusable one is refused before its weights are fetched."""
        from huggingface_hub import errors, hf_hub_download, snapshot_download

        report(Progress(stage=f"Downloading {model}"))
        try:
            cls(Path(hf_hub_download(model, "config.json")).parent).check_config(model)
            bar = _progress_bar(model, report, stop_if_cancelled)
            folder = snapshot_download(model, allow_patterns=WANTED_FILES, tqdm_class=bar)
        except (errors.RepositoryNotFoundError, errors.RemoteEntryNotFoundError):
            raise NotConfigured(f"Hugging Face has no model called {model}, or wants an HF_TOKEN for it.") from None
        except (CancelledError, NeuseError):
            raise
        except Exception as error:  # the hub's client lets through those of its several transports
            reason = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
            raise Unavailable(f"The model {model} could not be downloaded from Hugging Face ({reason}).") from error
        return cls(Path(folder))._complete(model)

    def check_config(self, model: str) -> None:
        """Raise NotConfigured if `config` is that of a model which cannot be used."""

    @property
    def missing(self) -> list[str]:
        return self.lacking("config.json") + [path.name for path in self.weights if not path.exists()]

    def lacking(self, *names: str) -> list[str]:
        return [name for name in names if not (self.folder / name).exists()]

    def json(self, name: str) -> dict[str, Any]:
        path = self.folder / name
        return json.loads(path.read_bytes()) if path.exists() else {}

    @cached_property
    def config(self) -> dict[str, Any]:
        return self.json("config.json")

    @cached_property
    def weights(self) -> list[Path]:
        shards = set(self.json("model.safetensors.index.json").get("weight_map", {}).values())
        return [self.folder / name for name in sorted(shards or {"model.safetensors"})]

    @cached_property
    def revision(self) -> str:
        """A hash of the weights' content, which unlike a commit id is the same on every mirror and in every copy."""
        digests = [_sha256(path) for path in self.weights]
        return digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()

    @property
    def template(self) -> str:
        path = self.folder / "chat_template.jinja"
        if path.exists():
            return path.read_text(encoding="utf-8")
        return str((self.json("chat_template.json") or self.json("tokenizer_config.json")).get("chat_template", ""))

    def _complete(self, model: str) -> Self:
        if self.missing:
            raise NotConfigured(f"The {self.noun} {model} lacks {', '.join(self.missing)}.")
        return self


class ChatCheckpoint(Checkpoint):
    @property
    def missing(self) -> list[str]:
        return super().missing + self.lacking("tokenizer.json") + ([] if self.template else ["chat_template.jinja"])


def _progress_bar(model: str, report: Report, stop_if_cancelled: Callable[[], None]) -> Any:
    from tqdm import tqdm  # type: ignore[import-untyped]

    furthest = 0.0  # the hub keeps one bar for bytes received and one for bytes written

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"file": io.StringIO(), "disable": False})

        def update(self, n: float = 1) -> None:
            stop_if_cancelled()
            super().update(n)

        def display(self, *arguments: Any, **options: Any) -> None:
            nonlocal furthest
            if self.unit == "B" and self.n > furthest:
                furthest = self.n
                report(Progress(stage=f"Downloading {model} (MB)", done=self.n / 1e6, total=self.total / 1e6))

    return Bar


def _sha256(path: Path) -> str:
    stored_as = path.resolve().name
    if re.fullmatch(r"[0-9a-f]{64}", stored_as):  # the hub's cache names a large file by its hash
        return stored_as
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

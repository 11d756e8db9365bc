"""Loading a checkpoint with transformers."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import transformers
from safetensors import SafetensorError

from neuse.errors import NotConfigured
from neuse_common.models import alone_with_transformers
from neuse_common.models.checkpoints import Checkpoint


def load_model(checkpoint: Checkpoint, kind: str, dtype: Any = "auto") -> Any:
    """`kind` names a class such as AutoModel. With "auto" the files are only mapped, and no weight is read yet."""
    with loading(checkpoint):
        model, outcome = getattr(transformers, kind).from_pretrained(
            checkpoint.folder,
            dtype=dtype,
            local_files_only=True,
            use_safetensors=True,
            use_kernels=False,  # by default transformers fetches compiled code from the hub while it loads
            output_loading_info=True,
        )
    if missing := outcome["missing_keys"]:  # transformers would fill them with random numbers
        raise NotConfigured(f"The {checkpoint.noun} in {checkpoint.folder} lacks weights, such as {min(missing)}.")
    return model


@contextmanager
def loading(checkpoint: Checkpoint) -> Iterator[None]:
    with alone_with_transformers():
        transformers.logging.disable_progress_bar()
        transformers.logging.set_verbosity_error()
        try:
            yield
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            reason = str(error).partition("\n")[0].rstrip(".")
            raise NotConfigured(f"The {checkpoint.noun} in {checkpoint.folder} cannot be loaded ({reason}).") from error

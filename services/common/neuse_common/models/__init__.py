"""Running pretrained models in this process."""

import gc
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Threads that spin while they wait starve OpenVINO's, and on a busy machine each other. Read when torch is imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

_ONE_THREAD = threading.Lock()


@contextmanager
def alone_with_transformers() -> Iterator[None]:
    """Import transformers and build its models within this.

    Its lazy imports fail in two threads at once, and while it builds a model it changes torch's global defaults.
    """
    with _ONE_THREAD:
        gc.disable()  # the imports make a million objects and no garbage
        try:
            yield
        finally:
            gc.enable()

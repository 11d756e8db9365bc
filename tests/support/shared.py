"""Real clips and prompts that may not be published. They lie beside the checkout, where available."""

from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"
needs_shared = pytest.mark.skipif(
    not (SHARED / "clips").is_dir(), reason="the real clips and prompts are not in ../shared"
)

"""The benchmarks are too slow to run here, but must keep up with the source's names."""

import pkgutil
import subprocess
import sys
from pathlib import Path

import benchmarks
from neuse_common.models.int8 import has_avx2


def test_every_benchmark_can_be_imported():
    names = {module.name for module in pkgutil.iter_modules(benchmarks.__path__)}
    names -= set() if has_avx2() else {"scorer_peers"}  # it needs OpenVINO
    program = "; ".join(f"import benchmarks.{name}" for name in sorted(names))
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=Path(__file__).parents[1], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr

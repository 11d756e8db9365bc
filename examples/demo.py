"""Checks two takes that each miss an event, then joins them into a video that has both. Writes to demo/.

The footage is made from photographs; the model, STORM, gRPC and the render are the real ones.
"""

from __future__ import annotations

import shlex
import subprocess
import sys
from pathlib import Path

from demo_footage import PROMPT, write_takes


def neuse(*arguments: object) -> int:
    words = [str(argument) for argument in arguments]
    print(f"\n$ neuse {shlex.join(words)}", flush=True)
    return subprocess.run([sys.executable, "-m", "neuse_client", *words]).returncode


def main() -> None:
    folder = Path("demo")
    folder.mkdir(exist_ok=True)
    flawed, other = write_takes(folder)
    for take in (flawed, other):
        if (status := neuse("check", take, PROMPT)) != 1:
            sys.exit(f"{take} should have been found wanting, but the check ended with status {status}.")
    sys.exit(
        neuse("fix", flawed, PROMPT, "--take", other, "-o", folder / "fixed.mp4", "--report", folder / "report.html")
    )


if __name__ == "__main__":
    main()

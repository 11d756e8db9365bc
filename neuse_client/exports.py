"""What a check or a job can write besides its video: a page, a side-by-side video and an edit for an editing program.

Exports(report=Path("shot.html")).write(client, client.check("shot.mp4", "A bird lands"))
"""

from __future__ import annotations

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from neuse.errors import NotConfigured

if TYPE_CHECKING:
    from neuse_client.client import Client
    from neuse_client.results import CheckResult, JobResult


@dataclass(frozen=True)
class Exports:
    report: Path | None = None
    compare: Path | None = None
    otio: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.report, self.compare, self.otio) if path]

    def check_available(self) -> None:
        """Refuse, before any work is paid for, an export that could not be written afterwards."""
        if self.otio and not find_spec("opentimelineio"):
            raise NotConfigured('The OTIO export needs opentimelineio; install it with: pip install "neuse[otio]"')

    def write(self, client: Client, result: CheckResult | JobResult) -> list[Path]:
        """Write the exports, and return their paths. Without a video there is only the page."""
        from neuse_client.report.story import Story

        story, written = Story.of(result), []
        if self.report:
            from neuse_client.report.page import write_page

            write_page(client, story, self.report)
            written.append(self.report)
        if self.compare and story.best.clips:
            from neuse_client.report.comparison import write_comparison

            write_comparison(client, story, self.compare)
            written.append(self.compare)
        if self.otio and story.best.clips:
            from neuse_client.report.otio import write_otio

            write_otio(client, story, self.otio)
            written.append(self.otio)
        return written

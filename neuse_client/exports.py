"""What a check or a job can write besides its video: a page, a side-by-side video, an OTIO edit and a hand-off.

Exports(report=Path("shot.html")).write(client, client.check("shot.mp4", "A bird lands"))
"""

from __future__ import annotations

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from neuse.errors import BadInput, NotConfigured
from neuse_client.handoff import FILES, Handoff
from neuse_client.results import CheckResult, JobResult

if TYPE_CHECKING:
    from neuse_client.client import Client


@dataclass(frozen=True)
class Exports:
    report: Path | None = None
    compare: Path | None = None
    otio: Path | None = None
    handoff: Path | None = None  # a folder, for a check made with `plan_by_hand`
    video: Path | None = None  # the checked file, which the hand-off's command names

    @property
    def paths(self) -> list[Path]:
        """The files that `write` may replace. The hand-off's are listed only if its folder exists."""
        in_folder = [self.handoff / name for name in FILES] if self.handoff and self.handoff.is_dir() else []
        return [path for path in (self.report, self.compare, self.otio, *in_folder) if path]

    def check_available(self) -> None:
        """Refuse, before any work is paid for, an export that could not be written afterwards."""
        if self.compare and self.compare.suffix.lower() != ".mp4":
            raise BadInput(f"Cannot write {self.compare}: the comparison is an MP4, so end its name in .mp4.")
        if self.otio and not find_spec("opentimelineio"):
            raise NotConfigured('The OTIO export needs opentimelineio; install it with: pip install "neuse[otio]"')
        if self.handoff and self.handoff.exists() and not self.handoff.is_dir():
            raise BadInput(f"Cannot write the hand-off to {self.handoff}: it is not a folder.")

    def write(self, client: Client, result: CheckResult | JobResult) -> list[Path]:
        """Write the exports, and return their paths. `omissions` explains any that are missing."""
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
        if self.handoff and isinstance(result, CheckResult) and (handoff := Handoff.of(client, result)):
            written += handoff.write(client, self.handoff, self.video or Path(result.work.video.name))
        return written

    def omissions(self, result: CheckResult | JobResult) -> list[str]:
        """Return a sentence for each export that `write` has nothing to make from."""
        from neuse_client.report.story import Story

        story = Story.of(result)
        reasons = {} if story.best.clips else dict.fromkeys([self.compare, self.otio], "There is no video.")
        if not story.plan:
            reasons[self.handoff] = story.outcome.stop_reason or "No repair was planned."
        return [f"{path} was not written. {reason}" for path, reason in reasons.items() if path]

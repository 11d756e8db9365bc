"""A repair for any generator, by hand: what to give a web app, and the command that joins its result.

result = client.preview(client.work("shot.mp4", "A bird lands, then flies away"), plan_by_hand=True)
if handoff := Handoff.of(client, result):
    handoff.write(client, Path("next"), Path("shot.mp4"))
"""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neuse.errors import NeuseError
from neuse.v1.orchestrator_pb2 import Work
from neuse_client.files import atomic_write

if TYPE_CHECKING:
    from neuse_client.client import Client
    from neuse_client.results import CheckResult

FRAME, LAST_FRAME, PROMPT, STEPS = FILES = "frame.png", "last_frame.png", "prompt.txt", "README.txt"


@dataclass(frozen=True)
class Handoff:
    work: Work
    prompt: str
    seconds: float  # the length to ask for
    cut_seconds: float
    frame: str  # the digest of a PNG to start on; empty if the video has to be made again from the start
    last_frame: str  # likewise to end on; empty unless the video's ending can stay

    @classmethod
    def of(cls, client: Client, result: CheckResult) -> Handoff | None:
        """Return the hand-off of a check made with `plan_by_hand`, or None if it has no plan."""
        if not (plan := result.plan):
            return None
        frame = client.editor.keyframe(plan.head[-1], last=True) if plan.head else ""
        last_frame = client.editor.keyframe(plan.tail[0]) if plan.tail else ""
        return cls(result.work, plan.prompt, plan.repair.segment_seconds, plan.repair.cut_seconds, frame, last_frame)

    def command(self, folder: Path, video: Path) -> str:
        """Return the shell command that joins the new footage, with the goal and the options of the check."""
        goal, check = self.work.goal, self.work.check
        words = ["neuse", "fix", _argument(video)]
        if goal.prompt:
            words.append(f" {goal.prompt}" if goal.prompt.startswith("-") else goal.prompt)  # a list is no option
        valued = {
            "--spec": goal.spec,
            "--translator": goal.translator,
            "--engine": check.engine,
            "--fps": check.samples_per_second,
            "--threshold": check.threshold,
            "--cut": round(self.cut_seconds, 4) if not self.last_frame else 0,  # a cut would reject the ending
        }
        words += [str(word) for option in valued.items() if option[1] for word in option]
        words += [word for event in goal.events for word in ("--event", event)]
        words += ["--paper"] * check.paper
        for mark in check.marks:
            end = f"{mark.end_seconds:g}" if mark.HasField("end_seconds") else "end"
            words += ["--mark", mark.proposition, "yes" if mark.holds else "no", f"{mark.start_seconds:g}", end]
        take, output = _unused(folder / "take.mp4"), _unused(video.with_name(f"{video.stem}_fixed.mp4"))
        return shlex.join([*words, "--take", _argument(take), "-o", _argument(output)])

    def steps(self, folder: Path, video: Path) -> list[str]:
        """Return what the user is to do, a sentence at a time. The last one ends in the command."""
        steps = [f"Ask any generator for {self.seconds:g} seconds of video, with the prompt in {folder / PROMPT}."]
        if self.frame:
            steps.append(f"Have it start on {folder / FRAME}, which is the frame at {self.cut_seconds:.2f} s.")
        else:
            steps.append("Give it no frame: the video has to be made again from the start.")
        if self.last_frame:
            steps.append(f"Have it end on {folder / LAST_FRAME} if it can, so that the video's ending stays.")
        return [*steps, f"Save the result as {_unused(folder / 'take.mp4')}, and run:\n{self.command(folder, video)}"]

    def write(self, client: Client, folder: Path, video: Path) -> list[Path]:
        """Write the files, and return their paths. `video` is the checked file, as the command should name it."""
        images = {folder / FRAME: self.frame, folder / LAST_FRAME: self.last_frame}
        texts = {folder / PROMPT: self.prompt, folder / STEPS: "\n".join(self.steps(folder, video))}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for path, digest in images.items():
                if digest:
                    client.media.download(digest, path)
                else:
                    path.unlink(missing_ok=True)  # an earlier round's frame would be mistaken for this one's
        except OSError as error:
            raise NeuseError(f"Cannot write {folder}: {error.strerror}.") from None
        for path, text in texts.items():
            with atomic_write(path) as partial:
                partial.write_text(f"{text}\n", encoding="utf-8", errors="surrogateescape")
        return [*filter(images.get, images), *texts]

    def to_json(self, folder: Path, video: Path) -> dict[str, Any]:
        return {
            "prompt": self.prompt,
            "seconds": self.seconds,
            "cut_seconds": self.cut_seconds,
            "frame": str(folder / FRAME) if self.frame else None,
            "last_frame": str(folder / LAST_FRAME) if self.last_frame else None,
            "command": self.command(folder, video),
        }


def _unused(path: Path) -> Path:
    """Return the path, numbered if an earlier round has taken it."""
    names = (path.with_stem(f"{path.stem}{number}") if number > 1 else path for number in count(1))
    return next(name for name in names if not name.exists())


def _argument(path: Path) -> str:
    """Return a path that cannot be taken for an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)

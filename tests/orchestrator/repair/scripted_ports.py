"""Scripted footage around the real loop and the real checker.

A video is written as one letter a second: "aab." shows a for two seconds, then b, then nothing. A "|" is a second
of another scene. The take "bbc^2" starts on the frame that ends at 2 s of the job's video, and "bbc^2-4" also ends on
the one at 4 s.
"""

import re

from benchmarks.simulation import CheckerPorts
from neuse.v1 import editor_pb2, generator_pb2, media_pb2
from neuse.v1.orchestrator_pb2 import CheckOptions, Goal, Outcome, RepairOptions, Video, Work
from neuse_orchestrator.repair import loop, validation

SURE = 0.97
RATE = 10
DOLLARS_A_SECOND = 0.02


class ScriptedPorts(CheckerPorts):
    def __init__(self, *script, lengths=(5,), joins_show=False, **capabilities):
        self.script = list(script)  # what each generation brings: a video, or a TaskFailure
        self.lengths = lengths
        self.joins_show = joins_show  # a join between different letters is a visible jump
        self.capabilities = {"text_to_video": True, "image_to_video": True, **capabilities}
        self.orders = []
        self.scored = []
        self.recorded = Outcome()

    def work(self, video, spec, takes=(), check=None, **options):
        return Work(
            video=Video(digest=video) if video else None,
            goal=Goal(prompt="the whole prompt", spec=spec),
            check=CheckOptions(**{"engine": "fast", **(check or {})}),
            repair=RepairOptions(
                generator="" if takes else "scripted",
                takes=[Video(digest=take, name=take) for take in takes],
                **options,
            ),
        )

    async def fix(self, *arguments, **options):
        work = self.work(*arguments, **options)
        await validation.validate(work, self)
        return await loop.repair(work, self)

    async def describe(self, request):
        if request.generator == "takes":
            return generator_pb2.Capabilities(supplies_takes=True)
        offers = [generator_pb2.Offer(seconds=seconds, price=_price(seconds)) for seconds in self.lengths]
        return generator_pb2.Capabilities(model="scripted", offers=offers, **self.capabilities)

    async def quote(self, order):
        return _price(order.seconds)

    async def generate(self, number, order, plan):
        assert number == len(self.orders)
        self.orders.append(order)
        video = order.take or self.script[number]
        if isinstance(video, generator_pb2.TaskFailure):
            return generator_pb2.TaskResult(failure=video)
        digest = order.take or f"{video}#{number}"
        footage = media_pb2.Clip(digest=digest, end_seconds=len(video), continues_previous=bool(order.first_frame))
        return generator_pb2.TaskResult(footage=footage, billed=_price(order.seconds))

    async def score(self, request):
        self.scored.append(request.digest)
        video = _letters(request.digest)
        times = [index / 2 for index in range(2 * len(video))]
        tracks = [
            media_pb2.Track(proposition=name, confidences=[SURE if video[int(t)] == name else 1 - SURE for t in times])
            for name in request.propositions
        ]
        return media_pb2.Scores(times=times, duration_seconds=len(video), tracks=tracks)

    async def probe(self, digest):
        return media_pb2.VideoInfo(
            width=640, height=360, duration_seconds=len(_letters(digest)), frames_per_second=RATE
        )

    async def continuation(self, goal, repair):
        return (
            " ".join("!" * demand.absent + demand.proposition for step in repair.steps for demand in step.demands)
            or "on"
        )

    async def keyframe_instruction(self, goal, repair):
        return f"add {await self.continuation(goal, repair)}"

    async def extract_keyframe(self, request):
        clip = request.clip
        return f"{clip.digest}@{clip.end_seconds if request.last else clip.start_seconds:g}"

    async def measure_seams(self, request):
        return editor_pb2.MeasureSeamsResponse(seams=map(self._seam, request.joins))

    def _seam(self, join):
        """A join is the smoother, the closer both sides are in their own takes' time."""
        before, after = join.before, join.after
        seam = editor_pb2.Seam(at_seconds=join.at_seconds, motion_jump=abs(before.end_seconds - after.start_seconds))
        differ = before.digest[int(before.end_seconds - 0.01)] != after.digest[int(after.start_seconds + 0.01)]
        if self.joins_show and differ and not after.continues_previous and not before.continues_previous:
            seam.MergeFrom(_jump(join.at_seconds))
        return seam

    async def find_cuts(self, request):
        clip = request.clip
        cut = clip.digest.find("|")
        inside = clip.start_seconds <= cut < clip.end_seconds
        return editor_pb2.FindCutsResponse(cuts=[_jump(request.at_seconds + cut - clip.start_seconds)] * inside)

    async def find_continuation(self, request):
        found = re.search(r"\^(\d+)(?:-(\d+))?", request.take)
        if not found or "^" in request.digest:
            return editor_pb2.FindContinuationResponse()
        frame = media_pb2.Clip(start_seconds=int(found[1]) - 1 / RATE, end_seconds=int(found[1]))
        return editor_pb2.FindContinuationResponse(starts_on=frame, resume_seconds=found[2] and int(found[2]))

    async def find_matching_frames(self, request):
        return editor_pb2.FindMatchingFramesResponse()

    async def record(self, outcome):
        self.recorded.CopyFrom(outcome)


def _letters(digest):
    return re.split("[#^]", digest)[0]


def _jump(seconds):
    return editor_pb2.Seam(at_seconds=seconds, kind="FLAW_KIND_JUMP", flaw=f"a visible jump at {seconds:.1f} s")


def _price(seconds):
    return media_pb2.Cost(seconds=seconds, dollars=seconds * DOLLARS_A_SECOND)


def edit(draft):
    return [(clip.digest, round(clip.start_seconds, 3), round(clip.end_seconds, 3)) for clip in draft.clips]


def story(draft):
    """Return the letters that a draft shows, in order and without repeats."""
    letters = [
        clip.digest[int(clip.start_seconds + tenth / 10 + 0.05)]
        for clip in draft.clips
        for tenth in range(round((clip.end_seconds - clip.start_seconds) * 10))
    ]
    return "".join(now for before, now in zip([None, *letters], letters, strict=False) if now not in (before, "."))

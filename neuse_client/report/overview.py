"""The first screen of a result: what was wrong, what changed, and what to do next."""

from __future__ import annotations

from dataclasses import dataclass

from neuse.v1.checker_pb2 import ANSWER_UNSURE
from neuse.v1.orchestrator_pb2 import Draft
from neuse_client.report.story import Story, passes, placed
from neuse_client.report.wording import cost, counted, dollars, seconds

MAX_NAMED_CLIPS = 4
_STOPPED = {"failed": "The job failed", "cancelled": "The job was cancelled", "paused": "The job is paused"}


@dataclass(frozen=True)
class Advice:
    text: str
    command: str = ""  # what does it in a terminal


@dataclass(frozen=True)
class Overview:
    tone: str  # a class in base.css
    headline: str
    wrong: list[str]
    changed: list[str]
    advice: list[Advice]  # the most promising first

    @classmethod
    def of(cls, story: Story) -> Overview:
        return cls(*_headline(story), _wrong(story), _changed(story), _advice(story))


def answer_for(draft: Draft) -> tuple[str, str]:
    """Return the tone and the words for a draft's verdict."""
    if passes(draft):
        return "good", "Passes"
    return ("warn", "Cannot tell") if draft.verdict.unsure and not draft.flaws else ("bad", "Fails")


def _headline(story: Story) -> tuple[str, str]:
    best = story.best
    if story.running:
        return "busy", "Still running"
    if story.state in _STOPPED:
        return "warn", _STOPPED[story.state]
    if not best.HasField("verdict"):
        return "warn", "No video yet"
    if story.satisfied:
        return "good", "Repaired" if story.changed else "Shows the prompt"
    if answer_for(best)[0] == "warn":
        return "warn", "Cannot tell whether the repair worked" if story.changed else "Cannot tell"
    if _improved(story):
        return "bad", "Improved, but not yet right"
    if story.repairs:
        return "bad", f"Not repaired after {counted(len(story.repairs), 'attempt')}"
    return "bad", "Not repaired" if story.job_id and story.work.HasField("video") else "Does not show the prompt"


def _improved(story: Story) -> bool:
    """A video that only lost what the user cut off has changed, but not improved."""
    return story.changed and any(clip.digest != story.work.video.digest for clip in story.best.clips)


def _set_aside(story: Story) -> list[str]:
    """Return the flaws of the first edit that met the formula, if neuse has found nothing better."""
    drafts = (done.draft for done in story.outcome.rounds if not story.satisfied and not done.kept)
    return next(
        ([*each.flaws] for each in drafts if each.flaws and each.verdict.probability >= each.verdict.threshold), []
    )


def _wrong(story: Story) -> list[str]:
    before = story.outcome.before
    if not before.HasField("verdict"):
        return ["No video has been checked yet." if story.running else "No video was checked."]
    sentences = [] if passes(before) else [before.verdict.summary, *before.flaws]
    if story.work.repair.HasField("cut_seconds") and story.work.repair.cut_seconds < before.scores.duration_seconds:
        sentences.append(f"You asked to replace all after {seconds(story.work.repair.cut_seconds)}.")
    if _improved(story) and not story.satisfied:
        sentences.append(f"After the repair: {story.best.verdict.summary}")
    return list(dict.fromkeys([*sentences, *story.best.flaws])) or [f"Nothing. {before.verdict.summary}"]


def _changed(story: Story) -> list[str]:
    if not story.job_id:
        return []
    flaws = _set_aside(story)
    aside = [f"An edit that shows the prompt was set aside. {' '.join(flaws)}"] if flaws else []
    if story.changed:
        allowed = [f"It has {seam.flaw}." for seam in story.outcome.video.seams if seam.flaw]
        return [_edit(story), *allowed, *story.outcome.video.notes, *aside]
    if not story.work.HasField("video") and story.best.clips and not story.repairs:
        return ["A first video was generated.", *story.outcome.video.notes]
    if story.running:
        return ["Nothing yet."]
    if not story.repairs:
        return ["Nothing."]
    failed = sum(bool(done.failure) for done in story.repairs)
    paid = f", for {dollars(story.cost.dollars)}" if story.cost.dollars else ""
    without = f" {failed} of them brought no footage." if failed else ""
    return [f"Nothing. {counted(len(story.repairs), 'attempt')} gave no better video{paid}.{without}", *aside]


def _is_another_take(story: Story) -> bool:
    return bool(story.work.repair.takes) and any([done.footage] == story.best.clips for done in story.outcome.rounds)


def _edit(story: Story) -> str:
    clips = list(placed(story.best.clips))
    if _is_another_take(story):
        return f"The video is now the take {story.source_names[story.best.clips[0].digest]}, uncut."
    parts = [
        f"{story.source_names[clip.digest]} from {seconds(clip.start_seconds)} to {seconds(clip.end_seconds)}"
        for _, _, clip in clips[:MAX_NAMED_CLIPS]
    ]
    if len(clips) > MAX_NAMED_CLIPS:
        parts.append(counted(len(clips) - MAX_NAMED_CLIPS, "more clip"))
    return f"The video is now {', then '.join(parts)}."


def _advice(story: Story) -> list[Advice]:
    best = story.best
    if story.running:
        return [Advice("Wait: this is the job as far as it has come.", f"neuse jobs watch {story.job_id}")]
    if story.state in _STOPPED:
        first = "Put right what stopped the job, and resume it." if story.state == "failed" else "Resume the job."
        return [Advice(f"{first} Its finished work is kept.", f"neuse jobs resume {story.job_id}")]
    if story.satisfied:
        joins = [seconds(start) for start, _, _ in placed(best.clips) if start][:MAX_NAMED_CLIPS]
        return [Advice(f"Watch the video at {' and '.join(joins)}, where it is joined." if joins else "Use the video.")]
    advice = []
    if story.outcome.translation.doubtful:
        advice.append(Advice("The prompt may have been misread. Correct the events first.", "--event"))
    if best.HasField("verdict"):
        advice += _ways_to_repair(story)
    if story.price and story.price.seconds:
        advice.append(Advice(f"The plan below can be bought: {cost(story.price)}."))
    return advice


def _ways_to_repair(story: Story) -> list[Advice]:
    verdict = story.best.verdict
    if verdict.unsure:
        doubts = [step for step in verdict.steps if step.answer == ANSWER_UNSURE]
        look = f"the frame at {seconds(doubts[0].at_seconds)}" if doubts else "the video"
        return [Advice(f"Look at {look}, and say whether the event is there. Buy nothing before that.", "--mark")]
    if _set_aside(story):
        by_hand = Advice("Make a clip that starts on the frame at the cut.", "neuse check --handoff DIR")
        allow = Advice("If a visible cut is acceptable, allow it.", "--allow-cuts")
        return [by_hand, allow] if allow.command in story.outcome.stop_reason else [by_hand]
    overrule = Advice("If you can see the event, overrule the verdict.", "--mark")
    if any(done.plan.prompt and done.footage.digest for done in story.repairs) and not _improved(story):
        return [
            Advice("Look at the attempts before you buy more. If one shows the event, reword it.", "--event"),
            Advice("If none does, this generator may not manage it: try another model, or other words.", "--model"),
            Advice("Or make the clip yourself, from the frame at the cut.", "neuse check --handoff DIR"),
        ]
    keep = f"Keep the first {seconds(verdict.cut_seconds)}, and replace the rest" if verdict.cut_seconds else ""
    return [Advice(f"{keep or 'Replace the video'} with another take or a new clip.", "neuse fix"), overrule]

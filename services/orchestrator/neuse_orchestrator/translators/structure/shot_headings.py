"""What opens a part of a prompt: "[00:02-00:05]", "Seconds 4 to 6", "Shot 2 (3s)", "3."."""

from __future__ import annotations

import re

from neuse_orchestrator.translators.structure.passages import Part

_CLOCK = r"0?[01]:\d\d(?::\d\d)?(?:\.\d+)?"  # not "9:16", which is a shape
_TIME = rf"(?:{_CLOCK}|\d{{1,3}}(?:\.\d+)?)"
_UNIT = r"(?: ?(?:seconds?|secs?|s)\b| ?秒)"
_TO = r" ?(?:-+>?|~|to|至|到) ?"
_SPAN = (
    rf"(?:from |第)?(?:(?:seconds?|secs?|t ?=) ?{_TIME}{_UNIT}?{_TO}{_TIME}{_UNIT}?|{_TIME}{_UNIT}?{_TO}{_TIME}{_UNIT}"
    rf"|{_CLOCK}{_TO}{_CLOCK}|\d+\.\d+{_TO}\d+\.\d+|(?<=\[){_TIME}{_TO}{_TIME}(?=\]))"
)
_MOMENT = rf"(?:at |t ?= ?)?(?:{_CLOCK}{_UNIT}?|{_TIME}{_UNIT})"
_OPENING = r"(?:^|(?<=[.!?;。:|\"\])])|(?<=[\])|:-] ))[ \t]*(?:[-*] +|\d\d?[.)] +)?"  # of a line or a sentence
_CLOSING = r"[ \t]*[-:|/,.]*[ \t]*"
_NUMBER = (
    r"(?:\d\d?[a-c]?|(?-i:[A-H]|[IVX]{2,4})|one|two|three|four|five|six|seven|eight|nine|ten|[一二三四五六七八九])"
)
_SHOT = r"shot|scene|panel|clip|cut|cena|escena|szene|plan|镜头|分镜|场景"
_BEAT = r"beat|step|part|act|segment|frame|sequence|stage|phase"
_ORDINAL = r"first|second|third|fourth|fifth|sixth|next|final|last|opening|closing"
_CUT = r"(?:(?:then|hard|smash|jump|quick|match) )?cut(?: to)?[:,]?\s+"
_HEADING = re.compile(
    rf"(?P<cut>{_OPENING}{_CUT})?"
    rf"(?:(?:{_OPENING}|(?=[\[(]))[\[(]?"
    rf"(?:(?:(?P<shot>{_SHOT})|{_BEAT})[ _#]*{_NUMBER}(?= *(?:[-:|/,.\[\]()]|$))|(?P<nth>{_ORDINAL}) (?:shot"
    r"|scene)(?= *[:(]))"
    rf"[\])]?(?:[ :,-]*[\[(]?(?P<length>{_TIME}){_UNIT} *(?:[\]):]|- ))?{_CLOSING}"
    rf"|(?(cut)|{_OPENING})(?:time(?:stamp|code)?: *)?"
    rf"(?P<bare>{_SPAN}|{_MOMENT}(?= *(?:[-:|]|$))|{_CLOCK}(?= ))[\])]?{_CLOSING}"
    rf"|[\[(] *(?P<bracketed>{_SPAN}|{_MOMENT}) *(?:[\])]|(?=[,|])){_CLOSING}"
    r"|(?:^[ \t]*|(?<=\s))(?P<item>\d{1,3})[.):][ \t]+)",
    re.IGNORECASE | re.MULTILINE,
)
_LONGEST_GAP = 10  # seconds from one time to the next; "(30s)" after a name is an age


def times_in(text: str) -> list[float]:
    times = []
    for found in re.findall(_TIME, text):
        units = [float(unit) for unit in found.split(":")]
        times.append(sum(unit * 60**place for place, unit in enumerate(reversed(units))))
    return times


def split_at_headings(text: str) -> list[str | Part]:
    """Return the text between headings, with an empty Part for each heading. "Shot 1 [0-3s]" is a single heading."""
    pieces: list[str | Part] = []
    position, latest, item = 0, 0.0, 0
    last: Part | None = None
    last_was_timed = False
    numbered = all(
        heading["item"] for heading in _HEADING.finditer(text)
    )  # a numbered list inside a shot is not more shots
    for heading in _HEADING.finditer(text):
        before, times = text[position : heading.start()], times_in(heading["bare"] or heading["bracketed"] or "")
        if heading["item"]:
            opens_line = text[: heading.start()].rstrip(" \t")[-1:] in "\n.:"
            if not numbered or not (opens_line or (item and int(heading["item"]) == item + 1)):
                continue  # as in "counts to 3."
            item = int(heading["item"])
        if len(times) == 1 and re.search(r"(?i)(?:duration|length)\W*$", before):
            continue
        adjoins = not before.strip() or (bool(times) and "\n" not in before.strip())
        joins = (
            last is not None and adjoins and last_was_timed != bool(times) and not (times and last.start is not None)
        )
        ends_clause = heading["bracketed"] and re.search(r"\w *$", before) and re.search(r"[.,] *$", heading[0])
        if times and (times[0] > latest + _LONGEST_GAP or (ends_clause and not joins)):
            continue  # "he sits (3-6s)." is read with the sentence
        if not (joins and last):
            last = Part()
        pieces += [before] if joins else [before, last]
        last.new_shot |= bool(heading["shot"] or heading["nth"] or heading["cut"])
        last.duration = times_in(heading["length"])[0] if heading["length"] else last.duration
        if times:
            last.start, last.end, latest = min(times), max(times) if times[1:] else None, max(times)
        position, last_was_timed = heading.end(), bool(times)
    return [*pieces, text[position:]]

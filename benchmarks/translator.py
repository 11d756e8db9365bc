"""How well and how fast a translator reads prompts: `python -m benchmarks.translator [--translator NAME] [--json]`.

The prompts are JSON lines in one folder: prompts in the styles that people write, and those of StoryEval, NeuS-V and
TC-Bench. The first byte of each prompt's SHA-256 splits them: the even half (`development`) was read while the
translators were written, and the odd half (`held_out`) is only ever counted. Keep it so: this program prints no prompt.

- `formulas` is how many gave a formula that the checker accepts, `refused` how many gave the message that nothing can
  be seen or was understood, and `invalid` how many gave a formula that the checker refused.
- `right` (prompts as written) is how many have at most 6 statements, each pattern of `main` in one of them and `never`
  in none, THEN between the main events if they are `ordered`, and a window on each if they have `windows`.
  `statements_right` leaves out order and windows. `silently_wrong` is how many are not right, and neither refused nor
  doubtful. Those in other languages are counted apart.
- `events_match` (StoryEval) is how many have as many events as the authors list, where each of ours also has at least
  half of the content words of the authors' event in the same place.
- `two_states` (TC-Bench) is how many have a formula of at least two steps: a start and an end.
- `median_seconds` and `longest_seconds` leave out the slowest prompt, which loads the model. Answers are kept in
  NEUSE_HOME, so time a run in an empty one.
"""

import argparse
import asyncio
import hashlib
import json
import re
import statistics
import time
from collections import Counter, defaultdict
from itertools import pairwise, product
from pathlib import Path

from neuse.errors import BadInput
from neuse.v1.checker_pb2 import ParseRequest
from neuse.v1.orchestrator_pb2 import Goal
from neuse_checker import calls
from neuse_orchestrator.translators import translate

PROMPTS = Path(__file__).resolve().parents[2] / "shared" / "prompts"
HALVES = ("development", "held_out")
FILLER = {"a", "an", "the", "and", "then", "finally", "first", "it", "its", "is", "are", "to", "of"}
MOST_STATEMENTS = 6


class InvalidFormula(Exception):
    pass


async def parse(spec):
    try:
        return calls.parse(ParseRequest(spec=spec))
    except BadInput as error:
        raise InvalidFormula from error


def content(text):
    return {word.removesuffix("s") for word in re.findall(r"[a-z]+", text.lower()) if word not in FILLER}


def events_match(ours, theirs):
    return len(ours) == len(theirs) and all(
        2 * len(content(own) & content(wanted)) >= len(content(wanted))
        for own, wanted in zip(ours, theirs, strict=True)
    )


def faults(row, translation):
    """Name what is wrong with the reading of a prompt as written."""
    spec, statements = translation.spec, translation.propositions
    mains = [[text for text in statements if re.search(pattern, text, re.IGNORECASE)] for pattern in row["main"]]
    if (
        len(statements) > MOST_STATEMENTS
        or not all(mains)
        or any(re.search(f"(?i){row['never']}", text) for text in statements)
    ):
        return {"statements"}
    in_order = any(all(precedes(spec, *pair) for pair in pairwise(chosen)) for chosen in product(*mains))
    timed = all(any(re.search(rf'\] (?:NOT )?"{re.escape(text)}"', spec) for text in main) for main in mains)
    return {
        name
        for name, wrong in (("order", row["ordered"] and not in_order), ("windows", row["windows"] and not timed))
        if wrong
    }


def precedes(spec, first, second):
    """Whether a THEN chain has the two statements in this order, or their windows begin in it."""
    first, second = (re.escape(f'"{text}"') for text in (first, second))
    if re.search(rf'{first}\)?(?: THEN (?:NOT )?"[^"]*")* THEN \(?(?:NOT )?{second}', spec):
        return True
    starts = [re.search(rf"(?:EVENTUALLY|ALWAYS)\[([\d.]+)[^\]]*\] {text}", spec) for text in (first, second)]
    return all(starts) and float(starts[0][1]) < float(starts[1][1])


async def outcomes(row, translator):
    try:
        translation = await translate(Goal(prompt=row["prompt"], translator=translator), parse)
    except (BadInput, InvalidFormula) as error:
        return {"refused" if isinstance(error, BadInput) else "invalid": 1}
    found = {"formulas": 1, "doubtful": translation.doubtful}
    if "main" in row:
        wrong = faults(row, translation)
        silent = bool(wrong) and not translation.doubtful
        found |= {"right": not wrong, "statements_right": "statements" not in wrong, "silently_wrong": silent}
    elif "events" in row:
        found["events_match"] = events_match(translation.events, row["events"])
    elif "start" in row:
        found["two_states"] = len((await parse(translation.spec)).steps) >= 2
    return found


async def measure(folder=PROMPTS, translator="", sets=(), halves=HALVES):
    counts, seconds = defaultdict(lambda: defaultdict(lambda: Counter(prompts=0, formulas=0, refused=0, invalid=0))), []
    for path in sorted(path for path in folder.glob("*.jsonl") if not sets or path.stem in sets):
        for row in map(json.loads, path.read_text("utf-8").splitlines()):
            half = HALVES[hashlib.sha256(row["prompt"].encode()).digest()[0] % 2]
            if half in halves:
                started = time.perf_counter()
                name = f"{path.stem}_other_languages" if row.get("kind") == "non-english" else path.stem
                counts[name][half].update(prompts=1, **await outcomes(row, translator))
                seconds.append(time.perf_counter() - started)
    seconds.remove(max(seconds))
    return {
        "sets": counts,
        "median_seconds": round(statistics.median(seconds), 4),
        "longest_seconds": round(max(seconds), 2),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--prompts", type=Path, default=PROMPTS, help="the folder of .jsonl files")
    parser.add_argument("--translator", default="", help="if not the default")
    parser.add_argument("--set", action="append", default=[], help="only this file, named without .jsonl")
    parser.add_argument("--half", choices=HALVES, help="only this half")
    arguments = parser.parse_args()
    if not any(arguments.prompts.glob("*.jsonl")):
        parser.error(f"there are no .jsonl files in {arguments.prompts}")
    halves = [arguments.half] if arguments.half else HALVES
    result = asyncio.run(measure(arguments.prompts, arguments.translator, arguments.set, halves))
    if arguments.json:
        print(json.dumps(result))
        return
    for name, found in result["sets"].items():
        for half, figures in sorted(found.items()):
            print(f"{name:26} {half:12}", "  ".join(f"{key} {value}" for key, value in figures.items()))
    print(f"median {result['median_seconds']} s a prompt, longest {result['longest_seconds']} s")


if __name__ == "__main__":
    main()

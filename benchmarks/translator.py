"""How well and how fast the rules read public prompts: `python -m benchmarks.translator [--json]`.

The prompts are those of StoryEval, NeuS-V and TC-Bench, as JSON lines in one folder. The first byte of each prompt's
SHA-256 splits them: the even half (`development`) was read while the rules were written, and the odd half (`held_out`)
is only ever counted. Keep it so: this program prints no prompt.

- `formulas` is how many gave a formula that the checker accepts, `refused` how many gave the message that nothing can
  be seen or was understood, and `invalid` how many gave a formula that the checker refused.
- `events_match` (StoryEval) is the share with as many events as the authors list, where each of ours also has at
  least half of the content words of the authors' event in the same place.
- `two_states` (TC-Bench) is the share whose formula has at least two steps: a start and an end.
- `first_seconds` is the CPU time of a fresh translator's first prompt, imports included, and `median_seconds` that of
  the later ones. Both include the checker's parse.
"""

import argparse
import asyncio
import hashlib
import json
import re
import statistics
import time
from collections import Counter
from pathlib import Path

from neuse.errors import BadInput
from neuse.v1.checker_pb2 import ParseRequest
from neuse.v1.orchestrator_pb2 import Goal
from neuse_checker import calls
from neuse_orchestrator.translators import translate

PROMPTS = Path(__file__).resolve().parents[2] / "shared" / "prompts"
FILLER = {"a", "an", "the", "and", "then", "finally", "first", "it", "its", "is", "are", "to", "of"}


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


async def score(rows, seconds):
    counts = Counter(prompts=len(rows), formulas=0, refused=0, invalid=0)
    hits = 0
    for row in rows:
        started = time.process_time()
        try:
            translation = await translate(Goal(prompt=row["prompt"], translator="rules"), parse)
        except (BadInput, InvalidFormula) as error:
            counts["refused" if isinstance(error, BadInput) else "invalid"] += 1
            continue
        seconds.append(time.process_time() - started)
        counts["formulas"] += 1
        if "events" in row:
            hits += events_match(translation.events, row["events"])
        elif "start" in row:
            hits += len((await parse(translation.spec)).steps) >= 2
    figure = "events_match" if "events" in rows[0] else "two_states" if "start" in rows[0] else None
    return {**counts, **({figure: round(hits / len(rows), 3)} if figure else {})}


async def measure(folder=PROMPTS):
    sets, seconds = {}, []
    for path in sorted(folder.glob("*.jsonl")):
        rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
        sets[path.stem] = {
            half: await score(
                [row for row in rows if hashlib.sha256(row["prompt"].encode()).digest()[0] % 2 == odd],
                seconds,
            )
            for odd, half in enumerate(("development", "held_out"))
        }
    timing = {"first_seconds": round(seconds[0], 3), "median_seconds": round(statistics.median(seconds[1:]), 4)}
    return {"sets": sets, **timing}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--prompts", type=Path, default=PROMPTS, help="the folder of .jsonl files")
    arguments = parser.parse_args()
    if not any(arguments.prompts.glob("*.jsonl")):
        parser.error(f"there are no .jsonl files in {arguments.prompts}")
    result = asyncio.run(measure(arguments.prompts))
    if arguments.json:
        print(json.dumps(result))
        return
    for name, halves in result["sets"].items():
        for half, figures in halves.items():
            print(f"{name:10} {half:12}", "  ".join(f"{key} {value}" for key, value in figures.items()))
    print(f"first prompt {result['first_seconds']} s, later ones {result['median_seconds']} s (CPU time)")


if __name__ == "__main__":
    main()

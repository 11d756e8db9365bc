"""Random formulas and scores, and docs/formulas.md carried out literally: one world, one moment at a time.

Formulas here are tuples, so that nothing but the confidence of a transition is shared with the product.
"""

from functools import cache
from itertools import pairwise, product
from math import prod

import numpy as np

from neuse.v1.media_pb2 import Scores, Track
from neuse_checker.model.order import transition_confidences

WINDOWS = {
    "[0s,40%]": lambda length: (0, 0.4 * length),
    "[50%,end]": lambda length: (length / 2, length),
    "[1s,2.3s]": lambda length: (1, 2.3),
    "[end-1s,end]": lambda length: (length - 1, length),
}


def random_moment(rng, names):
    if rng.random() < 0.25:
        return rng.choice(["AND", "OR"]), random_moment(rng, names), random_moment(rng, names)
    return ("NOT", rng.choice(names)) if rng.random() < 0.3 else rng.choice(names)


def random_formula(rng, depth, names="abc"):
    if depth == 0 or rng.random() < 0.1:
        return random_moment(rng, names)
    word = rng.choice(["NOT", "NEXT", "AND", "AND", "OR", "IMPLIES", "UNTIL", "THEN", "ALWAYS", "EVENTUALLY"])
    if word == "THEN":
        return word, *(random_moment(rng, names) for _ in range(rng.randint(2, 3)))
    operands = [random_formula(rng, depth - 1, names) for _ in range(1 if word in UNARY else 2)]
    if word in ("ALWAYS", "EVENTUALLY") and rng.random() < 0.4:
        word += rng.choice(list(WINDOWS))
    if word == "UNTIL":  # a THEN right under it is a special case, which has examples of its own
        operands[1] = ("OR", operands[1], random_moment(rng, names))
    return word, *operands


UNARY = ("NOT", "NEXT", "ALWAYS", "EVENTUALLY")


def random_scores(rng, count, steps=(0.3, 0.5, 0.5, 0.7, 1.1), names="abc"):
    times = [0.0]
    for _ in range(count):
        times.append(round(times[-1] + rng.choice(steps), 6))
    levels = [lambda: 0, lambda: 1, rng.random, rng.random]
    tracks = [Track(proposition=name, confidences=[rng.choice(levels)() for _ in range(count)]) for name in names]
    return Scores(times=times[:-1], duration_seconds=times[-1], tracks=tracks)


def text(formula):
    if isinstance(formula, str):
        return f'"{formula}"'
    word, *operands = formula
    return f"({word} {text(operands[0])})" if len(operands) == 1 else f"({f' {word} '.join(map(text, operands))})"


def names_in(formula):
    return [formula] if isinstance(formula, str) else list(dict.fromkeys(n for f in formula[1:] for n in names_in(f)))


def is_moment(formula):
    return isinstance(formula, str) or (
        formula[0] in ("NOT", "AND", "OR", "IMPLIES") and all(map(is_moment, formula[1:]))
    )


def wants_presence(formula):
    if isinstance(formula, str):
        return True
    word, *operands = formula
    if word == "IMPLIES":
        return wants_presence(("NOT", operands[0])) or wants_presence(operands[1])
    if word != "NOT":
        return any(map(wants_presence, operands))
    if isinstance(inner := operands[0], str):
        return False
    if inner[0] == "IMPLIES":
        return wants_presence(inner[1]) or wants_presence(("NOT", inner[2]))
    return wants_presence(inner[1]) if inner[0] == "NOT" else any(wants_presence(("NOT", part)) for part in inner[1:])


def without_margins(start, end, length):
    start, end = max(start, 0), min(end, length)
    margin = min(0.2, (end - start) / 4)
    return start + margin if start > 0 else 0, end - margin if end < length else length


def holds(formula, tracks, times, length, bar=0.5, paper=False):
    """Whether the formula holds in the world with this bar. Every window must lie inside the video.

    `tracks[name][i]` is a confidence from `times[i]` on. A denial is judged against the opposite bar.
    """
    ends, count = [*times[1:], length], len(times)
    seconds = np.array([ends]) - times
    scenes = [[track[i] > 0.5 for track in tracks.values()] for i in range(count)]

    def inside(word):
        start, end = WINDOWS[word[word.index("[") :]](length) if "[" in word else (0, length)
        start, end = (start, end) if paper else without_margins(start, end, length)
        return [i for i in range(count) if ends[i] > start + 1e-9 and times[i] < end - 1e-9]

    def confidence(moment):
        if isinstance(moment, str):
            return np.array([tracks[moment]])
        one, two = confidence(moment[1]), confidence(moment[-1])
        parts = {"NOT": 1 - one, "AND": np.minimum(one, two), "OR": np.maximum(one, two)}
        return parts[moment[0]]

    def chain(steps, cells, bar, number=0):
        pair, others = steps[number : number + 2], steps[:number] + steps[number + 2 :]
        for i in (i for i in cells if at(pair[0], i, bar)):
            if len(pair) == 1:
                return True
            since = i + 1
            if not paper:
                recurs = bool({*names_in(("", *pair))} & {*names_in(("", *others))})
                [transitions] = transition_confidences(*map(confidence, pair), seconds, recurs)
                since = next((j for j in range(i, count) if transitions[j] > bar), count)
            if chain(steps, [j for j in cells if j >= since], bar, number + 1):
                return True
        return False

    @cache
    def at(formula, now, bar):
        if isinstance(formula, str):
            return tracks[formula][now] > bar
        word, first, *others = formula
        later = [i for i in inside(word) if i >= now]
        if word in ("NOT", "IMPLIES"):
            return not at(first, now, round(1 - bar, 9)) or (word == "IMPLIES" and at(others[0], now, bar))
        if word in ("AND", "OR"):
            return (all if word == "AND" else any)(at(part, now, bar) for part in formula[1:])
        if word == "NEXT":
            return at(first, next((i for i in later[1:] if paper or scenes[i] != scenes[now]), count - 1), bar)
        if word == "THEN":
            return chain(formula[1:], later, bar)
        if word == "UNTIL":
            stops = next((i for i in later if not at(first, i, bar)), count - 1)
            if any(at(others[0], i, bar) for i in range(now, stops + 1)):
                return True
            if paper or not is_moment(first) or not wants_presence(first):
                return False
            lapses = [i for i in range(1, stops + 1) if at(first, i - 1, bar) and not at(first, i, bar)]
            return any(
                at(others[0], i, bar) and not any(at(first, j, bar) for j in range(stops, i))
                for i in range(stops + 1, count)
                if lapses and times[i] - times[lapses[-1]] <= 0.75 + 1e-9
            )
        if word.startswith("ALWAYS"):
            return all(at(first, i, bar) for i in later)
        if not isinstance(first, str) and first[0] == "THEN":
            return chain(first[1:], later, bar)
        return any(at(first, i, bar) for i in later)

    return at(formula, 0, bar)


def probability(formula, scores):
    length = scores.duration_seconds
    spans = [without_margins(*window(length), length) for window in WINDOWS.values()]
    edges = {round(edge, 9) for span in spans for edge in span if 0 < edge < length - 1e-9}
    times = sorted({*scores.times, *edges})
    samples = [sum(start <= time for start in scores.times) - 1 for time in times]
    tracks = {t.proposition: [t.confidences[i] for i in samples] for t in scores.tracks}
    tracks = {name: tracks[name] for name in names_in(formula)}

    @cache
    def passes(world):
        return holds(formula, tracks, times, length, (world + 0.5) / 1000)

    def count(first, last):
        """Worlds that agree and lie close together are taken to agree with those between them."""
        if last - first <= 10 and passes(first) == passes(last) and not levels & set(range(first, last + 1)):
            return passes(first) * (last - first)
        middle = (first + last) // 2
        return passes(first) if middle == first else count(first, middle) + count(middle, last)

    levels = {round(1000 * side) for track in tracks.values() for value in track for side in (value, 1 - value)}
    return (count(0, 999) + passes(999)) / 1000


def paper_probability(formula, scores):
    tracks = {track.proposition: track.confidences for track in scores.tracks}
    names, total = names_in(formula), 0
    letters = [
        frozenset(n for n, bit in zip(names, bits, strict=True) if bit) for bits in product((0, 1), repeat=len(names))
    ]
    for states in product(letters, repeat=len(scores.times)):
        chance = prod(tracks[n][i] if n in state else 1 - tracks[n][i] for i, state in enumerate(states) for n in names)
        truths = {name: [name in state for state in states] for name in names}
        total += chance and chance * holds(formula, truths, list(scores.times), scores.duration_seconds, paper=True)
    return total


def median_filtered(scores, track):
    """The glitch filter, by counting hundredths of a second. Times must be whole fiftieths."""
    edges = [round(time * 100) for time in [*scores.times, scores.duration_seconds]]
    values = scores.tracks[track].confidences
    ticks = [value for value, (start, end) in zip(values, pairwise(edges), strict=True) for _ in range(start, end)]
    result = []
    for start in edges[:-1]:
        value, end = ticks[start], start
        while start and ticks[start - 1] == value:
            start -= 1
        while end < len(ticks) and ticks[end] == value:
            end += 1
        low = max(min((start + end) // 2 - 30, len(ticks) - 60), 0)
        near = sorted(ticks[low : low + 60])
        result.append(value if end - start >= 30 else min(max(value, near[len(near) // 2 - 1]), near[len(near) // 2]))
    return result

"""How often a verdict from a plain prompt is right about order: `python -m benchmarks.order [--json]`.

Each clip of `--order` is checked against its own story, the story swapped and a story whose last step never happens;
then played backwards, and frozen at its middle frame, against its own story. The clips of `--clips` are checked against
their prompts. Prompts go through the default translator, clips through the scorer's pipeline, and both through STORM.

The groups are dealt into five folds, and each is judged under an `over_time` calibration fitted to the other four.
`--save` writes the profile fitted to all, which is how the shipped one is made. `--whole-tracks` shows the model
every frame of the grid, as `neuse score` does, and `--every N` takes only each Nth group. Answers and translations are
kept in `--cache`.
"""

import argparse
import json
import re
import sys
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.order_cases import clip_cases, digest_of, order_cases, translations
from benchmarks.scorer_clips import CLIPS
from neuse.v1.checker_pb2 import VerifyRequest
from neuse_checker import calls
from neuse_common import video
from neuse_scorer.backend import Context
from neuse_scorer.calibration.fitting import FOLDS, sweep
from neuse_scorer.calibration.over_time import Example, fit_over_time
from neuse_scorer.calibration.profile import find_profile
from neuse_scorer.claims import Claim, claims
from neuse_scorer.pipeline import Pipeline
from neuse_scorer.settings import ScorerSettings
from neuse_scorer.video_answers import Sampling


def wanted(translation):
    """Return the statements that a formula wants to see, in order."""
    texts = dict.fromkeys(re.findall(r'(?<!NOT )"([^"]+)"(?=$|[ )])', translation["spec"]))
    return [text for text in texts if text in translation["propositions"] and claims(text) == [Claim(text, False)]]


def examples_of(story, path, formulas, answers_to):
    """The story's statements are shown, in its steps' spans if they match in number. A missing last step is not."""
    shown, spans = wanted(formulas[story["prompt"]]), [(step["from"], step["to"]) for step in story["steps"]]
    unshown = [text for text in wanted(formulas[story["missing"]])[1:][-1:] if text not in shown]
    answers, duration = answers_to(path, shown + unshown), video.probe(path).duration
    for place, text in enumerate(shown):
        timed = ([spans[place]], spans[:place] + spans[place + 1 :]) if len(shown) == len(spans) else ()
        yield Example(answers[text], duration, True, story["group"], *timed)
    yield from (Example(answers[text], duration, False, story["group"]) for text in unshown)


def summary(verdicts, true_verdicts=None):
    passed, unsure = (np.mean([getattr(verdict, name) for verdict in verdicts]) for name in ("satisfied", "unsure"))
    figures = {"cases": len(verdicts), "pass": passed, "unsure": unsure, "fail": 1 - passed - unsure}
    if true_verdicts:
        probabilities = np.array([verdict.probability for verdict in true_verdicts + verdicts])
        figures["auroc"] = sweep(probabilities, np.arange(len(probabilities)) < len(true_verdicts)).auroc
    return {name: round(float(value), 3) for name, value in figures.items()}


def measure(pipeline, arguments):
    context = Context(cache=pipeline.cache)
    base = find_profile(pipeline.model.identity(context), arguments.cache)
    stories = [json.loads(line) for line in (arguments.order / "order.jsonl").read_text().splitlines()]
    copies = arguments.cache / "copies"
    cases = list(order_cases(stories, arguments.order, copies, pipeline.backend.picture_size))
    cases += clip_cases(arguments.clips)
    formulas = translations([case.prompt for case in cases], arguments.cache / "translations.json")

    def answers_to(path, statements):
        return pipeline.answers(path, digest_of(path), statements, Sampling(verdict_steps=1), base, context)

    paths = [case.path for case in cases if case.kind == "true"]
    examples = [each for pair in zip(stories, paths, strict=True) for each in examples_of(*pair, formulas, answers_to)]
    fold_of = {group: place % FOLDS for place, group in enumerate(sorted({case.group for case in cases}))}

    def profile(left_out):
        kept = [example for example in examples if fold_of[example.group] != left_out]
        fitted_on = f"{len(kept)} model-labelled steps of {len(stories)} clips"
        return base.model_copy(update={"over_time": fit_over_time(kept, base.over_time.companion_revision, fitted_on)})

    verdicts, wrong, judged = defaultdict(list), [], list(fold_of)[:: arguments.every]
    for fold in range(FOLDS):
        profile(fold).save(pipeline.settings.scorer_profile)
        for case in (case for case in cases if fold_of[case.group] == fold and case.group in judged):
            print(case.kind, case.path.name, file=sys.stderr)
            formula = formulas[case.prompt]
            sampling = Sampling(verdict_steps=0 if arguments.whole_tracks else len(formula["propositions"]))
            scores = pipeline.score(case.path, digest_of(case.path), formula["propositions"], sampling, context)
            verdicts[case.kind].append(
                verdict := calls.verify(VerifyRequest(spec=formula["spec"], scores=scores)).verdict
            )
            if verdict.satisfied != case.true and not verdict.unsure:
                wrong.append(f"{case.kind}, {case.path.name} ({verdict.probability:.2f}): {verdict.summary}")
    if arguments.save:
        profile(None).save(arguments.save)
    against = dict.fromkeys(("swapped", "backwards", "missing", "frozen"), "true") | {"clips, wrong": "clips, right"}
    results = {
        kind: summary(verdicts[kind], verdicts.get(against.get(kind)))
        for kind in dict.fromkeys(case.kind for case in cases)
    }
    return results | {"errors": sorted(wrong)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--order", type=Path, default=CLIPS.with_name("order"))
    parser.add_argument("--clips", type=Path, default=CLIPS)
    parser.add_argument("--whole-tracks", action="store_true")
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "neuse-benchmarks")
    parser.add_argument("--save", type=Path)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    settings = ScorerSettings(scorer_cache_bytes=4 << 30, scorer_profile=arguments.cache / "held-out-profile.json")
    with closing(Pipeline(settings, arguments.cache)) as pipeline:
        results = measure(pipeline, arguments)
    if arguments.json:
        print(json.dumps(results))
        return
    print(*results.pop("errors"), sep="\n")
    for kind, figures in results.items():
        print(f"{kind}: " + ", ".join(f"{name} {value:g}" for name, value in figures.items()))


if __name__ == "__main__":
    main()

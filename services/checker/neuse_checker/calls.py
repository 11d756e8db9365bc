"""The checker's calls as plain functions from request to response. They keep no state, and are safe in threads.

>>> parse(ParseRequest(spec='"a bird is visible" then not "a bird is visible"')).propositions
['a bird is visible']
"""

from __future__ import annotations

import math
from functools import cache
from importlib.util import find_spec

import numpy as np

from neuse import plugins
from neuse.defaults import DEFAULT_THRESHOLD
from neuse.errors import BadInput
from neuse.v1.checker_pb2 import (
    Demand,
    ListRepairsRequest,
    ListRepairsResponse,
    ParseRequest,
    ParseResponse,
    RateEditsRequest,
    RateEditsResponse,
    Repair,
    Step,
    VerifyRequest,
    VerifyResponse,
)
from neuse_checker.diagnosis import paper
from neuse_checker.engines import Engine
from neuse_checker.limits import MAX_EXPORTED_SAMPLES, MAX_EXPORTED_TRANSITIONS, MAX_SECONDS, MAX_SEGMENT_LENGTHS
from neuse_checker.model.automaton import drn_text, property_text, world_automaton
from neuse_checker.model.confidences import Confidences, without_glitches
from neuse_checker.model.paper import layered_automaton
from neuse_checker.model.scores import read_edits, read_scores
from neuse_checker.planning.candidates import Bounds, Option, list_options
from neuse_checker.planning.completion import completion
from neuse_checker.planning.requirements import Demands
from neuse_checker.planning.spec import Spec, read_spec
from neuse_checker.verdict import default_verdict, paper_verdict
from neuse_common.timeline import INSTANT_SECONDS

_WITHOUT_STORM = "STORM is not installed, so this was checked with the engine fast, which gives the same numbers."


def parse(request: ParseRequest) -> ParseResponse:
    spec = _satisfiable(request.spec)
    if request.paper:
        paper.paper_program(spec)
    steps, throughout = spec.outline
    return ParseResponse(
        spec=spec.text,
        propositions=spec.propositions,
        steps=[Step(demands=_demands(step)) for step in steps],
        throughout=_demands(throughout),
    )


def verify(request: VerifyRequest) -> VerifyResponse:
    lacks_storm = not request.engine and find_spec("stormpy") is None
    spec, engine = read_spec(request.spec), load_engine(request.engine or ("fast" if lacks_storm else "storm"))
    threshold = paper.THRESHOLD if request.paper else DEFAULT_THRESHOLD
    if request.HasField("threshold"):
        threshold = request.threshold
    if not 0 <= threshold <= 1:
        raise BadInput(f"The threshold must lie between 0 and 1, not at {threshold:g}.")
    scores = read_scores(request.scores, spec.propositions)
    if not request.paper:
        scores = without_glitches(scores)
    response = _export(spec, scores, request.paper) if request.export_automaton else VerifyResponse()
    response.verdict.CopyFrom((paper_verdict if request.paper else default_verdict)(spec, scores, engine, threshold))
    if lacks_storm:
        response.verdict.warnings.append(_WITHOUT_STORM)
    return response


def list_repairs(request: ListRepairsRequest) -> ListRepairsResponse:
    spec = _satisfiable(request.spec)
    segments = list(request.segment_seconds)
    if not 0 < len(segments) <= MAX_SEGMENT_LENGTHS or not all(0.01 <= length <= MAX_SECONDS for length in segments):
        raise BadInput(f"New footage must come in 1 to {MAX_SEGMENT_LENGTHS} lengths, each of at least 0.01 s.")
    if not request.max_length_seconds >= 0:
        raise BadInput(f"The longest length allowed cannot be {request.max_length_seconds:g} s.")
    old = without_glitches(read_scores(request.scores, spec.propositions)) if request.HasField("scores") else None
    cut = request.cut_seconds if request.HasField("cut_seconds") else None
    if old and cut is not None and not 0 <= cut <= old.lengths[0] + INSTANT_SECONDS:
        raise BadInput(f"The cut at {cut:g} s lies outside the video, which lasts {old.lengths[0]:g} s.")
    bounds = Bounds(segments, request.max_length_seconds or math.inf, request.keep_ending, cut)
    return ListRepairsResponse(repairs=[_repair(*offer) for offer in list_options(spec, old, bounds)])


def rate_edits(request: RateEditsRequest) -> RateEditsResponse:
    spec = read_spec(request.spec)
    ratings = np.zeros((2, len(request.edits)))
    for edits, scores in read_edits(request.edits, request.sources, spec.propositions, len(spec.windows)):
        trace = spec.trace(without_glitches(scores))
        probabilities = trace.probabilities(spec.program)
        ratings[0, edits] = probabilities
        ratings[1, edits] = np.max(
            [probabilities, *(completion(trace, requirements) for requirements in spec.alternatives)], axis=0
        )
    response = RateEditsResponse()
    for probability, completed in ratings.T.tolist():
        response.ratings.add(probability=probability, completion=completed)
    return response


@cache
def load_engine(name: str) -> Engine:
    engine: Engine = plugins.load("engines", name)()
    return engine


def _satisfiable(text: str) -> Spec:
    spec = read_spec(text)
    if spec.schedules is None:
        raise BadInput("No video can satisfy this formula: its demands contradict each other.")
    return spec


def _export(spec: Spec, scores: Confidences, by_paper: bool) -> VerifyResponse:
    if by_paper:
        program = paper.paper_program(spec)
        automaton = layered_automaton(paper.read_frames(spec, scores), program)
    else:
        if scores.starts.size > MAX_EXPORTED_SAMPLES:
            raise BadInput(f"An automaton can be exported for at most {MAX_EXPORTED_SAMPLES:,} samples.")
        program = spec.program
        automaton = world_automaton(spec.trace(scores), program)
    if len(automaton.sources) > MAX_EXPORTED_TRANSITIONS:
        raise BadInput(f"The automaton is too large to export: the limit is {MAX_EXPORTED_TRANSITIONS:,} transitions.")
    return VerifyResponse(
        automaton=drn_text(automaton, program, branching=by_paper), property=property_text(program, branching=by_paper)
    )


def _demands(demands: Demands) -> list[Demand]:
    return [Demand(proposition=demand.text, absent=demand.absent) for demand in demands]


def _repair(segment: float, option: Option) -> Repair:
    cut, used, _, resume = option.layout
    repair = Repair(
        cut_seconds=cut,
        resume_seconds=resume,
        segment_seconds=segment,
        used_seconds=used,
        throughout=_demands(option.throughout),
        probability=option.probability,
    )
    for demands, start, end, _ in option.steps:
        step = repair.steps.add(demands=_demands(demands))
        if end - start < used - INSTANT_SECONDS:
            step.start_seconds, step.end_seconds = start - cut, end - cut
    return repair

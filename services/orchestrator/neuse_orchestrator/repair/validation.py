"""Refuses invalid options and inputs, before a job is made or a frame is scored."""

from __future__ import annotations

import math

from neuse.defaults import DEFAULT_GENERATOR
from neuse.errors import BadInput
from neuse.v1.checker_pb2 import ParseRequest, VerifyRequest
from neuse.v1.generator_pb2 import Capabilities
from neuse.v1.media_pb2 import Scores, Track
from neuse.v1.orchestrator_pb2 import Work
from neuse_orchestrator.repair.budget import policy_name, require_cap, same_length
from neuse_orchestrator.repair.orders import check_inputs
from neuse_orchestrator.repair.policies import policy_for
from neuse_orchestrator.repair.ports import Ports
from neuse_orchestrator.repair.state import describe_generator

MAX_REPAIRS = 100
MAX_TAKES = 100


async def validate(work: Work, ports: Ports) -> None:
    if not work.goal.prompt.strip() and not work.goal.spec.strip() and not work.goal.events:
        raise BadInput("The prompt is empty; give a prompt, or a formula with --spec.")
    if not work.HasField("video") and not work.HasField("repair"):
        raise BadInput("There is nothing to do: give a video, a generator or both.")
    _check_numbers(work)
    if work.goal.spec:
        await ports.parse(ParseRequest(spec=work.goal.spec, paper=work.check.paper))
    if work.check.engine or work.check.HasField("threshold"):
        await _check_engine(work, ports)
    duration = (await ports.probe(work.video.digest)).duration_seconds if work.HasField("video") else None
    if not work.HasField("repair"):
        return

    options = work.repair
    policy_for(work)
    _check_generator(work, await describe_generator(work, ports))
    for take in options.takes:
        await ports.probe(take.digest)
    if options.HasField("cut_seconds"):
        if duration is None or options.policy in ("best-of-n", "step-by-step"):
            raise BadInput("--cut needs a video to cut, and the planned or the paper policy.")
        if options.cut_seconds > duration:
            raise BadInput(f"The cut at {options.cut_seconds:g} s is past the video's end ({duration:.2f} s).")
        if options.cut_seconds >= (options.max_length_seconds or math.inf):
            raise BadInput("--max-length leaves no room after --cut.")


async def admit(work: Work, ports: Ports, needs_cap: bool = True) -> bool:
    """As `validate`, for work that is to be bought. Return whether it costs money."""
    await validate(work, ports)
    generator = await describe_generator(work, ports)
    if needs_cap:
        require_cap(work.repair, generator)
    return generator.paid


async def _check_engine(work: Work, ports: Ports) -> None:
    """Run the engine on a trivial formula, to find out whether it is installed and loads."""
    scores = Scores(times=[0], duration_seconds=1, tracks=[Track(proposition="a", confidences=[1])])
    request = VerifyRequest(
        spec='EVENTUALLY "a"', scores=scores, engine=work.check.engine, threshold=work.check.threshold
    )
    await ports.verify(request)


def _check_numbers(work: Work) -> None:
    for message in (work.check, work.repair):
        for field, value in message.ListFields():
            if isinstance(value, int | float) and not 0 <= value < math.inf:
                raise BadInput(f"The option {field.name} must be a finite number, and not negative.")
    if work.repair.max_repairs > MAX_REPAIRS or len(work.repair.takes) > MAX_TAKES:
        raise BadInput(f"A job may have at most {MAX_REPAIRS} repairs and {MAX_TAKES} takes.")


def _check_generator(work: Work, generator: Capabilities) -> None:
    options, name = work.repair, work.repair.generator or DEFAULT_GENERATOR
    check_inputs(options, generator)
    if generator.supplies_takes:
        if not options.takes and not work.HasField("video"):
            raise BadInput("There is nothing to make a video from: give a generator with -g, or takes with --take.")
        if options.keyframe_editor:
            raise BadInput(f"The {name} generator uses no keyframes, so there are none to edit.")
        return
    if options.takes:
        raise BadInput(f"The {name} generator does not use takes; leave out either -g or --take.")
    if not work.HasField("video") and not options.HasField("image") and not generator.text_to_video:
        raise BadInput(f"The model {generator.model} needs a picture to start from; give one with --image.")
    if not generator.image_to_video and (options.cut_seconds or policy_name(work) in ("paper", "step-by-step")):
        raise BadInput(f"The model {generator.model} cannot continue from a keyframe, so it can only start again.")
    lengths = [offer.seconds for offer in generator.offers]
    if options.segment_seconds and not any(same_length(seconds, options.segment_seconds) for seconds in lengths):
        on_sale = ", ".join(f"{seconds:.3g}" for seconds in lengths)
        raise BadInput(f"The model {generator.model} makes clips of {on_sale} s, not {options.segment_seconds:g} s.")

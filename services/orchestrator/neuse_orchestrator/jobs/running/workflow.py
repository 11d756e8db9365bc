"""One run of a job: the repair loop, with its slow or paid calls as DBOS steps.

The loop runs on DBOS's event loop, and each step's work on the server's. A step's output is JSON that holds the answer,
the error or the cancel that the loop got, so that a replay takes the same path. A step's name includes a hash of its
request, so DBOS detects a replay that makes a different call.
"""

from __future__ import annotations

import asyncio
import base64
import json
from collections.abc import Coroutine, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from dbos import DBOS, PortableWorkflowError
from dbos import error as dbos_errors
from google.protobuf.empty_pb2 import Empty
from google.protobuf.json_format import MessageToDict, ParseDict
from google.protobuf.wrappers_pb2 import Int32Value
from sqlalchemy.exc import SQLAlchemyError

from neuse.errors import NeuseError, error_for
from neuse.v1.generator_pb2 import Order, TaskResult
from neuse.v1.media_pb2 import Scores, Usage
from neuse.v1.orchestrator_pb2 import Goal, Outcome, Plan, Translation, Work
from neuse_common import usage
from neuse_orchestrator import metrics
from neuse_orchestrator.jobs.execution import MAX_STARTS, Cancelled, Execution, Superseded, pin_inputs
from neuse_orchestrator.jobs.purchases import ledger, purchasing
from neuse_orchestrator.jobs.running import ending
from neuse_orchestrator.remote.service_ports import Answer, Question, ServicePorts
from neuse_orchestrator.repair.loop import repair
from neuse_orchestrator.repair.validation import admit

Result = TypeVar("Result")
StepOutput = dict[str, str]

# The calls that are slow, paid or not deterministic. The others are quicker to repeat than to store.
_STEPS = ("translate", "continuation", "keyframe_instruction", "score", "verify", "generate")
# Errors that end this run, but do not fail the job. A step that raised Superseded is replayed as PortableWorkflowError.
_RUN_ERRORS = (Superseded, PortableWorkflowError, dbos_errors.DBOSException, SQLAlchemyError)


class DurablePorts(ServicePorts):
    def __init__(
        self, execution: Execution, server_loop: asyncio.AbstractEventLoop, earlier: Iterable[tuple[str, Any]]
    ) -> None:
        """`earlier` holds the names and outputs of the steps of the job's earlier runs."""
        super().__init__(execution.peers, execution.report)
        self._execution = execution
        self._server_loop = server_loop
        self._usage: dict[str, Sequence[Usage]] = {}  # by question, so that an answer given twice counts once
        self._known: dict[str, StepOutput] = {
            name: output
            for name, output in earlier
            if "answer" in (output or {}) and not name.startswith("generate")  # a resume may have abandoned that order
        }

    async def ask(self, question: Question[Answer]) -> Answer:
        name = question.name

        async def answer() -> StepOutput:
            return self._known.get(name) or await on_loop(self._server_loop, self._answer(question))

        output = await (DBOS.run_step_async({"name": name}, answer) if question.kind in _STEPS else answer())
        if "cancelled" in output:
            raise Cancelled
        if "error" in output:
            raise error_for(output["error"], output["message"], output.get("reason", ""))
        self._known[name] = output
        reply = question.answer_type.FromString(base64.b64decode(output["answer"]))
        if isinstance(reply, Scores | Translation):
            self._usage[name] = reply.usage
        elif "usage" in output:
            self._usage[name] = [ParseDict(used, Usage()) for used in json.loads(output["usage"])]
        return reply

    async def translate(self, goal: Goal) -> Translation:
        """Translate with `confirmed` cleared, so that a resume with --yes reuses the very reading that the user saw."""
        unconfirmed = Goal()
        unconfirmed.CopyFrom(goal)
        unconfirmed.confirmed = False
        return await super().translate(unconfirmed)

    async def generate(self, number: int, order: Order, plan: Plan) -> TaskResult:
        buy = partial(purchasing.buy, self._execution, number, order, plan)
        result = await self.ask(Question("generate", [Int32Value(value=number), order], TaskResult, buy))
        # An earlier run may have bought this generation for another plan, and the footage fits only that one.
        if purchase := ledger.current(self._execution.job, number):
            plan.CopyFrom(purchase.plan)
        return result

    async def record(self, outcome: Outcome) -> None:
        self.add_usage(outcome)

        async def work() -> Empty:
            stored = self._execution.job.outcome
            # A replay must not overwrite a later outcome with an earlier one.
            if outcome != stored and _rounds_done(outcome) >= _rounds_done(stored):
                stored.CopyFrom(outcome)
                await self._execution.save()
            return Empty()

        await self.ask(Question("record", [outcome], Empty, work))

    def add_usage(self, outcome: Outcome) -> None:
        """Set the outcome's usage to the sum of all answers so far."""
        del outcome.usage[:]
        outcome.usage.extend(usage.totals(chain.from_iterable(self._usage.values())))

    async def pin(self, work: Work) -> None:
        async def pin() -> Empty:
            await pin_inputs(self._peers.store, self._execution.job)
            return Empty()

        await self.ask(Question("pin", [work], Empty, pin))

    async def keep(self, digest: str) -> None:
        await self._execution.keep(digest)

    async def _answer(self, question: Question[Answer]) -> StepOutput:
        execution = self._execution
        self._announce(question)
        try:
            with metrics.STAGE_SECONDS.labels(question.kind).time(), usage.collecting() as counted:
                answer = await execution.unless_stopped(
                    lambda: execution.retrying(question.work),
                    cancellable=question.kind != "record",
                )
        except Superseded:
            raise
        except Cancelled:
            return {"cancelled": ""}
        except Exception as failure:
            error = ending.expected(failure)
            return {"error": error.status, "message": str(error), "reason": error.reason}
        output = {"answer": base64.b64encode(answer.SerializeToString()).decode()}
        return output | ({"usage": json.dumps([MessageToDict(used) for used in counted])} if counted else {})


def _rounds_done(outcome: Outcome) -> tuple[int, int]:
    return len(outcome.rounds), sum(done.HasField("draft") for done in outcome.rounds)


async def run_job(
    execution: Execution, server_loop: asyncio.AbstractEventLoop, earlier: Iterable[tuple[str, Any]]
) -> None:
    """Run a job to its end, and store its result or its error. If this raises, the job needs a new run."""
    work = Work()
    work.CopyFrom(execution.job.work)
    result: Outcome | NeuseError | Cancelled
    try:
        if execution.starts > MAX_STARTS:
            raise NeuseError(f"The job was interrupted {MAX_STARTS} times in one place; see the server's log.")
        ports = DurablePorts(execution, server_loop, earlier)
        await ports.pin(work)
        # SubmitJob could not check if a service was down. Jobs of format 1 were accepted without a cap.
        execution.job.paid = await admit(work, ports, needs_cap=execution.format > 1)
        result = await repair(work, ports)
        ports.add_usage(result)
    except _RUN_ERRORS:
        raise
    except Cancelled as cancel:
        result = cancel
    except Exception as error:
        result = ending.expected(error)
    await on_loop(server_loop, execution.unless_stopped(lambda: ending.end(execution, result), cancellable=False))


async def check_run_is_ours() -> None:
    """Record an empty step. If another replica has taken the run over, DBOS ends this workflow here.

    That keeps a stale execution from restarting a run that is going on elsewhere.
    """

    async def nothing() -> None: ...

    with suppress(Exception):  # DBOS signals a takeover with a BaseException, which passes through
        await DBOS.run_step_async({"name": "give_up"}, nothing)


async def on_loop(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, Result]) -> Result:
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))

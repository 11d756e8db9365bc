"""A dry run of every job that a suite may start: what would be refused, what is doubtful, and the most it can cost."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from neuse.defaults import DEFAULT_REPAIRS
from neuse.errors import BadInput
from neuse.v1.media_pb2 import Cost, Usage
from neuse.v1.orchestrator_pb2 import Translation, Video, Work
from neuse_client.evaluation.folder import Evaluation
from neuse_client.evaluation.preparation import PreparedSuite, refuse_faults
from neuse_client.evaluation.records import ORIGINAL, Arm
from neuse_client.evaluation.spending import Amounts, key_of, less, read_orders, total
from neuse_client.evaluation.suite import Row
from neuse_client.evaluation.workers import for_each_row
from neuse_client.results import CheckResult, Json, cost_json, translation_json, usage_json


@dataclass
class RowEstimate:
    row: Row
    first: CheckResult | None = None  # the check of its given video, or the plan for its original
    generates: bool = False  # its original is still to be generated
    repairs: int = 0  # the repair jobs that it may need
    first_price: Cost | None = None
    most: list[Amounts] = field(default_factory=list)  # for each of its jobs
    unreadable: str = ""  # why its prompt gives no formula, so that the row will fail and cost nothing
    fault: str = ""
    usage: list[Usage] = field(default_factory=list)


@dataclass(frozen=True)
class Estimate:
    rows: list[RowEstimate]
    paid: bool

    @property
    def most(self) -> Amounts:
        return total(most for row in self.rows for most in row.most)

    @property
    def generations(self) -> int:
        return sum(row.generates for row in self.rows)

    @property
    def repairs(self) -> int:
        return sum(row.repairs for row in self.rows)

    @property
    def first_price(self) -> Cost | None:
        return next((row.first_price for row in self.rows if row.first_price), None)

    @property
    def doubtful(self) -> list[tuple[Row, Translation]]:
        """The doubtful readings on which money would be spent."""
        buying = (row for row in self.rows if self.paid and row.most)
        return [(row.row, row.first.translation) for row in buying if row.first and row.first.translation.doubtful]

    @property
    def usage(self) -> list[Usage]:
        return [usage for row in self.rows for usage in row.usage]

    def needs_budget(self, budget: Amounts) -> bool:
        return bool((unit := self.unit_to_cap(budget)) and self.most[unit])

    def to_json(self) -> Json:
        return {
            "generations": self.generations,
            "repairs": self.repairs,
            "first_price": self.first_price and cost_json(self.first_price),
            "most": self.most,
            "skipped": [{"row": each.row.number, "error": each.unreadable} for each in self.rows if each.unreadable],
            "doubtful": [{"row": row.number} | translation_json(reading) for row, reading in self.doubtful],
            "usage": usage_json(self.usage),
        }

    def unit_to_cap(self, budget: Amounts) -> str:
        """Return the unit in which the suite still needs a budget, or "". It is seconds where no price is known."""
        unit = "dollars" if self.most["dollars"] else "seconds"
        return unit if self.paid and not {unit, "seconds"} & budget.keys() else ""


class Preflight:
    def __init__(self, prepared: PreparedSuite, evaluation: Evaluation) -> None:
        self._prepared, self._client, self._evaluation = prepared, prepared.client, evaluation
        self._orders = read_orders(evaluation.journal)
        self._arms = [] if prepared.generator.supplies_takes else evaluation.manifest.arms
        self._is_paid = prepared.generator.paid
        self.rows = prepared.suite.rows
        if not self._arms:  # nothing is generated, so one row is enough to try the options
            self.rows = self.rows[:1]

    def run(self, parallel: int, on_row: Callable[[], None] = lambda: None) -> Estimate:
        """Raise BadInput for the faults of all rows. Given videos are scored; nothing is bought or saved."""
        estimates = {row.number: RowEstimate(row) for row in self.rows}
        for_each_row(self.rows, lambda row: self._fill(estimates[row.number]), parallel, on_row, self._client.close)
        refuse_faults(self._prepared.suite, ((each.row, each.fault) for each in estimates.values() if each.fault))
        return Estimate(list(estimates.values()), self._is_paid)

    def _fill(self, estimate: RowEstimate) -> None:
        row = estimate.row
        original = self._evaluation.result(row.number, ORIGINAL)
        if not original.error:
            for arm in self._open_arms(row) if not original.satisfied else ():
                video = self._prepared.upload(self._evaluation.folder / original.file)
                try:
                    self._add_repair(estimate, arm, video, original.spec)
                except BadInput:  # the suite has begun, so this fails the one repair, when its turn comes
                    continue
            return
        try:
            self._add_original(estimate, has_footage=bool(original.file))
        except BadInput as error:
            try:
                self._client.spec(row.prompt, spec=row.spec, translator=self._prepared.settings.translator)
            except BadInput:
                estimate.unreadable = str(error)
            else:
                estimate.fault = str(error)

    def _add_original(self, estimate: RowEstimate, has_footage: bool) -> None:
        row = estimate.row
        first = estimate.first = self._prepared.first_preview(row, partial(self._preview, estimate))
        if not row.video and not has_footage and self._may_buy(row, ORIGINAL):
            estimate.generates = self._add_job(estimate, ORIGINAL, first, first.most)
        for arm in self._open_arms(row) if not first.satisfied else ():
            self._add_repair(estimate, arm, first.work.video if row.video else None, first.translation.spec)

    def _add_repair(self, estimate: RowEstimate, arm: Arm, video: Video | None, spec: str) -> None:
        work = self._prepared.repair_work(estimate.row, arm, video, spec)
        if video is None and arm.policy == "step-by-step":
            self._check_step_count(work)
        preview = self._preview(estimate, work)
        most = preview.most
        if video is None and preview.plan and most:
            # With no original yet, the job is planned from nothing. All that follows its first video is the repair.
            most = Cost(**less(cost_json(most), cost_json(preview.plan.price)))
        estimate.repairs += self._add_job(estimate, arm.name, preview, most)

    def _add_job(self, estimate: RowEstimate, name: str, preview: CheckResult, most: Cost | None) -> bool:
        if not preview.plan or not most:
            return False
        order = self._orders.get(key_of(estimate.row.number, name))
        remaining = less(cost_json(most), order.spent_by_resumable_job if order else {})
        if not any(remaining.values()):
            return False
        estimate.first_price = estimate.first_price or preview.plan.price
        estimate.most.append(remaining)
        return True

    def _check_step_count(self, work: Work) -> None:
        """Check that `step-by-step` has a repair for each step.

        The server's dry run starts from no video and counts the first generation as a step, which a real repair cannot.
        """
        steps = len(self._client.checker.parse(work.goal.spec).steps)
        if steps > (work.repair.max_repairs if work.repair.HasField("max_repairs") else DEFAULT_REPAIRS):
            raise BadInput(f"The step-by-step policy needs {steps} generations here; give --max-repairs {steps}.")

    def _open_arms(self, row: Row) -> Iterator[Arm]:
        for arm in self._arms:
            if self._evaluation.result(row.number, arm.name).error and self._may_buy(row, arm.name):
                yield arm

    def _may_buy(self, row: Row, name: str) -> bool:
        order = self._orders.get(key_of(row.number, name))
        return order is None or order.may_buy

    def _preview(self, estimate: RowEstimate, work: Work) -> CheckResult:
        preview = self._client.preview(work)
        estimate.usage += preview.usage
        if preview.needs_budget:  # a keyframe editor may cost money where the generator does not
            self._is_paid = True
        return preview

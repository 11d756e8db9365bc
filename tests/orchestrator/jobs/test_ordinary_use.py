"""A seeded walk through commands, faults, restarts and `gc`, checked against the provider's own books.

SPENDING_WALKS=20 runs more walks.
"""

import hashlib
import os
import random
import threading
import time
from collections import Counter
from dataclasses import dataclass

import pytest

from neuse.errors import Reason
from neuse.v1.orchestrator_pb2 import PURCHASE_STATE_UNKNOWN
from neuse_client.jobs import UNFINISHED
from neuse_client.resending import resending
from tests.orchestrator.jobs.helpers import DONE, RED_THEN_BLUE, video
from tests.orchestrator.jobs.terminal import WITHOUT_KEY, terminal
from tests.support.providers.runway import RunwayProvider

STEPS = 50
SEEDS_APART = 1000  # an order's seed tells the provider's books whose it is, and for which generation
CENT = 0.01
FAULTS = [
    ("create_faults", [500]),
    ("create_faults", ["drop"]),
    ("create_faults", [429]),
    ("create_faults", [400]),
    ("poll_faults", [404] * 3),
    ("poll_faults", [503, "drop"]),
    ("file_faults", [503] * 4),
    ("file_faults", ["not a video"] * 4),
    ("endings", ["broken"]),
    ("endings", ["unsafe"]),
]


@dataclass
class Shot:
    """One command, which the user may run many times."""

    seed: int
    command: list
    output: object
    approved: float  # dollars for each job
    bought_again: int = 0
    delivered: bytes | None = None


class Walk:
    def __init__(self, neuse, provider, folder, seed):
        self.neuse, self.provider, self.folder, self.random = neuse, provider, folder, random.Random(seed)
        self.red, self.shots = video(folder, "red"), []

    def step(self):
        steps = {
            self.start: 4,
            self.run_again: 4,
            self.run_to_the_end: 2,
            self.cancel: 2,
            self.resume: 3,
            self.break_provider: 5,
            self.hold_or_release: 3,
            self.collect_garbage: 2,
            self.kill_daemon: 1,
            self.stop_daemon: 1,
        }
        [step] = self.random.choices(list(steps), list(steps.values())) if self.waiting else [self.start]
        print(step.__name__)
        step()

    @property
    def waiting(self):
        return [shot for shot in self.shots if shot.delivered is None]

    def start(self):
        seed, output = (len(self.shots) + 1) * SEEDS_APART, self.folder / f"{len(self.shots)}.mp4"
        command = [*self.random.choice([["fix", self.red], ["generate"]]), "--spec", RED_THEN_BLUE]
        command += ["-g", "runway", "--seconds", 2, "--seed", seed, "-o", output]
        if budget := self.random.choice([0.24, 0.5, 1.0, None]):
            shot = Shot(seed, [*command, "--budget", budget], output, budget)
        else:
            assert self.neuse(*command).reason == Reason.NEEDS_BUDGET
            most = self.neuse(*command, "--dry-run", "--json").json["most"]["dollars"]
            shot = Shot(seed, [*command, "--yes"], output, most)
        self.shots.append(shot)
        assert self.neuse(*shot.command, "--detach").status == 0

    def run_again(self):
        self.neuse(*self.random.choice(self.waiting).command, "--detach")

    def run_to_the_end(self):
        self.provider.finishing.set()
        shot = self.random.choice(self.waiting)
        before = shot.output.read_bytes() if shot.output.exists() else None
        status = self.neuse(*shot.command).status
        if status in (0, 1):
            shot.delivered = shot.output.read_bytes() if shot.output.exists() else b""
        elif before:
            assert shot.output.read_bytes() == before

    def cancel(self):
        job = self.latest_job(self.random.choice(self.waiting))
        if self.provider.held == "nearly done":  # too late, so the cancel waits for the footage
            threading.Timer(0.2, self.provider.finishing.set).start()
        self.neuse("jobs", "cancel", job.id, env=WITHOUT_KEY)

    def resume(self):
        shot = self.random.choice(self.waiting)
        again = ["--buy-again"] if self.random.random() < 0.3 else []
        shot.bought_again += len(again)
        self.neuse("jobs", "resume", self.latest_job(shot).id, "--detach", *again)

    def break_provider(self):
        name, faults = self.random.choice(FAULTS)
        setattr(self.provider, name, list(faults))

    def hold_or_release(self):
        if self.provider.finishing.is_set():
            self.provider.held = self.random.choice(["running", "nearly done"])
            self.provider.finishing.clear()
        else:
            self.provider.finishing.set()

    def collect_garbage(self):
        self.neuse.age_store(spare_seconds=2)
        assert self.neuse("gc", "--older-than", "0s").status == 0
        self.shots_without_jobs_start_again()

    def kill_daemon(self):
        self.neuse.kill_daemon()
        assert self.neuse("daemon", "start").status == 0

    def stop_daemon(self):
        paused = self.neuse("daemon", "stop", "--json").json["paused_jobs"]
        assert self.neuse("spec", "A dog appears.").status == 0
        assert all(self.job(job_id).error.reason == Reason.PAUSED for job_id in paused)

    def shots_without_jobs_start_again(self):
        """`gc` removes a job that cost nothing."""
        for shot in self.waiting:
            if not self.jobs_of(shot):
                assert self.neuse(*shot.command, "--detach").status == 0

    def job(self, job_id):
        return self.neuse.client.jobs.get(job_id)

    def jobs_of(self, shot):
        return [
            job for job in resending(lambda: list(self.neuse.client.jobs.list())) if job.work.repair.seed == shot.seed
        ]

    def latest_job(self, shot):
        return self.jobs_of(shot)[0]

    def tasks_of(self, shot):
        return [task for task in self.provider.tasks if 0 <= task.seed - shot.seed < SEEDS_APART]

    def check(self, settled=False):
        """The books are read first, because an order is counted before it is sent."""
        for shot in self.shots:
            tasks = self.tasks_of(shot)
            bill = sum(task.fields["credits"] for task in tasks if task.ending != "broken") * CENT
            jobs = self.jobs_of(shot)
            purchases = [purchase for job in jobs for purchase in job.purchases]
            spent = sum(job.outcome.spent.dollars for job in jobs)

            assert all(job.outcome.spent.dollars <= shot.approved + 1e-9 for job in jobs), "more than was approved"
            assert bill <= spent + 1e-9, "a charge is not reported"
            if settled:
                unknown = sum(each.price.dollars for each in purchases if each.state == PURCHASE_STATE_UNKNOWN)
                assert spent - unknown <= bill + 1e-9, "more is reported than was billed"

            good_orders = Counter(task.seed for task in tasks if task.ending == "done")
            assert sum(count - 1 for count in good_orders.values()) <= shot.bought_again, "an order was sent twice"

            footage = {purchase.result.footage.digest for purchase in purchases} - {""}
            for digest in footage:
                assert b"".join(self.neuse.client.media.chunks(digest)) in [
                    task.video() for task in self.tasks_of(shot)
                ]
            if settled:
                lost = [t for t in tasks if t.ending == "done" and hashlib.sha256(t.video()).hexdigest() not in footage]
                assert len(lost) <= sum(each.state == PURCHASE_STATE_UNKNOWN for each in purchases), "footage is lost"

    def settle(self):
        """With the provider well again, plain resumes bring in whatever was paid for."""
        for name, _ in FAULTS:
            setattr(self.provider, name, [])
        self.provider.finishing.set()
        for shot in self.shots:
            for job in self.jobs_of(shot):
                if job.state in UNFINISHED:
                    job = self.neuse.client.wait(job.id).job
                last = job.purchases[-1] if job.purchases else None
                if job.state != DONE and last and not last.abandoned and not last.result.HasField("failure"):
                    self.neuse("jobs", "resume", job.id)
        self.neuse.age_store()
        assert self.neuse("gc", "--older-than", "0s").status == 0


@pytest.mark.parametrize("seed", range(int(os.environ.get("SPENDING_WALKS", 2))))
def test_no_mix_of_commands_and_faults_costs_money_or_footage(tmp_path, seed):
    with RunwayProvider() as provider, terminal(tmp_path / "home", provider) as neuse:
        walk, pauses = Walk(neuse, provider, tmp_path, seed), random.Random(seed)
        for _ in range(STEPS):
            walk.step()
            time.sleep(pauses.choice([0, 0.05, 0.4]))  # so that the next step meets the jobs at any stage
            walk.check()
        walk.settle()
        walk.check(settled=True)
        assert len(provider.tasks) >= 3
        print(f"{len(walk.shots)} shots, {len(provider.tasks)} orders")

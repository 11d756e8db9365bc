"""The table of jobs. Every method blocks, and every change is one conditional statement, so replicas need no locks."""

from __future__ import annotations

import re
import secrets
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from neuse.errors import BadInput, NotConfigured, NotFound
from neuse.v1.media_pb2 import Progress
from neuse.v1.orchestrator_pb2 import JOB_STATE_CANCELLED, JOB_STATE_QUEUED, JOB_STATE_RUNNING, Job, Work
from neuse_orchestrator.jobs import UNFINISHED

FORMAT = 1
_ID_BYTES = 5
_REMOVING = 0  # the state of a job whose removal has begun

JOBS = sa.Table(
    "neuse_jobs",
    sa.MetaData(),
    sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("request_id", sa.Text, unique=True),
    sa.Column("format", sa.Integer, nullable=False),
    sa.Column("state", sa.Integer, nullable=False, index=True),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("updated", sa.Double, nullable=False),
    sa.Column("run", sa.Integer, nullable=False, default=0),  # which workflow is the job's current one
    sa.Column("owner", sa.Text, nullable=False, default=""),  # the one execution that may write
    sa.Column("version", sa.Integer, nullable=False, default=0),  # keeps a late write from undoing a newer one
    sa.Column("starts", sa.Integer, nullable=False, default=0),  # executions since the job last got further
    sa.Column("cancelling", sa.Boolean, nullable=False, default=False),
    sa.Column("progress", sa.LargeBinary, nullable=False, default=b""),
    sa.Column("job", sa.LargeBinary, nullable=False),  # a Job message; the columns above overrule it
)
_LISTED = JOBS.c.state != _REMOVING
_IS_UNFINISHED = JOBS.c.state.in_(UNFINISHED)

# These run several times a round, and building a statement takes longer than running it.
_FIND = JOBS.select().where(JOBS.c.id.between(sa.bindparam("low"), sa.bindparam("high")), _LISTED).limit(2)
_SAVE = JOBS.update().where(
    JOBS.c.id == sa.bindparam("job_id"), JOBS.c.owner == sa.bindparam("writer"), JOBS.c.version <= sa.bindparam("next")
)

Enqueue = Callable[[sa.Connection, str, int], None]  # queues a job's run within the transaction


@dataclass(frozen=True)
class Stored:
    job: Job
    run: int
    owner: str
    version: int
    starts: int
    cancelling: bool


@dataclass(frozen=True)
class Expired:
    id: str
    runs: int
    ended: float


class JobTable:
    def __init__(self, engine: sa.Engine, enqueue: Enqueue) -> None:
        self._engine = engine
        self._enqueue = enqueue

    def add(self, work: Work, request_id: str) -> Stored:
        """Store and queue a new job, or return the one that has this request id."""
        while True:
            job, now = Job(id=secrets.token_hex(_ID_BYTES), work=work), time.time()
            values = {"id": job.id, "request_id": request_id or None, "format": FORMAT, "state": JOB_STATE_QUEUED}
            insert = JOBS.insert().values(**values, created=now, updated=now, job=job.SerializeToString())
            try:
                with self._engine.begin() as connection:
                    row = connection.execute(insert.returning(JOBS)).one()
                    self._enqueue(connection, job.id, 0)
                return _stored(row)
            except sa.exc.IntegrityError:
                if first := self.requested(request_id):
                    return first

    def requested(self, request_id: str) -> Stored | None:
        rows = self._rows(JOBS.select().where(JOBS.c.request_id == request_id))
        return _stored(rows[0]) if rows else None

    def find(self, prefix: str) -> Stored:
        rows: Sequence[Any] = []
        if re.fullmatch(r"[0-9a-f]+", prefix):
            rows = self._rows(_FIND, low=prefix, high=prefix.ljust(2 * _ID_BYTES, "f"))
        if not rows:
            raise NotFound(f"There is no job {prefix[:40]!r}; `neuse jobs list` shows those that are kept.")
        if len(rows) > 1:
            raise BadInput(f"Several job ids start with {prefix}; give more of the id.")
        return _stored(rows[0])

    def page(self, size: int, before: int | None) -> tuple[list[Job], int | None]:
        """Return jobs, newest first, and the `before` of the next page."""
        older = sa.true() if before is None else JOBS.c.number < before
        rows = self._rows(JOBS.select().where(_LISTED, older).order_by(JOBS.c.number.desc()).limit(size + 1))
        return [_stored(row).job for row in rows[:size]], rows[size - 1].number if len(rows) > size else None

    def count_unfinished(self) -> dict[int, int]:
        query = sa.select(JOBS.c.state, sa.func.count()).where(_IS_UNFINISHED).group_by(JOBS.c.state)
        return dict.fromkeys(UNFINISHED, 0) | {row[0]: row[1] for row in self._rows(query)}

    def claim(self, job_id: str, run: int) -> Stored | None:
        """Become the only execution that may write. Returns None if the job has ended or has a later run."""
        current = (JOBS.c.id == job_id, JOBS.c.run == run, _IS_UNFINISHED)
        with self._engine.begin() as connection:
            values = {"owner": secrets.token_hex(8), "state": JOB_STATE_RUNNING, "starts": JOBS.c.starts + 1}
            row = connection.execute(_change(*current, **values).returning(JOBS)).first()
        return _stored(row) if row else None

    def save(self, job_id: str, owner: str, version: int, state: int, content: bytes) -> bool:
        """Return False if the job has another owner by now."""
        values = {"version": version, "state": state, "job": content, "starts": 0, "updated": time.time()}
        return self._changed(_SAVE, job_id=job_id, writer=owner, next=version, **values)

    def exchange(self, job_ids: Collection[str], news: Sequence[tuple[str, str, bytes]]) -> Sequence[Any]:
        """Publish (id, owner, progress), and return what other replicas may have changed: id, owner, cancelling."""
        for job_id, owner, progress in news:
            self._changed(JOBS.update().where(JOBS.c.id == job_id, JOBS.c.owner == owner).values(progress=progress))
        return self._rows(sa.select(JOBS.c.id, JOBS.c.owner, JOBS.c.cancelling).where(JOBS.c.id.in_(job_ids)))

    def cancel(self, job_id: str) -> None:
        """End a job that has never started, or ask the execution of any other to."""
        untouched = (JOBS.c.id == job_id, JOBS.c.state == JOB_STATE_QUEUED, JOBS.c.run == 0)
        if not self._changed(_change(*untouched, state=JOB_STATE_CANCELLED)):
            self._changed(_change(JOBS.c.id == job_id, _IS_UNFINISHED, cancelling=True))

    def resume(self, ended: Stored) -> None:
        """Queue another run of an ended job, as edited by the caller, unless someone else just has."""
        fresh = {"job": ended.job.SerializeToString(), "cancelling": False, "starts": 0, "progress": b""}
        self._next_run(ended.job.id, ended.run, JOBS.c.state == ended.job.state, state=JOB_STATE_QUEUED, **fresh)

    def restart(self, job_id: str, run: int) -> None:
        """Replace a run that cannot go on."""
        self._next_run(job_id, run, _IS_UNFINISHED)

    def oldest_unfinished(self) -> float | None:
        created: float | None = self._rows(sa.select(sa.func.min(JOBS.c.created)).where(_IS_UNFINISHED))[0][0]
        return created

    def expire(self, ended_before: float, dry_run: bool) -> list[Expired]:
        """Begin to remove old jobs, so that they can no longer be resumed. Includes removals that were cut short."""
        old = ~_IS_UNFINISHED & (JOBS.c.updated <= ended_before)
        if not dry_run:
            self._changed(JOBS.update().where(old, _LISTED).values(state=_REMOVING, request_id=None))
        query = sa.select(JOBS.c.id, JOBS.c.run, JOBS.c.updated).where(~_LISTED | old if dry_run else ~_LISTED)
        return [Expired(row.id, row.run + 1, row.updated) for row in self._rows(query)]

    def remove(self, job_ids: Collection[str]) -> None:
        self._changed(JOBS.delete().where(JOBS.c.id.in_(job_ids)))

    def _next_run(self, job_id: str, run: int, condition: sa.ColumnElement[bool], **values: Any) -> None:
        change = _change(JOBS.c.id == job_id, JOBS.c.run == run, condition, run=run + 1, owner="", **values)
        with self._engine.begin() as connection:
            if connection.execute(change).rowcount:
                self._enqueue(connection, job_id, run + 1)

    def _rows(self, query: sa.Executable, **values: Any) -> Sequence[Any]:
        with self._engine.connect() as connection:
            return connection.execute(query, values).all()

    def _changed(self, statement: sa.Update | sa.Delete, **values: Any) -> bool:
        with self._engine.begin() as connection:
            return connection.execute(statement, values).rowcount > 0


def _change(*conditions: sa.ColumnElement[bool], **values: Any) -> sa.Update:
    return JOBS.update().where(*conditions).values(updated=time.time(), **values)


def _stored(row: sa.Row[Any]) -> Stored:
    if row.format > FORMAT:
        raise NotConfigured(f"Job {row.id} was stored by a newer release of neuse; upgrade to open it.")
    job = Job.FromString(row.job)
    job.state = row.state
    job.create_time.FromMicroseconds(round(row.created * 1e6))
    job.update_time.FromMicroseconds(round(row.updated * 1e6))
    if row.state == JOB_STATE_RUNNING:
        job.progress.CopyFrom(Progress.FromString(row.progress))
    elif row.state == JOB_STATE_QUEUED:
        job.progress.CopyFrom(Progress(stage="Waiting in the queue"))
    else:
        job.ClearField("progress")
    return Stored(job, row.run, row.owner, row.version, row.starts, row.cancelling)

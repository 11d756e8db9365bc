"""The table of jobs. Every method blocks, and every change is one conditional statement, so replicas need no locks."""

from __future__ import annotations

import re
import secrets
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from google.protobuf.message import DecodeError

from neuse.errors import BadInput, NeuseError, NotConfigured, NotFound, Reason, Unavailable
from neuse.v1.media_pb2 import Progress
from neuse.v1.orchestrator_pb2 import (
    JOB_STATE_CANCELLED,
    JOB_STATE_FAILED,
    JOB_STATE_PAUSED,
    JOB_STATE_QUEUED,
    JOB_STATE_RUNNING,
    Job,
)
from neuse_orchestrator.jobs import UNFINISHED, job_error
from neuse_orchestrator.jobs.storage.migrations import upgrade_format_1

FORMAT = 2
_ID_BYTES = 5
_BATCH = 200  # rows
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


class _Damaged(NeuseError):
    pass


@dataclass(frozen=True)
class StoredJob:
    job: Job
    run: int
    owner: str
    version: int
    starts: int
    cancelling: bool
    format: int


@dataclass(frozen=True)
class Expired:
    id: str
    runs: int
    ended: float


class JobTable:
    def __init__(self, engine: sa.Engine, enqueue: Enqueue) -> None:
        self._engine = engine
        self._enqueue = enqueue

    def add(self, job: Job, request_id: str) -> StoredJob:
        """Give a new job an id, and store and queue it. If another job has this request id, return that instead."""
        while True:
            job.id, now = secrets.token_hex(_ID_BYTES), time.time()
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

    def requested(self, request_id: str) -> StoredJob | None:
        rows = self._rows(JOBS.select().where(JOBS.c.request_id == request_id))
        return _stored(rows[0]) if rows else None

    def release(self, job_id: str, request_id_prefix: str) -> None:
        """Free an ended job's request id for other jobs, if it is of this kind."""
        of_kind = JOBS.c.request_id.startswith(request_id_prefix)
        self._changed(JOBS.update().where(JOBS.c.id == job_id, of_kind, ~_IS_UNFINISHED).values(request_id=None))

    def existing(self, job_ids: Collection[str]) -> set[str]:
        return {row.id for row in self._rows(sa.select(JOBS.c.id).where(_LISTED))} & set(job_ids)

    def find(self, prefix: str) -> StoredJob:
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
        return [_listed(row) for row in rows[:size]], rows[size - 1].number if len(rows) > size else None

    def count_unfinished(self) -> dict[int, int]:
        query = sa.select(JOBS.c.state, sa.func.count()).where(_IS_UNFINISHED).group_by(JOBS.c.state)
        return dict.fromkeys(UNFINISHED, 0) | {row[0]: row[1] for row in self._rows(query)}

    def claim(self, job_id: str, run: int) -> StoredJob | None:
        """Become the only execution that may write. Returns None if the job has ended or has a later run."""
        current = (JOBS.c.id == job_id, JOBS.c.run == run, _IS_UNFINISHED)
        with self._engine.begin() as connection:
            values = {"owner": secrets.token_hex(8), "state": JOB_STATE_RUNNING, "starts": JOBS.c.starts + 1}
            row = connection.execute(_change(*current, **values).returning(JOBS)).first()
        try:
            return _stored(row) if row else None
        # Fail it, or it would count as running for ever.
        except _Damaged:
            self._changed(_change(*current, state=JOB_STATE_FAILED))
            return None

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
        """Cancel a job that has never started. For any other, set the flag that its execution acts on."""
        untouched = (JOBS.c.id == job_id, JOBS.c.state == JOB_STATE_QUEUED, JOBS.c.run == 0)
        if not self._changed(_change(*untouched, state=JOB_STATE_CANCELLED)):
            self._changed(_change(JOBS.c.id == job_id, _IS_UNFINISHED, cancelling=True))

    def cancel_idle(self, idle: StoredJob) -> None:
        """Cancel a paused or ended job, by queueing a run that only cancels its open order and ends."""
        same_state = JOBS.c.state == idle.job.state
        self._next_run(idle.job.id, idle.run, same_state, state=JOB_STATE_QUEUED, cancelling=True, starts=0)

    def withdraw_cancel(self, job_id: str, run: int) -> None:
        self._next_run(job_id, run, _IS_UNFINISHED & JOBS.c.cancelling, cancelling=False)

    def pause(self, job_ids: Collection[str] | None) -> list[str]:
        """Pause these unfinished jobs, or all if None, and return their ids. Those being cancelled are skipped."""
        chosen = sa.true() if job_ids is None else JOBS.c.id.in_(job_ids)
        change = _change(_IS_UNFINISHED, ~JOBS.c.cancelling, chosen, state=JOB_STATE_PAUSED, owner="")
        with self._engine.begin() as connection:
            return list(connection.scalars(change.returning(JOBS.c.id)))

    def resume(self, ended: StoredJob) -> None:
        """Queue another run of an ended job, as edited by the caller, unless someone else just has."""
        fresh = {"job": ended.job.SerializeToString(), "cancelling": False, "starts": 0, "progress": b""}
        self._next_run(ended.job.id, ended.run, JOBS.c.state == ended.job.state, state=JOB_STATE_QUEUED, **fresh)

    def restart(self, job_id: str, run: int) -> None:
        """Replace a run that cannot go on."""
        self._next_run(job_id, run, _IS_UNFINISHED)

    def oldest_unfinished(self) -> float | None:
        created: float | None = self._rows(sa.select(sa.func.min(JOBS.c.created)).where(_IS_UNFINISHED))[0][0]
        return created

    def expire(self, ended_before: float, may_go: Callable[[Job], bool], dry_run: bool) -> list[Expired]:
        """Mark old jobs for removal, so that they cannot be resumed. Also returns those of an interrupted removal."""
        old = _LISTED & ~_IS_UNFINISHED & (JOBS.c.state != JOB_STATE_PAUSED) & (JOBS.c.updated <= ended_before)
        with self._engine.connect() as connection:
            rows = connection.execution_options(yield_per=_BATCH).execute(JOBS.select().where(old))
            chosen = [Expired(row.id, row.run + 1, row.updated) for row in rows if may_go(_listed(row))]
        for start in range(0, 0 if dry_run else len(chosen), _BATCH):
            batch = JOBS.c.id.in_([job.id for job in chosen[start : start + _BATCH]])
            self._changed(JOBS.update().where(old, batch).values(state=_REMOVING, request_id=None))
        begun = self._rows(sa.select(JOBS.c.id, JOBS.c.run, JOBS.c.updated).where(~_LISTED))
        return [*(chosen if dry_run else []), *(Expired(row.id, row.run + 1, row.updated) for row in begun)]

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


def _listed(row: sa.Row[Any]) -> Job:
    """Return a row's job for a listing. An unreadable row becomes a failed job, marked as paid so that it is kept."""
    try:
        return _stored(row).job
    except (_Damaged, NotConfigured) as error:
        job = Job(id=row.id, state=JOB_STATE_FAILED, error=job_error(error), paid=True)
        job.create_time.FromSeconds(int(row.created))
        job.update_time.FromSeconds(int(row.updated))
        return job


def _stored(row: sa.Row[Any]) -> StoredJob:
    if row.format > FORMAT:
        raise NotConfigured(f"Job {row.id} was stored by a newer release of neuse; upgrade to open it.")
    try:
        job, progress = Job.FromString(row.job), Progress.FromString(row.progress)
    except (DecodeError, TypeError):
        job = Job()
    if job.id != row.id:
        raise _Damaged(f"The record of job {row.id} is damaged; `neuse gc --paid` removes it once it is old.")
    job.state = row.state
    if row.format == 1:
        upgrade_format_1(job)
    job.create_time.FromMicroseconds(round(row.created * 1e6))
    job.update_time.FromMicroseconds(round(row.updated * 1e6))
    if row.state == JOB_STATE_RUNNING:
        job.progress.CopyFrom(progress)
    elif row.state == JOB_STATE_QUEUED:
        job.progress.CopyFrom(Progress(stage="Waiting in the queue"))
    else:
        job.ClearField("progress")
    if row.state == JOB_STATE_PAUSED:
        advice = f"`neuse jobs resume {row.id}` goes on with it, and `neuse jobs cancel {row.id}` ends it"
        job.error.CopyFrom(job_error(Unavailable(f"The job is paused; {advice}.", reason=Reason.PAUSED)))
    return StoredJob(job, row.run, row.owner, row.version, row.starts, row.cancelling, row.format)

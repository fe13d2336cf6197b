"""The producer's side. It imports no model, SQL or file reader."""

import logging
import math
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self, cast

from redis import Redis

from sentiq_worker import defaults
from sentiq_worker.core.entries import Entry, Record, check_dataset, to_entries, to_unstored_entries, validate_key
from sentiq_worker.core.results import Result
from sentiq_worker.errors import JobsLost, QueueError, QueueFull
from sentiq_worker.queue.connection import BULK, LIVE, REPAIR, QueueConnection
from sentiq_worker.queue.job_format import PLAIN, WITH_REPLY, Payload, encode
from sentiq_worker.queue.replies import Inbox, as_text
from sentiq_worker.queue.status import live_workers

log = logging.getLogger(__name__)

# Large enough to hide the round trips, small enough that a live review never waits long behind one.
JOB_CHARACTERS = 512_000
ENTRY_CHARACTERS = 200  # what a row costs beside its text
JOB_OVERHEAD = 600  # bytes that Redis spends on a job beside its data
UNANSWERED_JOBS = 8  # `score` reads its replies while it sends, so that none expires
FINISHED_SECONDS = 60  # how long lua/settle.lua keeps a finished job
# Live reviews may go further than a backfill, so that a full queue does not shut them out.
QUEUE_SHARE = {BULK: 0.8, LIVE: 1.0}
MEMORY_SHARE = {BULK: 0.6, LIVE: 0.75}


@dataclass
class Receipt:
    """What one call queued. Its jobs are named `batch`-0, `batch`-1 and so on."""

    batch: str
    jobs: int = 0
    reviews: int = 0  # all records, rejects and deletes too
    checkpoints: list[str] = field(default_factory=list, repr=False)  # one for each job

    def job_checkpoints(self) -> list[tuple[bytes, str]]:
        ids = (f"{self.batch}-{number}".encode() for number in range(self.jobs))
        return list(zip(ids, self.checkpoints, strict=True))


class Client:
    """Waits while the queue is full or Redis is down; with a `timeout`, raises QueueError after that many seconds.

    Threads may share one.
    """

    def __init__(
        self,
        redis: str | Redis = defaults.REDIS,
        queue: str = defaults.QUEUE,
        *,
        max_bytes: int = defaults.QUEUE_BYTES,
        timeout: float | None = None,
    ) -> None:
        self.connection, self.max_bytes = QueueConnection(redis, queue, timeout), max_bytes
        self._memory, self._memory_expires, self._sent = (0, 0), 0.0, 0

    def enqueue(self, reviews: Iterable[Record], *, dataset: str, bulk: bool = False) -> Receipt:
        """Each review has an "id" and a "text", and may have a "revision" and a "rating"."""
        if isinstance(reviews, str | bytes | Mapping):
            raise TypeError('Pass a list of reviews, like [{"id": "7", "text": "..."}].')
        return self._send(to_entries(reviews), "reviews", dataset, bulk)

    def score(self, reviews: Iterable[Record | str], *, dataset: str | None = None, bulk: bool = False) -> list[Result]:
        """Waits for a worker, and returns one result for each review, in order.

        With a `dataset`, the rows are committed first. Without one, nothing is stored, and a review may be a string.
        """
        if isinstance(reviews, str | bytes | Mapping):
            raise TypeError('Pass a list of reviews, like [{"id": "7", "text": "..."}].')
        dataset = None if dataset is None else str(check_dataset(dataset))
        entries = to_unstored_entries(reviews) if dataset is None else to_entries(cast(Iterable[Record], reviews))
        inbox, jobs = Inbox(self.connection), dict[str, list[Result] | None]()
        try:
            for number, job in enumerate(_fill_jobs(entries)):
                jobs[id := f"{inbox.name}-{number}"] = None
                self.push({id: Payload(WITH_REPLY, dataset, job, reply=inbox.name)}, BULK if bulk else LIVE)
                self._await_replies(inbox, jobs, UNANSWERED_JOBS)
            self._await_replies(inbox, jobs, 0)
        finally:
            if dataset is None:
                self.withdraw([id for id, results in jobs.items() if results is None])
        return [result for results in jobs.values() for result in results or ()]

    def delete(self, ids: Iterable[Any], *, dataset: str, revision: int | None = None, bulk: bool = False) -> Receipt:
        """Removes the reviews' labels. It also cancels queued versions: those up to `revision`, or else all."""
        if isinstance(ids, str | bytes | Mapping):
            raise TypeError('Pass a list of ids, like ["7"].')
        entries = (_validate_delete(Entry(id, revision=revision), place) for place, id in enumerate(ids))
        return self._send(entries, "deletes", dataset, bulk)

    def wait(self, receipt: Receipt, progress: Callable[[int], object] = lambda jobs: None) -> None:
        """Returns once the rows are committed, and calls `progress` for each job.

        Raises QueueError if a job failed, or if Redis lost it.
        """
        self.wait_for_jobs(receipt.job_checkpoints(), progress)

    def wait_for_jobs(self, jobs: Sequence[tuple[bytes, str]], progress: Callable[[int], object]) -> None:
        """Each job is its id, and a checkpoint from when it was in Redis."""
        outcomes: Counter[str] = Counter()
        for id, checkpoint in jobs:
            outcomes[self._await_job(id, checkpoint)] += 1
            progress(1)
        if outcomes["lost"]:
            raise self._lost(outcomes["lost"], len(jobs))
        if failed := outcomes["failed"]:
            raise QueueError(f"{failed} of {len(jobs)} jobs failed. See `worker status`, then run `worker retry`.")

    def raise_if_lost(self, checkpoints: Sequence[str]) -> None:
        """Raises QueueError if Redis has lost any of the jobs that these checkpoints belong to."""
        if lost := self._count_lost(checkpoints):
            raise self._lost(lost, len(checkpoints))

    def push(self, jobs: Mapping[str, Payload], lane: str) -> str:
        """Queues all of these jobs, by id, or none of them. Returns a checkpoint."""
        data = {id: encode(payload) for id, payload in jobs.items()}
        size = sum(map(len, data.values())) + JOB_OVERHEAD * len(jobs)
        # The timestamp is fixed before a job is sent, so that a repeat cannot replace an edit that came in between.
        timestamps, fields = self._reserve(size, len(jobs), lane), list[object]()
        for (id, payload), timestamp in zip(jobs.items(), timestamps, strict=True):
            records = len(payload.reviews) + len(payload.deletes)
            fields += id, timestamp, len(data[id]) + JOB_OVERHEAD, records, payload.dataset or ""
        push = self.connection.command("push", self.connection.lanes[lane], *fields)

        def send() -> Any:
            with self.connection.redis.pipeline() as transaction:
                for id in jobs:  # the data bypasses Lua, which would copy and hash it
                    transaction.hsetnx(f"rq:job:{id}", "data", data[id])
                transaction.eval(*push)
                return transaction.execute()[-1]

        checkpoint = as_text(self.connection.call(send))
        self._sent += size
        return checkpoint

    def withdraw(self, ids: Sequence[str]) -> None:
        """Removes jobs that store nothing, once nobody waits for them. If Redis is down, they stay and do no harm."""
        if ids:
            with suppress(QueueError):
                self.connection.run("withdraw", *ids, timeout=0)

    def checkpoint(self) -> str:
        """Marks what Redis holds now, so that a later loss can be noticed. lua/common.lua says how."""
        return as_text(self.connection.run("checkpoint", os.urandom(12).hex()))

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, entries: Iterable[Entry], kind: str, dataset: str, bulk: bool) -> Receipt:
        check_dataset(dataset)
        receipt = Receipt(os.urandom(12).hex())
        for job in _fill_jobs(entries):
            fields: dict[str, Any] = {kind: job}
            id, payload = f"{receipt.batch}-{receipt.jobs}", Payload(PLAIN, str(dataset), **fields)
            receipt.checkpoints.append(self.push({id: payload}, BULK if bulk else LIVE))
            receipt.jobs += 1
            receipt.reviews += len(job)
        if receipt.jobs > 1:  # Redis may have lost the first while the later ones were sent
            self.raise_if_lost(receipt.checkpoints)
        return receipt

    def _await_replies(self, inbox: Inbox, jobs: dict[str, list[Result] | None], most_unanswered: int) -> None:
        """Fills in the results of `jobs`."""
        since, warned, overdue = time.monotonic(), False, False
        while len(unanswered := [id for id, results in jobs.items() if results is None]) > most_unanswered:
            if overdue:
                warned = self._check_wait(time.monotonic() - since, warned)
            answers = inbox.receive(unanswered if overdue else ())
            for id, answer in answers.items():
                if isinstance(answer, QueueError):
                    raise answer
                jobs[id], since = answer, time.monotonic()
            overdue = not answers

    def _check_wait(self, waited: float, warned: bool) -> bool:
        """Raises QueueError at the timeout. Returns whether the caller has been warned that no worker runs."""
        if waited >= self.connection.timeout:
            raise QueueError(f"No job finished in {waited:.0f} s. Start workers, or see `worker status`.")
        if waited > 5 and not warned and not live_workers(self.connection):
            log.warning("No worker is running. Start one with `worker run`.")
            return True
        return warned

    def _reserve(self, size: int, jobs: int, lane: str) -> Any:
        """Returns a timestamp for each job."""
        since, limit, warned = time.monotonic(), int(self.max_bytes * QUEUE_SHARE[lane]), False
        while not (stamps := self._has_memory(size, lane) and self.connection.run("reserve", size, limit, jobs)):
            waited = time.monotonic() - since
            if waited >= self.connection.timeout:
                raise QueueFull(f"The queue stayed full for {waited:.0f} s. Start workers, or see `worker status`.")
            if waited > 5 and not warned:
                log.warning("The queue, or Redis's memory, is full. Waiting for workers: see `worker status`.")
                warned = True
            time.sleep(min(0.005 + waited / 4, 0.5))
        return stamps

    def _has_memory(self, size: int, lane: str) -> bool:
        used, limit = self._memory
        # Other producers add to it too, so look again after every fiftieth of the limit.
        stale = limit and (self._sent > limit / 50 or used + self._sent + size > limit * MEMORY_SHARE[lane])
        if stale or time.monotonic() > self._memory_expires:
            used, limit = self._memory = self.connection.memory()
            self._memory_expires, self._sent = time.monotonic() + 1, 0
        return not limit or used + self._sent + size <= limit * MEMORY_SHARE[lane]

    def _await_job(self, id: bytes, checkpoint: str) -> str:
        """Returns "finished", "failed" or "lost"."""
        since, seen, warned = time.monotonic(), -math.inf, False
        while True:
            asked = time.monotonic()
            fields: Any = self.connection.call(
                lambda: self.connection.redis.hmget(b"rq:job:" + id, ["status", "origin"])
            )
            status, origin = map(as_text, fields)
            if not any(fields):
                # A job that was unfinished a moment ago cannot have expired, so someone has deleted it.
                deleted = time.monotonic() - seen < FINISHED_SECONDS / 2
                return "lost" if deleted or self._count_lost([checkpoint]) else "finished"
            if status in ("finished", "failed"):
                return status
            if origin == self.connection.lanes[REPAIR]:  # it has its rows already
                return "finished"
            seen = asked
            warned = self._check_wait(waited := time.monotonic() - since, warned)
            time.sleep(min(0.001 + waited / 10, 0.25))

    def _count_lost(self, checkpoints: Sequence[str]) -> int:
        key = f"sentiq:{self.connection.queue}:checkpoints"
        stored: Any = self.connection.call(lambda: self.connection.redis.hgetall(key))
        counters = {as_text(name): value for name, value in stored.items()}
        return sum(int(counters.get(name, 0)) < int(count) for name, count in map(str.split, checkpoints))

    def _lost(self, lost: int, jobs: int) -> JobsLost:
        return JobsLost(
            f"{self.connection.server} has lost {lost:,} of {jobs:,} jobs, so their reviews may have no labels. "
            "It was flushed, or it restarted without its latest data. Send the same reviews again, for example by "
            "running the same command. That is safe for those that were stored."
        )


def _validate_delete(entry: Entry, place: int) -> Entry:
    if validate_key(entry, place).reason:
        raise QueueError(f"Delete number {place + 1} was not queued. {entry.detail}")
    return entry


def _fill_jobs(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    job, space = [], JOB_CHARACTERS
    for entry in entries:
        job.append(entry)
        space -= len(entry.text) + ENTRY_CHARACTERS
        if space <= 0:
            yield job
            job, space = [], JOB_CHARACTERS
    if job:
        yield job

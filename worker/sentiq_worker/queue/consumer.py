"""The worker's side of the queue: it claims jobs under a lease, and settles them."""

import itertools
import logging
import time
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from sentiq_worker.core.results import Result
from sentiq_worker.errors import QueueError
from sentiq_worker.queue.connection import LANES, REPAIR, QueueConnection
from sentiq_worker.queue.job_format import MAX_BYTES, Payload, decode, encode_reply

log = logging.getLogger(__name__)
# "release" hands a job back for free, and "retry" uses up one of its tries. "repair" moves it to the repair lane.
Outcome = Literal["finish", "repair", "release", "retry", "fail"]

LEASE_SECONDS = 10
MAX_JOBS = 512
MAX_SKIPS = 3  # a lane that was skipped this many times in a row goes first


class Job(NamedTuple):
    id: bytes
    lane: bytes  # RQ's name for it
    enqueued_us: int
    reply: str | None = None  # the list that its results go to, if it asks for them


Replies = Sequence[tuple[Job, list[Result]]]


@dataclass(frozen=True)
class Claim:
    execution: str
    jobs: list[Job]
    weight: int  # bytes, and some more for each review
    alone: bool  # nothing else may be in flight, so that a crash can be blamed on this job
    more: bool  # jobs were left waiting


class Consumer:
    def __init__(self, connection: QueueConnection) -> None:
        self.connection, self.worker = connection, uuid.uuid4().hex[:16]
        self.settled: Counter[Outcome] = Counter()
        self.held: dict[str, Claim] = {}
        self.repair_after = 0.0
        self._executions = itertools.count()
        self._skips = dict.fromkeys(LANES, 0)

    def claim(self, max_weight: int, may_be_alone: bool) -> tuple[Claim, list[Payload]] | None:
        """Claims one job, and more up to `max_weight`. Jobs that cannot be read are failed at once."""
        while claim := self._lease(max_weight, may_be_alone):
            jobs, payloads = [], []
            for job, data in zip(claim.jobs, self._fetch(claim.jobs), strict=True):
                try:
                    payloads.append(decode(data))
                except QueueError as error:
                    log.error("Job %a is set aside. %s", job.id[:100].decode(errors="replace"), error)
                    self.settle_jobs(claim, [job], "fail", str(error))
                else:
                    jobs.append(job._replace(reply=reply) if (reply := payloads[-1].reply) else job)
            if jobs:
                return replace(claim, jobs=jobs), payloads
            del self.held[claim.execution]
        return None

    def settle(self, claim: Claim, outcome: Outcome, reason: str = "", replies: Replies = ()) -> None:
        self.settle_jobs(claim, claim.jobs, outcome, reason, replies)
        del self.held[claim.execution]

    def settle_jobs(self, claim: Claim, jobs: list[Job], outcome: Outcome, reason: str, replies: Replies = ()) -> None:
        """Settles a part of a claim. A job's reply is sent in the same step, so it is sent at most once."""
        messages = (field for job, results in replies for field in (job.id, job.reply, encode_reply(job.id, results)))
        places = (field for job in jobs for field in (job.id, job.lane))
        self.connection.run("settle", outcome, reason, claim.execution, len(replies), *messages, *places)
        self.settled[outcome] += len(jobs)

    def leases(self) -> Iterator[bytes]:
        """Each held job's lane, then its entry in RQ's started registry."""
        for claim in list(self.held.values()):
            for job in claim.jobs:
                yield from (job.lane, b"%s:%s" % (job.id, claim.execution.encode()))

    def wait_for_jobs(self, seconds: float) -> None:
        self.connection.call(lambda: self.connection.redis.blpop([f"sentiq:{self.connection.queue}:bell"], seconds))

    def _lease(self, max_weight: int, may_be_alone: bool) -> Claim | None:
        lanes = [lane for lane in LANES if lane != REPAIR or time.monotonic() >= self.repair_after]
        lanes.sort(key=lambda lane: -max(self._skips[lane], MAX_SKIPS - 1))
        names = [self.connection.lanes[lane] for lane in lanes]
        execution = f"{self.worker}-{next(self._executions)}"
        limits = LEASE_SECONDS, max_weight, MAX_JOBS, MAX_BYTES, int(may_be_alone)
        state, weight, *fields = self.connection.run("claim", self.worker, execution, *limits, *names)
        if not fields:
            return None
        jobs = list(map(Job, fields[::3], fields[1::3], map(int, fields[2::3])))
        served = set(fields[1::3])
        for place, (lane, name) in enumerate(zip(lanes, names, strict=True)):
            had_turn = place == 0 or name.encode() in served or state == b"empty"
            self._skips[lane] = 0 if had_turn else self._skips[lane] + 1
        claim = self.held[execution] = Claim(execution, jobs, weight, alone=state == b"alone", more=state == b"more")
        return claim

    def _fetch(self, jobs: list[Job]) -> list[bytes]:
        def fetch() -> list[Any]:
            with self.connection.redis.pipeline(transaction=False) as pipeline:
                for job in jobs:
                    pipeline.hget(b"rq:job:" + job.id, "data")
                return pipeline.execute()

        return [data or b"" for data in self.connection.call(fetch)]

"""Answers calls through Redis and the workers. Each call is one job, so that it can only fail alone."""

import asyncio
import itertools
import logging
import time
from contextlib import ExitStack, suppress
from functools import partial

from sentiq_worker.errors import QueueError, QueueFull, RedisDown
from sentiq_worker.http.calls import Batcher, Call, fail
from sentiq_worker.queue.client import Client
from sentiq_worker.queue.connection import BULK, LIVE
from sentiq_worker.queue.job_format import PLAIN, WITH_REPLY, Payload
from sentiq_worker.queue.replies import WAIT_SECONDS, Inbox
from sentiq_worker.queue.status import live_workers

log = logging.getLogger(__name__)

BULK_REVIEWS = 100  # this many reviews that nobody waits for are a backfill
PUSH_WEIGHT = 256 << 10  # how much goes to Redis in one round trip
CHECK_SECONDS = 0.5
REDIS_DOWN = "Redis is unavailable"


class FrontBackend:
    def __init__(self, redis: str, queue: str, stack: ExitStack) -> None:
        self.client = stack.enter_context(Client(redis, queue, timeout=0))
        self.connection, self.inbox = self.client.connection, Inbox(self.client.connection)
        self.lanes = {lane: Batcher(partial(self._push, lane), PUSH_WEIGHT) for lane in (LIVE, BULK)}
        self.ids = (f"{self.inbox.name}-{number}" for number in itertools.count())
        self.awaited: dict[str, Call] = {}  # by job id
        self.queued: set[str] = set()  # those of them that Redis has confirmed
        self.problem: str | None = None
        stack.callback(lambda: self.client.withdraw([id for id, call in self.awaited.items() if call.dataset is None]))

    async def start(self) -> None:
        with suppress(RedisDown):  # it may only be slower to start than we are
            await asyncio.to_thread(self.connection.check_settings)
        log.info("Sending reviews to queue %s on %s.", self.connection.queue, self.connection.server)
        await asyncio.to_thread(self._check)

    async def run(self) -> None:
        await asyncio.gather(*(lane.run() for lane in self.lanes.values()), self._receive(), self._watch())

    def submit(self, call: Call) -> None:
        self.lanes[LIVE if call.wait or len(call.reviews) < BULK_REVIEWS else BULK].add(call)

    def unready_reasons(self) -> list[str]:
        """The workers do not count. Without them, a front still queues reviews, and tells callers what is wrong."""
        return [REDIS_DOWN] if self.problem == REDIS_DOWN else []

    def delay_cause(self) -> str:
        return self.problem or "the workers are overloaded, slow or have just stopped"

    async def _push(self, lane: str, calls: list[Call]) -> None:
        jobs = dict(zip(self.ids, calls, strict=False))
        # A reply can come before `push` returns.
        self.awaited |= {id: call for id, call in jobs.items() if call.wait}
        try:
            await asyncio.to_thread(self.client.push, {id: self._payload(call) for id, call in jobs.items()}, lane)
        except QueueFull:
            fail(calls, 429, "The queue is full. Send the request again later, or start more workers.")
        except QueueError as error:
            self._report(REDIS_DOWN, str(error))
            fail(calls, 503, f"{REDIS_DOWN}. Send the request again.")
        else:
            self.queued.update(id for id in jobs if id in self.awaited)
            for call in calls:
                if not call.wait:
                    call.succeed([])

    def _payload(self, call: Call) -> Payload:
        if call.wait:
            return Payload(WITH_REPLY, call.dataset, call.reviews, call.deletes, self.inbox.name)
        return Payload(PLAIN, call.dataset, call.reviews, call.deletes)

    async def _receive(self) -> None:
        """Hands out replies. Now and then, it asks Redis about the jobs that have had none since the last time."""
        earlier, next_look = set[str](), 0.0
        while True:
            overdue = []
            if time.monotonic() >= next_look:
                await self._forget_abandoned()
                overdue = list(earlier & self.queued)
                earlier, next_look = set(self.queued), time.monotonic() + WAIT_SECONDS
            try:
                answers = await asyncio.to_thread(self.inbox.receive, overdue)
            except QueueError:  # the calls wait, because Redis may be back in time
                await asyncio.sleep(WAIT_SECONDS)
                continue
            for id, answer in answers.items():
                if id in self.awaited and isinstance(answer, QueueError):
                    fail([self.awaited[id]], 503, str(answer))
                elif isinstance(answer, list) and (call := self._forget(id)):
                    call.succeed(answer)

    async def _forget_abandoned(self) -> None:
        """The calls that have failed or timed out. Their jobs stay queued, unless they would store nothing."""
        abandoned = {id: call for id, call in self.awaited.items() if call.answer.done()}
        for id in abandoned:
            self._forget(id)
        if useless := [id for id, call in abandoned.items() if call.dataset is None]:
            await asyncio.to_thread(self.client.withdraw, useless)

    def _forget(self, id: str) -> Call | None:
        self.queued.discard(id)
        return self.awaited.pop(id, None)

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            await asyncio.to_thread(self._check)

    def _check(self) -> None:
        try:
            self.connection.memory()
            workers = live_workers(self.connection)
        except QueueError as error:
            self._report(REDIS_DOWN, str(error))
            return
        if not workers:
            self._report("no worker is running", "No worker is running. Start one with `worker run`.")
        elif all(worker.obstacles for worker in workers):
            self._report("no worker is ready", "No worker is ready. `worker status` says why.")
        else:
            self._report(None, "Redis and the workers are available.")

    def _report(self, problem: str | None, message: str) -> None:
        """`problem` is shown to any caller, so only the logged `message` may name a server."""
        if problem != self.problem:
            log.log(logging.WARNING if problem else logging.INFO, "%s", message)
        self.problem = problem

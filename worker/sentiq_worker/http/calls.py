"""What a request asks for, and how concurrent requests become one batch."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from operator import attrgetter
from typing import Protocol

from sentiq_worker.core.entries import Entry
from sentiq_worker.core.results import Result
from sentiq_worker.http.errors import HttpError

ENTRY_WEIGHT = 100  # what a review costs beside its text, in characters
TURNS_PER_REQUEST = 3  # of the event loop, from a readable socket to a call
MAX_ROUNDS = 3

_text_of = attrgetter("text")


class Call:
    """A validated request."""

    __slots__ = ("answer", "dataset", "deletes", "reviews", "wait", "weight")
    answer: asyncio.Future[list[Result]]  # set when the call is submitted

    def __init__(self, dataset: str | None, reviews: list[Entry], deletes: list[Entry], wait: bool = True) -> None:
        self.dataset = dataset  # None if nothing is stored
        self.reviews, self.deletes = reviews, deletes
        self.wait = wait  # if false, the caller needs no results, but only to know that the reviews are safe
        self.weight = sum(map(len, map(_text_of, reviews))) + ENTRY_WEIGHT * (len(reviews) + len(deletes))

    def succeed(self, results: list[Result]) -> None:
        if not self.answer.done():
            self.answer.set_result(results)


def fail(calls: Iterable[Call], status: int, message: str, field: str | None = None) -> None:
    for call in calls:
        if not call.answer.done():
            call.answer.set_exception(HttpError(status, message, field))


class Backend(Protocol):
    """Where calls are answered: in this process, or by the workers."""

    async def start(self) -> None:
        """Raises if the settings are wrong. Calls may be submitted before it returns."""

    async def run(self) -> None:
        """Answers calls until it is cancelled, or until it raises an error that only a restart can fix."""

    def submit(self, call: Call) -> None: ...

    def unready_reasons(self) -> list[str]:
        """Why a load balancer should send its requests elsewhere."""

    def delay_cause(self) -> str:
        """The likeliest reason why a call has had no answer, in words that any caller may see."""


class Batcher:
    """A batch is whatever has arrived while the last one was processed. So a lone call never waits for others."""

    def __init__(self, process: Callable[[list[Call]], Awaitable[None]], max_weight: float) -> None:
        self.process, self.max_weight = process, max_weight
        self._waiting: deque[Call] = deque()
        self._has_calls = asyncio.Event()

    def add(self, call: Call) -> None:
        waiting = self._waiting
        # While a batch is stuck, calls time out here. The budget no longer counts them, so they must not pile up.
        while waiting and waiting[0].answer.done():
            waiting.popleft()
        waiting.append(call)
        self._has_calls.set()

    async def run(self) -> None:
        while True:
            await self._has_calls.wait()
            await self._let_arrived_calls_in()
            if batch := self._take():
                await self.process(batch)
            if not self._waiting:
                self._has_calls.clear()

    async def _let_arrived_calls_in(self) -> None:
        """Lets the loop read the requests that are already in its sockets. With none, this takes microseconds."""
        for _ in range(MAX_ROUNDS):
            known = len(self._waiting)
            for _ in range(TURNS_PER_REQUEST):
                await asyncio.sleep(0)
            if len(self._waiting) == known:
                return

    def _take(self) -> list[Call]:
        batch, space, waiting = list[Call](), self.max_weight, self._waiting
        while waiting and (not batch or waiting[0].weight <= space):
            call = waiting.popleft()
            if not call.answer.done():  # it may have timed out
                batch.append(call)
                space -= call.weight
        return batch

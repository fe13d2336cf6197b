"""What a request asks for, and how concurrent requests become one batch."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from typing import Protocol

import msgspec

from sentiq_worker.core.entries import Entry
from sentiq_worker.core.results import Result
from sentiq_worker.http.errors import HttpError

ENTRY_WEIGHT = 100  # what a review costs beside its text, in characters


class Call(msgspec.Struct, eq=False):
    """A validated request."""

    dataset: str | None  # None if nothing is stored
    reviews: list[Entry]
    deletes: list[Entry] = []
    wait: bool = True  # if false, the caller needs no results, but only to know that the reviews are safe
    weight: int = 0
    answer: asyncio.Future[list[Result]] = msgspec.field(default_factory=asyncio.Future)

    def __post_init__(self) -> None:
        characters = sum([len(entry.text) for entry in self.reviews])
        self.weight = characters + ENTRY_WEIGHT * (len(self.reviews) + len(self.deletes))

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

    def unready_reasons(self) -> list[str]: ...


class Batcher:
    """A batch is whatever has arrived while the last one was processed. So a lone call never waits for others."""

    def __init__(self, process: Callable[[list[Call]], Awaitable[None]], max_weight: float) -> None:
        self.process, self.max_weight = process, max_weight
        self._waiting: deque[Call] = deque()
        self._has_calls = asyncio.Event()

    def add(self, call: Call) -> None:
        self._waiting.append(call)
        self._has_calls.set()

    async def run(self) -> None:
        while True:
            await self._has_calls.wait()
            if batch := self._take():
                await self.process(batch)
            if self._waiting:
                await asyncio.sleep(0)  # `process` may not have let the loop send any answers
            else:
                self._has_calls.clear()

    def _take(self) -> list[Call]:
        batch, space, waiting = list[Call](), self.max_weight, self._waiting
        while waiting and (not batch or waiting[0].weight <= space):
            call = waiting.popleft()
            if not call.answer.done():  # it may have timed out
                batch.append(call)
                space -= call.weight
        return batch

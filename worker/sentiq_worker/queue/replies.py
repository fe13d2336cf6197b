"""Reads the replies that workers send for jobs that ask for one."""

import os
from collections.abc import Collection
from typing import Any

import msgspec

from sentiq_worker.core.results import Result
from sentiq_worker.errors import JobsLost, QueueError
from sentiq_worker.queue.connection import REPAIR, QueueConnection
from sentiq_worker.queue.job_format import Reply

WAIT_SECONDS = 0.25
MAX_REPLIES = 10_000  # read at once

_DECODER = msgspec.json.Decoder(Reply)


class Inbox:
    """One list in Redis, for the replies to any number of jobs. A job names it in its `reply` field."""

    def __init__(self, connection: QueueConnection) -> None:
        self.connection, self.name = connection, os.urandom(12).hex()
        self.key = f"sentiq:{connection.queue}:reply:{self.name}"

    def receive(self, overdue: Collection[str]) -> dict[str, list[Result] | QueueError]:
        """Waits a moment, and returns results by job id. An `overdue` job that can no longer reply gets an error."""

        def read() -> list[Any]:
            with self.connection.redis.pipeline(transaction=False) as pipeline:
                # A job is finished and answered in one step. So if it is finished here, its reply is read below.
                for id in overdue:
                    pipeline.hmget(f"rq:job:{id}", ["status", "origin"])
                pipeline.blpop([self.key], WAIT_SECONDS)
                pipeline.lpop(self.key, MAX_REPLIES)
                return pipeline.execute()

        *states, first, rest = self.connection.call(read)
        replies = map(_DECODER.decode, [*(first or ())[1:], *(rest or ())])
        answers: dict[str, list[Result] | QueueError] = {reply.job: reply.results for reply in replies}
        for id, state in zip(overdue, states, strict=True):
            if id not in answers and (error := self._explain_silence(id, *map(as_text, state))):
                answers[id] = error
        return answers

    def _explain_silence(self, id: str, status: str, origin: str) -> QueueError | None:
        if status == "failed":
            reason: Any = self.connection.call(lambda: self.connection.redis.hget(f"rq:job:{id}", "exc_info"))
            return QueueError(f"The job failed. {as_text(reason)}".strip())
        if status in ("", "finished") or origin == self.connection.lanes[REPAIR]:
            return JobsLost("Redis has lost the job or its reply. Send the same reviews again, which is safe.")
        return None


def as_text(reply: bytes | str | None) -> str:
    """A caller's own connection may decode replies, or not."""
    return reply.decode(errors="replace") if isinstance(reply, bytes) else reply or ""

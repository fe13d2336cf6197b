"""How far a sync with --updated-column has read, and when it must read the whole table again.

The cursor is kept in Redis, beside the jobs. If Redis loses those it loses the cursor too, and a full pass follows.
"""

from contextlib import suppress
from typing import Any

import msgspec

from sentiq_db.sources.timestamps import Timestamp
from sentiq_worker.errors import JobsLost
from sentiq_worker.queue.client import Client

# The default pause between full passes is a multiple of the last one's duration, within these limits.
FULL_PAUSE_FACTOR = 50
FULL_PAUSE_SECONDS = 60, 3600
RETRY_PAUSE_FACTOR = 5  # the same, while something is wrong


class Cursor(msgspec.Struct, kw_only=True):
    """Times are in seconds since 1970."""

    scope: str  # the table, its columns, the label database and the model that it holds for
    checkpoint: str = ""  # from after the last pass had queued its jobs
    newest: Timestamp | None = None  # in the updated column, before the last pass began to read
    newest_since: float = 0  # when that time appeared
    settled: bool = False  # a pass has read the overlap after every late commit in it was due
    full_ended: float = 0
    full_seconds: float = 0
    in_doubt: bool = False  # since the last full pass, the table may have been replaced
    problem: str = ""  # what the last passes could not put right; only a full pass clears it

    def full_pass_is_due(self, now: float, full_every: float | None) -> bool:
        shortest, longest = FULL_PAUSE_SECONDS
        pause = full_every or min(max(FULL_PAUSE_FACTOR * self.full_seconds, shortest), longest)
        if self.in_doubt or self.problem:
            pause = min(pause, RETRY_PAUSE_FACTOR * self.full_seconds)
        return not 0 <= now - self.full_ended < pause

    def advance(self, newest: Timestamp | None, started: float, overlap: float) -> None:
        """After a pass that began at `started` and found `newest`."""
        if newest != self.newest:
            # With nothing seen before, the column's own time is the only sign of how long the table has been quiet.
            self.newest_since = newest.seconds if newest and not self.newest else started
        self.newest, self.settled = newest, started - self.newest_since > overlap


def read_cursor(client: Client, dataset: str, scope: str) -> Cursor:
    """A new one, unless the stored one has this scope and Redis has lost no job since."""
    connection = client.connection
    stored: Any = connection.call(lambda: connection.redis.hget(_key(client), dataset))
    with suppress(msgspec.DecodeError, JobsLost):
        if (cursor := msgspec.json.decode(stored or b"", type=Cursor)).scope == scope:
            client.raise_if_lost([cursor.checkpoint])
            return cursor
    return Cursor(scope=scope)


def write_cursor(client: Client, dataset: str, cursor: Cursor) -> None:
    connection, stored = client.connection, msgspec.json.encode(cursor).decode()
    connection.call(lambda: connection.redis.hset(_key(client), dataset, stored))


def _key(client: Client) -> str:
    return f"sentiq:{client.connection.queue}:cursors"

"""What each `worker sync --every` says of itself in Redis. It stays after the process ends, so that a stop shows."""

from contextlib import suppress
from typing import Any

import msgspec

from sentiq_worker.errors import QueueError
from sentiq_worker.queue.connection import QueueConnection

SILENCE_SECONDS = 20  # a sync that has not reported for this long counts as stopped
RETIRED_SECONDS = 2 * 86400  # longer than the day for which the alert remembers a sync whose metrics are gone


class SyncState(msgspec.Struct, kw_only=True):
    """Times are in seconds since 1970. The counts start at 0 with each process."""

    dataset: str
    source: str = ""  # the table and its database, with no password
    hostname: str = ""
    pid: int = 0
    metrics_port: int | None = None
    every: float = 0
    running: bool = False
    retired: bool = False
    problem: str = ""  # why the labels may not match the table
    started: float = 0
    last_seen: float = 0  # on Redis's clock
    last_success: float = 0
    rows_read: int = 0
    rows_queued: int = 0
    rows_deleted: int = 0
    pass_seconds: dict[str, float] = {}  # of the last "full" and the last "recent" pass
    clean_exit: bool = False
    settings_hash: str = ""  # of the options that name the table and its columns, once they have worked


def write_sync(connection: QueueConnection, state: SyncState) -> None:
    stored = msgspec.json.encode(msgspec.structs.replace(state, last_seen=_now(connection)))
    connection.call(lambda: connection.redis.hset(_key(connection), state.dataset, stored))


def read_syncs(connection: QueueConnection) -> list[SyncState]:
    """In the order of their datasets."""
    stored: Any = connection.call(lambda: connection.redis.hvals(_key(connection)))
    states, now = [], _now(connection) if stored else 0
    for each in stored:
        with suppress(msgspec.DecodeError):
            state = msgspec.json.decode(each, type=SyncState)
            state.running = state.running and now - state.last_seen < SILENCE_SECONDS
            if not (state.retired and now - state.last_seen > RETIRED_SECONDS):
                states.append(state)
    return sorted(states, key=lambda state: state.dataset)


def retire_sync(connection: QueueConnection, dataset: str) -> None:
    states = {state.dataset: state for state in read_syncs(connection)}
    if (state := states.get(dataset)) is None:
        known = [name for name, each in states.items() if not each.retired]
        raise QueueError(
            f"Queue {connection.queue} has no sync of dataset {dataset!r}. It has {', '.join(known[:20]) or 'none'}."
        )
    if state.running:
        raise QueueError(
            f"The sync of dataset {dataset} is running on {state.hostname}, with pid {state.pid}. Stop it first. "
            f"If it was killed a moment ago, try again in {SILENCE_SECONDS} seconds."
        )
    write_sync(connection, SyncState(dataset=dataset, source=state.source, retired=True))


def _key(connection: QueueConnection) -> str:
    return f"sentiq:{connection.queue}:syncs"


def _now(connection: QueueConnection) -> float:
    now: Any = connection.call(connection.redis.time)
    return float(now[0] + now[1] / 1e6)

"""Reads a queue's state straight from its keys. RQ's own readers would run clean-up, and with it jobs' callbacks."""

import zlib
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import msgspec

from sentiq_db.messages import printable
from sentiq_worker.queue.connection import LANES, QueueConnection
from sentiq_worker.queue.syncs import SyncState, read_syncs

PAGE = 500


class Lane(msgspec.Struct):
    waiting: int  # jobs
    started: int
    failed: int
    oldest_seconds: float  # among those waiting or started


class QueueStats(msgspec.Struct):
    reviews: int  # waiting or started
    bytes: int
    retries: int
    lanes: dict[str, Lane]


class WorkerInfo(msgspec.Struct):
    name: str
    birth: str
    hostname: str = ""
    pid: int = 0
    state: str = ""
    device: str = ""
    model: str = ""
    database: str = ""
    metrics_port: int = 0
    obstacles: str = ""  # why it is not ready


class FailedJob(msgspec.Struct):
    id: str
    lane: str
    reviews: int | None  # where its producer said
    reason: str
    unreadable: bool  # otherwise it was tried until its retries ran out


class Status(QueueStats):
    queue: str
    oldest_seconds: float
    workers: list[WorkerInfo]
    failed: list[FailedJob]  # the first thousand
    syncs: list[SyncState]


def read_status(connection: QueueConnection) -> Status:
    stats = read_stats(connection)
    return Status(
        **msgspec.structs.asdict(stats),
        queue=connection.queue,
        oldest_seconds=max(lane.oldest_seconds for lane in stats.lanes.values()),
        workers=live_workers(connection),
        failed=list(islice(failed_jobs(connection), 1000)),
        syncs=[each for each in read_syncs(connection) if not each.retired],
    )


def read_stats(connection: QueueConnection) -> QueueStats:
    size, reviews, retries, *rows = connection.run("stats")
    lanes = {name: Lane(row[0], row[1], row[2], row[3] / 1e6) for name, row in zip(LANES, rows, strict=True)}
    # Another language's producer need not count its reviews, but a job holds at least one.
    jobs = sum(lane.waiting + lane.started for lane in lanes.values())
    return QueueStats(max(reviews, jobs) if jobs else 0, max(size, 0) if jobs else 0, retries, lanes)


def live_workers(connection: QueueConnection) -> list[WorkerInfo]:
    """The oldest first."""
    keys: Any = connection.call(lambda: connection.redis.smembers(f"rq:workers:{connection.queue}"))
    workers = []
    for key in keys:
        stored: Any = connection.call(partial(connection.redis.hgetall, key))
        fields = {_text(name): _text(value) for name, value in stored.items()}
        if "birth" in fields and "death" not in fields:
            workers.append(msgspec.convert(fields | {"name": _text(key).split(":")[-1]}, WorkerInfo, strict=False))
    return sorted(workers, key=lambda worker: (worker.birth, worker.name))


def failed_jobs(connection: QueueConnection) -> Iterator[FailedJob]:
    for lane, name in connection.lanes.items():
        for id in _failed_ids(connection, name):
            wanted = ["reviews", "exc_info", "retries_left"]
            fields: Any = connection.call(partial(connection.redis.hmget, b"rq:job:" + id, wanted))
            reviews = int(fields[0]) if (fields[0] or b"").isdigit() else None
            reason = _reason(fields[1] or b"RQ's own clean-up failed it.")
            yield FailedJob(_text(id), lane, reviews, reason, unreadable=fields[2] != b"0")


def retry(connection: QueueConnection) -> int:
    """Queues every failed job again, and returns how many."""
    retried = 0
    for name in connection.lanes.values():
        ids = _failed_ids(connection, name)
        retried += sum(connection.run("retry", name, *ids[start : start + PAGE]) for start in range(0, len(ids), PAGE))
    return retried


def _failed_ids(connection: QueueConnection, lane: str) -> Any:
    return connection.call(lambda: connection.redis.zrange(f"rq:failed:{lane}", 0, -1))


def _reason(stored: bytes) -> str:
    try:
        return _text(zlib.decompressobj().decompress(stored, 2000))  # RQ compresses it when it saves the job
    except zlib.error:
        return _text(stored)


def _text(stored: bytes | str) -> str:
    """Safe for a terminal, whoever wrote it."""
    text = stored.decode(errors="replace") if isinstance(stored, bytes) else stored
    return printable(text[:2000])

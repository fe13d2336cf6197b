"""The state of a queue, read from its keys. RQ's own readers run clean-up, and with it jobs' callbacks."""

import zlib
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import msgspec

from sentiq_worker.link import LANES, Link

PAGE = 500


class Lane(msgspec.Struct):
    waiting: int  # jobs
    started: int
    failed: int
    oldest_seconds: float  # among those waiting or started


class Figures(msgspec.Struct):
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
    obstacles: str = ""


class FailedJob(msgspec.Struct):
    id: str
    lane: str
    reviews: int | None  # where its producer said
    reason: str
    unreadable: bool  # otherwise it was tried until its retries ran out


class Status(Figures):
    queue: str
    oldest_seconds: float
    workers: list[WorkerInfo]
    failed: list[FailedJob]  # the first thousand


def read_status(link: Link) -> Status:
    figures = survey(link)
    return Status(
        **msgspec.structs.asdict(figures),
        queue=link.queue,
        oldest_seconds=max(lane.oldest_seconds for lane in figures.lanes.values()),
        workers=living_workers(link),
        failed=list(islice(failed_jobs(link), 1000)),
    )


def survey(link: Link) -> Figures:
    size, reviews, retries, *rows = link.run("survey")
    lanes = {name: Lane(row[0], row[1], row[2], row[3] / 1e6) for name, row in zip(LANES, rows, strict=True)}
    # Another language's producer need not count its reviews, but a job holds at least one.
    jobs = sum(lane.waiting + lane.started for lane in lanes.values())
    return Figures(max(reviews, jobs) if jobs else 0, max(size, 0) if jobs else 0, retries, lanes)


def living_workers(link: Link) -> list[WorkerInfo]:
    """The oldest first."""
    keys: Any = link.call(lambda: link.redis.smembers(f"rq:workers:{link.queue}"))
    workers = []
    for key in keys:
        stored: Any = link.call(partial(link.redis.hgetall, key))
        fields = {_text(name): _text(value) for name, value in stored.items()}
        if "birth" in fields and "death" not in fields:
            workers.append(msgspec.convert(fields | {"name": _text(key).split(":")[-1]}, WorkerInfo, strict=False))
    return sorted(workers, key=lambda worker: (worker.birth, worker.name))


def failed_jobs(link: Link) -> Iterator[FailedJob]:
    for lane, name in link.lanes.items():
        for id in _failed_ids(link, name):
            wanted = ["reviews", "exc_info", "retries_left"]
            fields: Any = link.call(partial(link.redis.hmget, b"rq:job:" + id, wanted))
            reviews = int(fields[0]) if (fields[0] or b"").isdigit() else None
            reason = _reason(fields[1] or b"RQ's own clean-up failed it.")
            yield FailedJob(_text(id), lane, reviews, reason, unreadable=fields[2] != b"0")


def retry(link: Link) -> int:
    """Queues every failed job again, and returns how many."""
    retried = 0
    for name in link.lanes.values():
        ids = _failed_ids(link, name)
        retried += sum(link.run("retry", name, *ids[start : start + PAGE]) for start in range(0, len(ids), PAGE))
    return retried


def _failed_ids(link: Link, lane: str) -> Any:
    return link.call(lambda: link.redis.zrange(f"rq:failed:{lane}", 0, -1))


def _reason(stored: bytes) -> str:
    try:
        return _text(zlib.decompressobj().decompress(stored, 2000))  # RQ compresses it when it saves the job
    except zlib.error:
        return _text(stored)


def _text(stored: bytes | str) -> str:
    """Safe for a terminal, whoever wrote it."""
    text = stored.decode(errors="replace") if isinstance(stored, bytes) else stored
    return "".join(mark if mark.isprintable() else "\ufffd" for mark in text[:2000])

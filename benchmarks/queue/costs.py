"""Where the MLP path's time goes: its limit, the cost of metrics, and what the servers spend on a million reviews."""

import itertools
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

import msgspec
import psycopg
import torch
from prometheus_client import CollectorRegistry, generate_latest

from benchmarks.harness import Line, Options, Side
from benchmarks.queue.stacks import Stack, records
from benchmarks.reviews import stream
from sentiq_classifier import load
from sentiq_db.store import LabelStore
from sentiq_worker import Client, drain
from sentiq_worker.metrics.scoring import ScoringMetrics
from sentiq_worker.queue.connection import QueueConnection
from sentiq_worker.queue.consumer import Claim, Job

SCRAPE_SECONDS = 15


def lines(options: Options) -> Iterator[Line]:
    for store in options.stores:
        with Stack(options, store) as stack:
            for length in options.lengths if options.wide or store == "postgresql" else options.lengths[:1]:
                reviews = list(records(stream(options.data, length, options.rows or 50_000)))
                before = stack.cpu_seconds()
                ours = stack.run(reviews, None, length)
                spent = {part: (now - before[part]) / len(reviews) for part, now in stack.cpu_seconds().items()}
                bare, metrics, queued_bytes = _bare_costs(stack, reviews, length)
                cores = len(os.sched_getaffinity(0))
                limit = Side("JSON + Redis + model + SQL", min(cores / bare.total(), 1 / max(bare.values())), 0)
                note = f"bare us a review: {_micros(bare)}; spread over {cores} cores"
                note += f". CPU s a million reviews: {_micros(spent)}. Redis holds {queued_bytes:,.0f} MB a million"
                if stack.postgres:
                    note += f", PostgreSQL {_row_bytes(stack.db):,.0f} MB"
                yield Line(f"queue to {store}, {length} reviews, against its limit", ours, limit, note=note)
                if options.wide or store == options.stores[-1]:
                    without = replace(ours, name="less the metrics' time", rate=1 / (1 / ours.rate - metrics))
                    note = f"{metrics * 1e6:.2f} us of CPU a review, with a scrape every {SCRAPE_SECONDS} s"
                    yield Line(f"metrics, {store}, {length} reviews", ours, without, 0.98, note)


def _bare_costs(stack: Stack, reviews: list[dict[str, str]], dataset: str) -> tuple[Counter[str], float, float]:
    """Seconds a review of each unavoidable step, done alone; the same for metrics; and bytes a queued review."""
    costs: Counter[str] = Counter()

    def timed(
        step: str, action: Callable[..., Any], *args: object, clock: Callable[[], float] = time.perf_counter
    ) -> Any:
        start = clock()
        result = action(*args)
        costs[step] += (clock() - start) / len(reviews)
        return result

    torch.set_num_threads(1)
    scorer, redis, batches = load("mlp"), stack.client.connection.redis, []
    with LabelStore(stack.db) as store, closing(QueueConnection(redis, "bare")) as connection:
        empty = connection.memory()[0]
        Client(redis, "bare", max_bytes=1 << 40).enqueue(reviews, dataset=f"{dataset}-drained")
        queued_bytes = (connection.memory()[0] - empty) / len(reviews)
        registry = CollectorRegistry()
        metrics = ScoringMetrics(registry, "bare", scorer, "cpu", 5)

        def record(committed: Any) -> None:
            jobs = [Job(b"", b"bare", each.enqueued_us) for each in committed.scored.batch.submissions]
            timed("metrics", metrics.record_claim, Claim("", jobs, 0, False, False), committed, clock=time.thread_time)
            batches.append([replace(changes, dataset=f"{dataset}-bare") for changes in committed.changes])

        start = time.perf_counter()
        drain(redis, store, scorer, queue="bare", on_commit=record)
        seconds = time.perf_counter() - start
        scrape = time.thread_time()
        generate_latest(registry)
        metrics_cost = costs.pop("metrics") + (time.thread_time() - scrape) * seconds / SCRAPE_SECONDS / len(reviews)

        rest = iter(reviews)
        for job in iter(lambda: list(itertools.islice(rest, 1000)), []):
            timed("Redis", redis.set, "bare", timed("JSON", msgspec.json.encode, job))
            decoded = timed("JSON", msgspec.json.decode, timed("Redis", redis.get, "bare"))
            timed("model", scorer.score, [review["text"] for review in decoded])
        for changes in batches:
            timed("SQL", store.write, changes)
    return costs, metrics_cost, queued_bytes


def _row_bytes(db: str) -> float:
    with psycopg.connect(db) as connection:
        return connection.execute("SELECT pg_total_relation_size('labels') / count(*) FROM labels").fetchone()[0]


def _micros(seconds: dict[str, float]) -> str:
    return ", ".join(f"{part} {value * 1e6:.1f}" for part, value in seconds.items())

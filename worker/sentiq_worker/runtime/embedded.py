"""A worker inside the caller's process, for tests on fakeredis."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import redis

import sentiq_classifier
from sentiq_classifier.scorer import Scorer
from sentiq_db.store import LabelStore
from sentiq_worker import defaults
from sentiq_worker.core.committed import Committed
from sentiq_worker.health import Health
from sentiq_worker.queue.connection import QueueConnection
from sentiq_worker.queue.consumer import Claim, Consumer
from sentiq_worker.runtime.pipeline import Pipeline
from sentiq_worker.runtime.worker import BatchWorker


def drain(
    connection: redis.Redis,
    db: str | Path | LabelStore,
    model: str | Path | Scorer = "mlp",
    *,
    queue: str = defaults.QUEUE,
    until: Callable[[], bool] = lambda: True,
    on_commit: Callable[[Committed], object] = lambda committed: None,
) -> Counter[str]:
    """Scores what is queued, and counts it as "labelled", "rejected", "deleted" or "superseded".

    It goes on until the queue is empty and `until()` is true. `on_commit` gets each batch in turn, on another thread.
    Unlike `worker run`, it raises when the model or the database fails, and leaves the jobs queued.
    """
    outcomes: Counter[str] = Counter()

    def record(_: Claim, committed: Committed) -> None:
        outcomes.update(committed.outcomes())
        on_commit(committed)

    with ExitStack() as stack:
        store = db if isinstance(db, LabelStore) else stack.enter_context(LabelStore(db))
        scorer = sentiq_classifier.load(str(model)) if isinstance(model, str | Path) else model
        consumer = Consumer(QueueConnection(stack.enter_context(_undecoded(connection)), queue))
        BatchWorker(Pipeline(consumer, scorer, store, Health(), record, stop_on_error=True)).work(until)
    return +outcomes


def _undecoded(connection: redis.Redis) -> redis.Redis:
    """The same server, read as bytes, and with settings that RQ may change."""
    pool = connection.connection_pool
    settings: dict[str, Any] = pool.connection_kwargs | {"decode_responses": False}
    return redis.Redis.from_pool(redis.ConnectionPool(pool.connection_class, **settings))

"""The one step that every review passes through: score a batch, then commit its rows."""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from sentiq_classifier.scorer import Scorer
from sentiq_db.store import LabelStore
from sentiq_db.store.store import local_clock
from sentiq_db.store.write import Clock
from sentiq_worker.core.batch import Batch, ScoredBatch
from sentiq_worker.core.committed import Committed


def score(scorer: Scorer, batch: Batch) -> ScoredBatch:
    scores = scorer.score(batch.texts) if batch.texts else None
    return ScoredBatch(batch, (scores or scorer).labels, scores)


def commit(store: LabelStore, scored: ScoredBatch, clock: Clock = local_clock) -> Committed:
    """Writes the whole batch in one transaction. Doing it twice changes nothing.

    `clock` is the one that the submissions' times came from.
    """
    changes, start = scored.changes(), time.perf_counter()
    written = store.write(changes, clock) if changes else []
    return Committed(scored, changes, written, time.perf_counter() - start)


def score_and_commit(scorer: Scorer, store: LabelStore, batches: Iterable[Batch]) -> Iterator[Committed]:
    """Both steps for each batch, in order. One batch is committed while the next is scored."""
    with ThreadPoolExecutor(1, "commit") as committer:
        committing: Future[Committed] | None = None
        for batch in batches:
            scored = score(scorer, batch)
            committed = committing.result() if committing else None
            committing = committer.submit(commit, store, scored)
            if committed:
                yield committed
        if committing:
            yield committing.result()

"""Compares a source table with its labels. `worker sync` acts on the difference, and `worker audit` counts it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from itertools import repeat

from sentiq_db.columns.cells import stars
from sentiq_db.records import Reject, Review, text_hash
from sentiq_db.sources import Page, SourceTable, StoredLabels
from sentiq_db.sources.stored import Found
from sentiq_db.store import LabelStore
from sentiq_worker.core.entries import Entry, validate
from sentiq_worker.errors import QueueError
from sentiq_worker.feeds.pending import Pending, content_of, read_pending
from sentiq_worker.feeds.report import progress
from sentiq_worker.queue.connection import QueueConnection
from sentiq_worker.queue.pending import pending_jobs

ANY_MODEL = None
NO_MODEL = ""


@dataclass
class Comparison:
    """One pass. Each row counts as "unchanged", "missing", "stale" or "outdated" (scored by another model)."""

    look_up: Callable[[Sequence[str]], Found]  # what is stored for these ids
    pending: Pending  # ids are removed from it as the source shows them
    model: str | None = ANY_MODEL  # the version whose labels may stay
    counts: Counter[str] = field(default_factory=Counter)
    numbered: int = 0  # changed rows whose label has a producer's revision, which a sync cannot replace

    def changes(self, pages: Iterator[Page]) -> Iterator[list[Review | Reject]]:
        """For each page of the source, what has to be queued."""
        with ThreadPoolExecutor(1, "source") as reader, progress("Compared", unit="rows") as bar:
            upcoming = reader.submit(next, pages, None)
            while page := upcoming.result():
                upcoming = reader.submit(next, pages, None)
                yield self._changed(page)
                bar.update(len(page.ids))

    def _changed(self, page: Page) -> list[Review | Reject]:
        entries = list(map(validate, map(Entry, page.ids, page.texts), repeat(0)))
        labels, rejects = self.look_up([entry.id for entry in entries])
        changed: list[Review | Reject] = []
        kinds, pending = [], self.pending.changes
        for entry, rating in zip(entries, stars(page.ratings or [None] * len(entries)), strict=True):
            queued = pending.pop(entry.id, None) if pending else None
            if label := labels.get(entry.id):
                # The job that would repair a fallback's label may have been lost with Redis.
                if label.degraded or label.text_hash != text_hash(entry.text):
                    kind = "stale"
                else:
                    kind = "unchanged" if self.model is ANY_MODEL or label.model == self.model else "outdated"
            elif entry.reason and (reject := rejects.get(entry.id)) and reject.reason == entry.reason:
                kind = "unchanged"
            else:
                kind = "missing"
            on_its_way = queued is not None and queued.content == content_of(entry)
            if kind == "unchanged" and queued and not on_its_way:
                kind = "stale"  # a job in the queue is about to make it wrong
            kinds.append(kind)
            if kind == "unchanged" or (queued and on_its_way and not queued.failed):
                continue
            if label and label.numbered:
                self.numbered += 1
            elif entry.reason:
                changed.append(Reject(entry.id, entry.reason, entry.detail))
            else:
                changed.append(Review(entry.id, entry.text, None, rating))
        self.counts.update(kinds)
        return changed


def pending_if_reachable(
    redis: QueueConnection, store: LabelStore, dataset: str, warn: Callable[[str], object]
) -> Pending:
    """For an audit or a dry run, which also work without Redis."""
    try:
        with closing(QueueConnection(redis.redis, redis.queue, timeout=0)) as impatient:
            return read_pending(pending_jobs(impatient, dataset), store, dataset)
    except QueueError:
        warn(f"{redis.server} cannot be read, so jobs that are still queued are not taken into account.")
        return Pending()


def audit(source: SourceTable, store: LabelStore, dataset: str, pending: Pending, rate: float | None) -> dict[str, int]:
    with StoredLabels.open(store, dataset) as stored:
        comparison = Comparison(stored.look_up, pending)
        for _ in comparison.changes(source.pages(rate)):
            pass
        with stored.orphans(pending.arriving()) as orphans:
            return {
                "missing": comparison.counts["missing"],
                "stale": comparison.counts["stale"],
                "orphaned": orphans.total,
            }

"""Queues the changes of one pass, each in the right lane."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sentiq_db.records import Reject, Review
from sentiq_worker.queue.client import Client, Receipt

LIVE_CHANGES = 500  # a pass that finds more is a backfill


@dataclass
class Outbox:
    client: Client
    dataset: str
    backfill: bool  # known from the start, as in a dataset's first pass
    progress: Callable[..., None]  # takes `queued` or `deleted`
    queued: int = 0
    deleted: int = 0
    receipts: list[Receipt] = field(default_factory=list)

    def enqueue(self, records: Sequence[Review | Reject]) -> None:
        self.queued += len(records)
        self.receipts.append(self.client.enqueue(records, dataset=self.dataset, bulk=self._is_bulk()))
        self.progress(queued=len(records))

    def delete(self, ids: Sequence[str]) -> None:
        self.deleted += len(ids)
        self.receipts.append(self.client.delete(ids, dataset=self.dataset, bulk=self._is_bulk()))
        self.progress(deleted=len(ids))

    def jobs(self) -> list[tuple[bytes, str]]:
        return [job for receipt in self.receipts for job in receipt.job_checkpoints()]

    def _is_bulk(self) -> bool:
        """The total is known only at the end, and a fresh review should not wait for that."""
        return self.backfill or self.queued + self.deleted > LIVE_CHANGES

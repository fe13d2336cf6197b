"""What the queue will still do to a dataset's labels. Sync and audit must count that as if it had happened."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

import msgspec

from sentiq_db.records import text_hash
from sentiq_db.store import LabelStore
from sentiq_db.store.revisions import Tombstone, Version
from sentiq_db.store.rows import DatasetRows
from sentiq_db.store.schema import deletions, labels, rejects
from sentiq_worker.core.entries import Entry
from sentiq_worker.queue.pending import PendingJob

DELETE = ""
LATEST = 2**63 - 1


class PendingChange(msgspec.Struct, gc=False):
    content: str  # what `content_of` gives, or DELETE
    enqueued_us: int
    failed: bool


@dataclass
class Pending:
    changes: dict[str, PendingChange] = field(default_factory=dict)  # the latest for each review id
    jobs: list[bytes] = field(default_factory=list)  # those that will run without `worker retry`

    def arriving(self) -> list[str]:
        """The ids that are about to get a label or a reject."""
        return [id for id, change in self.changes.items() if change.content != DELETE]

    def leaving(self) -> list[str]:
        """The ids that are about to be deleted."""
        return [id for id, change in self.changes.items() if change.content == DELETE and not change.failed]


def content_of(entry: Entry) -> str:
    """Two entries with the same content leave the same row."""
    return entry.reason or text_hash(entry.text)


def read_pending(jobs: Iterable[PendingJob], store: LabelStore, dataset: str) -> Pending:
    """Call it before the labels are read. A job that finishes in between is then seen twice, and not missed."""
    pending = Pending()
    for job in jobs:
        time, payload = job.enqueued_us or LATEST, job.payload
        contents = [(each.id, content_of(each)) for each in payload.reviews] + [
            (each.id, DELETE) for each in payload.deletes
        ]
        for id, content in contents:
            if id not in pending.changes or pending.changes[id].enqueued_us <= time:
                pending.changes[id] = PendingChange(content, time, job.failed)
        if not job.failed:
            pending.jobs.append(job.id)
    _drop_superseded(pending.changes, store, dataset)
    return pending


def _drop_superseded(changes: dict[str, PendingChange], store: LabelStore, dataset: str) -> None:
    """An old job, such as one that failed, cannot change a row that was queued after it."""
    remaining = iter(list(changes))
    while ids := list(islice(remaining, 10_000)):
        with store.connect() as connection:
            rows = DatasetRows(connection, dataset)
            stored = [
                (each.id, each.enqueued_us) for table in (labels, rejects) for each in rows.read(table, ids, Version)
            ]
            stored += [(each.id, each.last_delete_us) for each in rows.read(deletions, ids, Tombstone)]
        for id, time in stored:
            if id in changes and changes[id].enqueued_us < time:
                del changes[id]

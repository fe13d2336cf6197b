"""What the store holds for one dataset, compared with its source in constant memory."""

import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import IO, Any, NamedTuple

import msgspec
import sqlalchemy as sa

from sentiq_db.store import LabelStore
from sentiq_db.store.rows import DatasetRows
from sentiq_db.store.schema import labels, rejects


class Labelled(msgspec.Struct, array_like=True, gc=False):
    id: str
    text_hash: str
    model: str
    degraded: bool
    numbered: bool


class Rejected(msgspec.Struct, array_like=True, gc=False):
    id: str
    reason: str


class Extent(NamedTuple):
    rows: int
    newest_us: int


class Orphans(NamedTuple):
    total: int
    pages: Iterator[list[str]]


Found = tuple[dict[str, Labelled], dict[str, Rejected]]  # by id


def look_up(store: LabelStore, dataset: str, ids: Sequence[str]) -> Found:
    with store.connect() as connection:
        tables = DatasetRows(connection, dataset)
        labelled, rejected = tables.read(labels, ids, Labelled), tables.read(rejects, ids, Rejected)
    return {each.id: each for each in labelled}, {each.id: each for each in rejected}


class StoredLabels:
    """It serves one full pass. Ids are looked up, never merged in order, so the databases may sort differently."""

    def __init__(self, store: LabelStore, dataset: str, spool: IO[bytes]) -> None:
        self.store, self.dataset, self._spool = store, dataset, spool
        self._at_start = self._extents()
        self._matched = 0

    @classmethod
    @contextmanager
    def open(cls, store: LabelStore, dataset: str) -> Iterator["StoredLabels"]:
        with tempfile.TemporaryFile() as spool:
            yield cls(store, dataset, spool)

    @property
    def rows(self) -> int:
        """Labels and rejects when the pass began."""
        return sum(extent.rows for extent in self._at_start.values())

    def look_up(self, ids: Sequence[str]) -> Found:
        """Notes that the source has these ids, and returns what is stored for them."""
        if not self.rows:
            return {}, {}
        self._spool.write(msgspec.json.encode(ids) + b"\n")
        labelled, rejected = look_up(self.store, self.dataset, ids)
        self._matched += len(labelled) + len(rejected)
        return labelled, rejected

    @contextmanager
    def orphans(self, also: Sequence[str], without: Sequence[str] = ()) -> Iterator[Orphans]:
        """The stored ids that were never looked up, and so are gone from the source, with `also`, less `without`."""
        all_matched = not self.rows or (self._matched == self.rows and self._extents() == self._at_start)
        if all_matched and not also:
            yield Orphans(0, iter([]))
            return
        # A label that was queued after the pass began may belong to a row that the pass has missed.
        horizon = max(extent.newest_us for extent in self._at_start.values())
        with closing(sqlite3.connect("")) as scratch:  # a temporary file
            scratch.execute("CREATE TABLE orphans (id TEXT PRIMARY KEY) WITHOUT ROWID")
            scratch.executemany("INSERT INTO orphans VALUES (?)", zip(also))
            for table in () if all_matched else (labels, rejects):
                older = table.c.dataset == self.dataset, table.c.enqueued_us <= horizon
                for rows in self.store.pages(sa.select(table.c.review_id).where(*older)):
                    page = msgspec.json.encode([id for (id,) in rows]).decode()
                    scratch.execute("INSERT OR IGNORE INTO orphans SELECT value FROM json_each(?)", [page])
            self._spool.seek(0)
            for line in self._spool:
                scratch.execute("DELETE FROM orphans WHERE id IN (SELECT value FROM json_each(?))", [line.decode()])
            scratch.executemany("DELETE FROM orphans WHERE id = ?", zip(without))
            (total,) = scratch.execute("SELECT count(*) FROM orphans").fetchone()
            cursor = scratch.execute("SELECT id FROM orphans")
            yield Orphans(total, iter(lambda: [id for (id,) in cursor.fetchmany(10_000)], []))

    def _extents(self) -> dict[sa.Table, Extent]:
        def extent(table: sa.Table) -> Any:
            measures = sa.func.count(), sa.func.coalesce(sa.func.max(table.c.enqueued_us), 0)
            return Extent(*connection.execute(sa.select(*measures).where(table.c.dataset == self.dataset)).one())

        with self.store.connect() as connection:
            return {table: extent(table) for table in (labels, rejects)}

"""Thousands of rows a statement, in each database's fastest form.

Rows travel as columns and ids as one JSON array, because a driver's work for each row costs more than the database's.
Only names from the schema are pasted into SQL.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import msgspec
import sqlalchemy as sa

from sentiq_db.store.copy_in import try_copy
from sentiq_db.store.schema import labels

LARGE = 200  # rows that are worth a further round trip
Columns = Mapping[str, Sequence[Any]]  # booleans as 0 and 1, JSON as text
Row = TypeVar("Row", bound=msgspec.Struct)


@dataclass
class Bulk:
    """One dataset's rows, within one transaction."""

    connection: sa.Connection
    dataset: str

    @property
    def sqlite(self) -> bool:
        return self.connection.dialect.name == "sqlite"

    def read(self, table: sa.Table, ids: Sequence[str], kind: type[Row]) -> list[Row]:
        """The columns that `kind` names after its id, where the table has them."""
        names = ", ".join(["review_id", *(name for name in kind.__struct_fields__[1:] if name in table.c)])
        rows = f"json_group_array(json_array({names}))" if self.sqlite else f"json_agg(json_build_array({names}))::text"
        found = self._for_ids(f"SELECT {rows}", table, ids).scalar() if self._may_hold(table, ids) else None
        return msgspec.json.decode(found or "[]", type=list[kind], strict=False)  # type: ignore[valid-type]

    def delete(self, table: sa.Table, ids: Sequence[str]) -> None:
        if ids:
            self._for_ids("DELETE", table, ids)

    def upsert(self, table: sa.Table, shared: Mapping[str, Any], columns: Columns) -> None:
        if columns["review_id"]:
            updates = ", ".join(f"{name} = excluded.{name}" for name in (*shared, *columns) if name != "review_id")
            if self.sqlite:
                self._insert_sqlite(table, shared, columns, f"UPDATE SET {updates}")
            else:
                self.connection.exec_driver_sql(*self._insert_postgres(table, shared, columns, f"UPDATE SET {updates}"))

    def seize(self, shared: Mapping[str, Any], columns: Columns, kind: type[Row]) -> list[Row]:
        """Inserts the labels that are new, and returns the stored ones for the rest.

        Until the commit nobody else can seize these keys, so a label's row is the lock on its review in every table.
        """
        ids, recent = columns["review_id"], self.connection.info
        # A failed attempt is wasted, so one is made only while the large batches have been new throughout.
        if len(ids) >= LARGE and recent.get("all new") and self._insert_if_all_new(shared, columns):
            return []
        if self.sqlite:
            stored = self.read(labels, ids, kind)
            if len(stored) < len(ids):
                self._insert_sqlite(labels, shared, columns, "NOTHING")
        else:
            stored = self.read(labels, self._insert_or_lock(shared, columns), kind)
        if len(ids) >= LARGE:
            recent["all new"] = not stored
        return stored

    def _insert_if_all_new(self, shared: Mapping[str, Any], columns: Columns) -> bool:
        if not self.sqlite:
            return try_copy(self.connection, labels, {"dataset": self.dataset, **shared}, columns)
        # A new row's rowid is above all others. Undoing by that spares a savepoint's copy of each page.
        last = self.connection.exec_driver_sql("SELECT coalesce(max(rowid), 0) FROM labels").scalar()
        all_new = self._insert_sqlite(labels, shared, columns, "NOTHING") == len(columns["review_id"])
        if not all_new:
            self.connection.exec_driver_sql("DELETE FROM labels WHERE rowid > ?", (last,))
        return all_new

    def _insert_or_lock(self, shared: Mapping[str, Any], columns: Columns) -> list[str]:
        """On PostgreSQL. Returns the ids that were there already: an update that changes no row still locks it."""
        ids = columns["review_id"]
        insert, values = self._insert_postgres(labels, shared, columns, "UPDATE SET label = '' WHERE false")
        count = f"CASE WHEN count(*) < {len(ids)} THEN coalesce(json_agg(review_id), '[]') END"
        statement = f"WITH new AS ({insert} RETURNING review_id) SELECT {count} FROM new"
        new = self.connection.exec_driver_sql(statement, values).scalar()
        return [] if new is None else list(set(ids).difference(new))

    def _for_ids(self, verb: str, table: sa.Table, ids: Sequence[str]) -> sa.CursorResult[Any]:
        among = "IN (SELECT value FROM json_each(:ids))"
        if not self.sqlite:
            among = "= ANY(ARRAY(SELECT json_array_elements_text(CAST(:ids AS json))))"
        statement = sa.text(f"{verb} FROM {table.name} WHERE dataset = :dataset AND review_id {among}")
        return self.connection.execute(statement, {"dataset": self.dataset, "ids": _json(ids)})

    def _may_hold(self, table: sa.Table, ids: Sequence[str]) -> bool:
        """Most datasets have no rejects or deletes, and asking that is cheaper than looking up many ids."""
        if len(ids) < LARGE:
            return bool(ids)
        # Ordered, so that the planner takes the index even where it expects an early match in the heap.
        first = sa.select(table.c.review_id).where(table.c.dataset == self.dataset).order_by(table.c.review_id).limit(1)
        return self.connection.scalar(first) is not None

    def _insert_sqlite(self, table: sa.Table, shared: Mapping[str, Any], columns: Columns, action: str) -> int:
        """Returns how many rows it wrote."""
        width, count, start, written = len(columns), len(columns["review_id"]), 0, 0
        cells: list[Any] = [None] * (width * count)
        for place, column in enumerate(columns.values()):
            cells[place::width] = column
        while start < count:
            # Powers of two, so that a few compiled statements serve every batch.
            rows = min(1024, 1 << (count - start).bit_length() - 1)
            source = f"SELECT {'?, ' * (1 + len(shared))} * FROM (VALUES {_placeholders(width, rows)}) WHERE true"
            values = (self.dataset, *shared.values(), *cells[start * width : (start + rows) * width])
            written += self.connection.exec_driver_sql(
                _insert(table, [*shared, *columns], source, action), values
            ).rowcount
            start += rows
        return written

    def _insert_postgres(
        self, table: sa.Table, shared: Mapping[str, Any], columns: Columns, action: str
    ) -> tuple[str, tuple[Any, ...]]:
        kinds = {name: _postgres_type(table.c[name], self.connection.dialect) for name in (*shared, *columns)}
        selected = [*(f"%s::{kinds[name]}" for name in shared), *(f"{name}::{kinds[name]}" for name in columns)]
        unpack, values = [], [self.dataset, *shared.values()]
        for name, column in columns.items():
            textual = isinstance(column[0], str)
            unpack.append("json_array_elements_text(%s::json)" if textual else f"unnest(%s::{kinds[name]}[])")
            values.append(_json(column) if textual else f"{{{_json(column)[1:-1]}}}")
        # Every writer locks its keys in the same order, so none can deadlock.
        source = (
            f"SELECT %s, {', '.join(selected)} FROM ROWS FROM ({', '.join(unpack)}) AS batch({', '.join(columns)}) "
            'ORDER BY batch.review_id COLLATE "C"'
        )
        return _insert(table, [*shared, *columns], source, action), tuple(values)


def _insert(table: sa.Table, names: list[str], source: str, action: str) -> str:
    into = f"{table.name} (dataset, {', '.join(names)})"
    return f"INSERT INTO {into} {source} ON CONFLICT (dataset, review_id) DO {action}"


@cache
def _placeholders(width: int, rows: int) -> str:
    return ",".join([f"({','.join('?' * width)})"] * rows)


def _postgres_type(column: sa.Column[Any], dialect: sa.Dialect) -> str:
    return column.type.compile(dialect).partition(" COLLATE")[0]


def _json(values: Sequence[Any]) -> str:
    return msgspec.json.encode(values).decode()

"""Finds a table's recently changed rows through the column that says when each row was last changed."""

import time
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from sentiq_db.errors import DataError
from sentiq_db.sources.engine import reading
from sentiq_db.sources.table import Page, SourceTable
from sentiq_db.sources.timestamps import Stored, Timestamp, read_timestamp

FEW_ROWS = 500  # this many are cheap to read in every pass
MAX_KEYS = 100_000  # that are held in memory
MAX_ODD_VALUES = 10  # such as 'infinity', that may sort above the newest time

Condition = sa.ColumnElement[bool]


class UpdatedColumn:
    """Every query here is one that an index on the column answers."""

    def __init__(self, source: SourceTable, name: str) -> None:
        self.source, self.name = source, source.columns.find(name, "--updated-column")
        self._column, self._key = source.table.c[self.name], source.table.c[source.id_column]
        self._is_sqlite = source.engine.name == "sqlite"
        self.newest()  # refuses a column that holds no times

    def newest(self) -> Timestamp | None:
        """The latest time that is not in the future. One row from the year 9999 must not hide every real change."""
        highest: Any = sa.func.max(self._column)
        query = below = sa.select(highest if self._is_sqlite else sa.cast(highest, sa.Text))
        unreadable = future = False
        with reading(self.source.engine) as connection:
            for _ in range(MAX_ODD_VALUES):
                if (stored := connection.scalar(below)) is None:
                    break
                if (found := read_timestamp(stored)) is None:
                    unreadable, limit = True, stored
                elif (ahead := found.seconds - time.time()) > 0:
                    future, limit = True, found.shifted(-ahead)
                else:
                    return found
                below = query.where(self._column < _value(limit))
        if unreadable and not future:
            raise DataError(
                f"{self.source.name}: {self.name!r} does not hold a date and a time. For --updated-column, name a "
                "timestamp column, or one with text like 2025-03-09 14:30:00, or with seconds since 1970."
            )
        return None

    def pages(self, newest: Timestamp, overlap: float, settled: bool, rate: float | None) -> Iterator[Page]:
        """The rows that are later than `overlap` seconds before `newest`, and some of those that have no time.

        With `settled`, only a few rows of the overlap are read, because no late commit is expected there any more.
        """
        recent = self._after(newest.stored if settled else newest.shifted(-overlap))
        keys = dict.fromkeys(self._keys(recent, MAX_KEYS + 1))
        if len(keys) > MAX_KEYS:
            yield from self.source.pages(rate, where=sa.or_(*recent))
            return
        if settled:
            keys |= dict.fromkeys(self._keys(self._after(newest.shifted(-overlap)), FEW_ROWS))
        # Listing the keys first keeps the database from walking the whole table in the order of its key.
        listed, size = list(keys | dict.fromkeys(self._keys_without_time())), self.source.page_rows
        for start in range(0, len(listed), size):
            some = sa.bindparam(None, listed[start : start + size], sa.types.NullType(), expanding=True)
            yield from self.source.pages(rate, where=self._key.in_(some))

    def warnings(self) -> Iterator[str]:
        table = self.source.table
        if self._lacks_index():
            quote = self.source.engine.dialect.identifier_preparer
            target = f"{quote.format_table(table)} ({quote.quote(self.name)})".replace("%%", "%")
            yield (
                f"{self.name!r} has no index, so the database reads the whole table in each pass. "
                f"To add one, run: CREATE INDEX {quote.quote(f'{table.name}_{self.name}')} ON {target};"
            )
        if len(self._keys([self._column.is_(None)], FEW_ROWS + 1)) > FEW_ROWS:
            yield (
                f"{self.name!r} is NULL in over {FEW_ROWS} rows. A row that stays NULL waits for a full pass, unless "
                f"it is among the {FEW_ROWS} with the highest ids. Set the column on insert, as well as on update."
            )

    def _after(self, stored: Stored) -> list[Condition]:
        """A row is later if it meets any one of these."""
        if not (self._is_sqlite and isinstance(stored, str) and ":" in stored):
            return [self._column > _value(stored)]
        # SQLite compares times as text. It writes a space after the date, and many programs write a T, which is higher.
        day, clock = stored[:10], stored[11:]
        with_space = (self._column > _value(f"{day} {clock}")) & (self._column < _value(f"{day}T"))
        return [self._column > _value(f"{day}T{clock}"), with_space]

    def _keys(self, conditions: Sequence[Condition], limit: int) -> list[Any]:
        newest_first = sa.select(self._key).order_by(self._column.desc()).limit(limit)
        with reading(self.source.engine) as connection:
            return [key for condition in conditions for key in connection.scalars(newest_first.where(condition)).all()]

    def _keys_without_time(self) -> Sequence[Any]:
        """All of them if they are few. Otherwise those among the highest keys, where new rows usually are."""
        if len(keys := self._keys([self._column.is_(None)], FEW_ROWS + 1)) <= FEW_ROWS:
            return keys
        highest = sa.select(self._key, self._column.is_(None)).order_by(self._key.desc()).limit(FEW_ROWS)
        with reading(self.source.engine) as connection:
            return [key for key, has_no_time in connection.execute(highest) if has_no_time]

    def _lacks_index(self) -> bool:
        """False for a view, because its indexes are those of tables that we do not know."""
        name, schema = self.source.table.name, self.source.table.schema
        with reading(self.source.engine) as connection, warnings.catch_warnings():
            warnings.simplefilter("ignore", sa.exc.SAWarning)  # about indexes on expressions, which it skips
            inspector = sa.inspect(connection)
            if name in inspector.get_view_names(schema):
                return False
            indexes: list[Any] = [*inspector.get_indexes(name, schema), *inspector.get_unique_constraints(name, schema)]
        return all(index["column_names"][:1] != [self.name] for index in indexes)


def _value(stored: object) -> sa.BindParameter[Any]:
    """With no type, the database reads it as a value of the column that it is compared with."""
    return sa.bindparam(None, stored, sa.types.NullType())

"""Reads a table of reviews, with one short transaction for each page."""

import time
from collections.abc import Generator, Sequence
from typing import Any, NamedTuple, Self

import sqlalchemy as sa

from sentiq_db.columns import Columns, names
from sentiq_db.columns.cells import as_text, joined
from sentiq_db.errors import DataError
from sentiq_db.sources.engine import place_and_schema, place_in_url, read_only_engine, reading, source_url
from sentiq_db.urls import describe

SAMPLE_ROWS = 200
PAGE_CHARS = 4 << 20
MAX_PAGE_ROWS = 8192
TESTED_DATABASES = ("sqlite", "postgresql")


class Page(NamedTuple):
    """Columns of equal length. The ids are text, and the other cells are as the database gave them."""

    ids: Sequence[str]
    texts: Sequence[Any]
    ratings: Sequence[Any] | None
    extra: Sequence[Sequence[Any]] = ()  # the columns that `pages` was asked for


class SourceTable:
    """Call `choose_columns` before reading it."""

    def __init__(self, location: str, table: str) -> None:
        self.engine, url = read_only_engine(location), source_url(location)
        self.name = f"{table!r} in {describe(url)}"
        try:
            with reading(self.engine) as connection:
                self._inspect(connection, table)
                place, schema = place_and_schema(connection, self.table)
        except BaseException:
            self.engine.dispose()
            raise
        self.identity = f"{place} {schema} {self.table.name}"
        self.identity_in_url = f"{place_in_url(url)} {self.table.schema} {self.table.name}"
        # Whether the URL and --table lead to this table for every user, whatever the URL's options are.
        self.url_is_exact = schema == self.table.schema and place == place_in_url(
            url.difference_update_query(["options"])
        )

    @property
    def description(self) -> str:
        rating = f", rating from {self.rating_column!r}" if self.rating_column else ""
        return f"{self.name}: text from {'+'.join(self.text_columns)!r}, id from {self.id_column!r}{rating}"

    def pages(
        self, rate: float | None = None, extra: Sequence[str] = (), where: sa.ColumnElement[bool] | None = None
    ) -> Generator[Page, None, None]:
        """At most `rate` rows a second. Only the source compares keys, so its own sort order is the one that counts."""
        size = min(self.page_rows, max(1, int(rate / 4))) if rate else self.page_rows
        wanted = [self.id_column, *self.text_columns, *extra, *filter(None, [self.rating_column])]
        key = self.table.c[self.id_column]
        as_cast = sa.cast(key, sa.Text) if self.engine.name in TESTED_DATABASES else sa.null()
        columns = [as_cast, *(self.table.c[name] for name in wanted)]
        selected = sa.select(*(column.label(f"sentiq_{at}") for at, column in enumerate(columns)))
        query = first = (selected if where is None else selected.where(where)).order_by(key).limit(size)
        last, due = None, time.monotonic()
        while True:
            with reading(self.engine) as connection:
                rows = connection.execute(query, {} if last is None else {"last": last}).all()
            if rows:
                cast_keys, keys, *cells = zip(*rows, strict=True)
                ids = self._ids(keys, cast_keys)
                yield Page(
                    ids,
                    joined(cells[: len(self.text_columns)], self.text_columns),
                    cells[-1] if self.rating_column else None,
                    cells[len(self.text_columns) :][: len(extra)],
                )
            if len(rows) < size:
                return
            query, last = first.where(key > sa.bindparam("last")), rows[-1][1]
            if rate:
                time.sleep(max(0, due + size / rate - time.monotonic()))
                due = time.monotonic()

    def has_column(self, name: str) -> bool:
        """`name` may join several columns, as `title+body` does."""
        try:
            return bool(self.columns.text(name))
        except DataError:
            return False

    def choose_columns(self, text_column: str | None, id_column: str | None) -> None:
        columns, sample, primary = self.columns, self._sample, self._primary_key
        self.text_columns = columns.text(text_column)
        ratings = columns.ratings()
        self.rating_column = ratings[0] if len(ratings) == 1 else None

        named = names.matching(names.REVIEW_ID, columns.names) + names.matching(names.PLAIN_ID, columns.names)
        found = [columns.find(id_column, "--id-column")] if id_column else primary if len(primary) == 1 else named
        if not found:
            raise DataError(f"{self.name} has no key of one column. Name a unique one with --id-column.")
        self.id_column: str = found[0]
        if [self.id_column] != primary:  # paging by a key that repeats would pass over rows
            counts = sa.select(sa.func.count(), sa.func.count(self.table.c[self.id_column].distinct()))
            with reading(self.engine) as connection:
                if len(set(connection.execute(counts.select_from(self.table)).one())) > 1:
                    raise self._bad_key(self.id_column)

        lengths = [
            len(as_text(text)) for text in joined([sample[name] for name in self.text_columns], self.text_columns)
        ]
        fitting = PAGE_CHARS * len(lengths) // (sum(lengths) + 1) or MAX_PAGE_ROWS
        self.page_rows: int = min(MAX_PAGE_ROWS, fitting)

    def _inspect(self, connection: sa.Connection, name: str) -> None:
        inspector = sa.inspect(connection)
        table = self._find(inspector, name)
        first = connection.execute(sa.select(sa.text("*")).select_from(table).limit(SAMPLE_ROWS))
        headers, rows = list(first.keys()), first.all()
        # Queries name each column with its table. SQLite would take a bare "body" that was renamed for a string.
        self.table = sa.table(table.name, *map(_column, headers), schema=table.schema)
        self._sample = {header: [row[at] for row in rows] for at, header in enumerate(headers)}
        self.columns, self.was_empty = Columns(self.name, headers, self._sample), not rows
        self._primary_key = inspector.get_pk_constraint(self.table.name, self.table.schema)["constrained_columns"]

    def _ids(self, keys: Sequence[Any], as_cast: Sequence[Any]) -> Sequence[str]:
        """An id is the database's own CAST(key AS TEXT), so that the documented join finds it."""
        if None in keys:
            raise self._bad_key(self.id_column)
        if self.engine.name not in TESTED_DATABASES:
            return [key.hex() if type(key) is bytes else str(key) for key in keys]
        if self.engine.name == "sqlite" and bytes in set(map(type, keys)):
            problem, instead = "holds BLOBs, which have no text form", f"lower(hex({self.id_column}))"
        elif getattr(keys[0], "tzinfo", None):
            problem, instead = (
                "has a time zone, so its text differs between sessions",
                f"{self.id_column} AT TIME ZONE 'UTC'",
            )
        else:
            return as_cast
        raise DataError(
            f"{self.name}: the key {self.id_column!r} {problem}, and no join could find its labels. "
            f"Name another --id-column, or sync a view whose key is {instead}."
        )

    def _find(self, inspector: sa.Inspector, name: str) -> sa.TableClause:
        schema, _, bare = name.partition(".")
        if inspector.has_table(name):
            return sa.table(sa.quoted_name(name, True))
        if bare and inspector.has_schema(schema) and inspector.has_table(bare, schema):
            within = None if schema == inspector.default_schema_name else sa.quoted_name(schema, True)
            return sa.table(sa.quoted_name(bare, True), schema=within)
        known = sorted(inspector.get_table_names() + inspector.get_view_names())
        raise DataError(f"There is no table {self.name}. For --table it has {', '.join(known[:30]) or 'none'}.")

    def _bad_key(self, column: str) -> DataError:
        return DataError(f"{self.name}: {column!r} repeats, or is NULL, in some rows. Name a unique --id-column.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()


def _column(name: str) -> sa.ColumnClause[Any]:
    """With no type, values pass between the driver and us unchanged, whatever the key's type is."""
    return sa.column(sa.quoted_name(name, True))

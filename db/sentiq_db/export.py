"""Stored labels or rejects into a file."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import sqlalchemy as sa

from sentiq_db.errors import DataError
from sentiq_db.files.output.writer import HOLDS_JSON, STDOUT, check_output, open_output
from sentiq_db.files.reader import file_dataset
from sentiq_db.files.table import Block
from sentiq_db.store import LabelStore, schema

_INTERNAL = ("numbered", "enqueued_us", "first_us")
_ARROW_TYPES = {
    sa.Text: pa.string(),
    sa.JSON: pa.string(),
    sa.Double: pa.float64(),
    sa.Boolean: pa.bool_(),
    sa.BigInteger: pa.int64(),
    sa.DateTime: pa.timestamp("us", "UTC"),
}


def export(store: LabelStore, path: Path, dataset: str | None, rejects: bool, exact_csv: bool = False) -> int:
    """One dataset or all, in the order of their ids. Returns the number of rows."""
    protect_inputs(store, path, [])
    known = datasets(store)
    if dataset is not None and dataset not in known:
        raise DataError(f"{store.name} has no dataset {dataset!r}. It has {', '.join(known[:20]) or 'none'}.")
    table = schema.rejects if rejects else schema.labels
    names = known if dataset is None else [dataset]
    left_out = _INTERNAL if rejects or _has_topics(store, dataset) else (*_INTERNAL, "topics")
    columns = [column for column in table.c if column.name not in left_out]
    fields = [pa.field(c.name, _ARROW_TYPES[type(c.type)], metadata=_holds(c)) for c in columns]
    # Untyped, so that Arrow converts whole columns where SQLAlchemy would convert each cell.
    raw = [sa.cast(c, sa.Text) if _holds(c) else sa.type_coerce(c, sa.types.NullType()) for c in columns[1:]]
    count = 0
    with open_output(path, pa.schema(fields), exact_csv) as write:
        for name in names:
            for rows in store.pages(sa.select(*raw).where(table.c.dataset == name)):
                cells = [pa.repeat(name, len(rows)), *map(pa.array, zip(*rows, strict=True))]
                write(Block(pa.table(cells, schema=pa.schema(fields))))
                count += len(rows)
    return count


def protect_inputs(store: LabelStore, path: Path, inputs: Iterable[Path]) -> None:
    """Refuses an output that would replace an input: one of this run's, the database, or one scored into it before."""
    check_output(path, [*inputs, Path(str(store.url.database))])
    if path != STDOUT and path.exists() and file_dataset(path) in datasets(store):
        raise DataError(f"{path} is the input that some of these labels came from. Pass --out another name.")


def datasets(store: LabelStore) -> list[str]:
    """Steps through the index from name to name: DISTINCT would read every row."""
    names = set()
    with store.connect() as connection:
        for column in (schema.labels.c.dataset, schema.rejects.c.dataset):
            name = ""
            while name := connection.scalar(sa.select(sa.func.min(column)).where(column > name)) or "":
                names.add(name)
    return sorted(names)


def _has_topics(store: LabelStore, dataset: str | None) -> bool:
    if store.version < schema.ADDED_IN["labels.topics"]:
        return False
    labels = schema.labels.c
    found = sa.exists().where(labels.topics.is_not(None), sa.true() if dataset is None else labels.dataset == dataset)
    with store.connect() as connection:
        return bool(connection.scalar(sa.select(found)))


def _holds(column: sa.ColumnElement[object]) -> dict[bytes, bytes] | None:
    return HOLDS_JSON if isinstance(column.type, sa.JSON) else None

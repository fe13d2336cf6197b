"""Writes rows as CSV, TSV, JSON Lines, Parquet or XLSX."""

import codecs
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import IO, Any

import msgspec
import pyarrow as pa
import pyarrow.parquet

from sentiq_db.errors import DataError
from sentiq_db.files.output.convert import ENCODER, cast, conform, to_json
from sentiq_db.files.output.draft import draft_of
from sentiq_db.files.output.spreadsheets import Form, write_separated, write_workbook
from sentiq_db.files.table import Block

STDOUT = Path("-")
SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx")
HOLDS_JSON = {b"holds": b"json"}  # as a field's metadata: JSON Lines nests its text, and does not quote it

Write = Callable[[Block], None]


def check_output(path: Path, inputs: Iterable[Path], suffixes: tuple[str, ...] = SUFFIXES) -> None:
    """Refuses an output that cannot be written or would replace an input. Call it before the costly work."""
    if path == STDOUT:
        return
    if path.suffix.lower() not in suffixes:
        raise DataError(f"The format of {path} is unknown. End --out in {', '.join(suffixes)}.")
    if path.is_dir() or not path.resolve().parent.is_dir():
        raise DataError(f"{path} cannot be written. Pass --out a file in a folder that exists.")
    for source in inputs:
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(0) if source == STDOUT else source.stat()):
                raise DataError(f"{path} is an input, and would be lost. Pass --out another name.")


@contextmanager
def open_output(path: Path, schema: pa.Schema, exact_csv: bool = False, form: Form | None = None) -> Iterator[Write]:
    """`-` is standard output, as CSV. With `exact_csv`, cells that look like formulas are left as they are."""
    try:
        if path == STDOUT:
            with write_separated(sys.stdout.buffer, schema, ",", exact_csv) as write:
                yield write
            sys.stdout.buffer.flush()
            return
        with (
            draft_of(path) as draft,
            draft.open("wb") as stream,
            _writer(path.suffix.lower(), stream, schema, exact_csv, draft.parent, form) as write,
        ):
            yield write
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        raise
    except OSError as error:
        name = "standard output" if path == STDOUT else path
        raise DataError(f"Cannot write {name}: {error.strerror or error}. Pass --out another place.") from None


def _writer(
    suffix: str, stream: IO[bytes], schema: pa.Schema, exact_csv: bool, scratch: Path, form: Form | None
) -> AbstractContextManager[Write]:
    match suffix:
        case ".csv" | ".tsv":
            if form:
                stream.write(codecs.BOM_UTF8)  # without it, Excel reads the file in the system's own encoding
            return write_separated(stream, schema, "," if suffix == ".csv" else "\t", exact_csv)
        case ".xlsx":
            return write_workbook(stream, schema, scratch, form)
        case ".parquet":
            return _parquet(stream, schema)
        case _:
            return _json_lines(stream, schema)


@contextmanager
def _json_lines(stream: IO[bytes], schema: pa.Schema) -> Iterator[Write]:
    nested = {column.name for column in schema if column.metadata == HOLDS_JSON}

    def cells(table: pa.Table, name: str) -> list[Any]:
        column = table[name]
        timed = pa.types.is_temporal(column.type) and not pa.types.is_duration(column.type)
        values: list[Any] = (cast(column, pa.string()) if timed else column).to_pylist()
        return [value and msgspec.Raw(value) for value in values] if name in nested else values

    def write(block: Block) -> None:
        rows = block.data
        if not isinstance(rows, list):
            names = rows.schema.names
            rows = list(map(dict, map(zip, repeat(names), zip(*map(partial(cells, rows), names), strict=True))))
        elif nested:
            rows = [row | {name: row[name] and msgspec.json.decode(row[name]) for name in nested} for row in rows]
        try:
            stream.write(ENCODER.encode_lines(rows))
        except UnicodeEncodeError:
            stream.writelines(to_json(row) + b"\n" for row in rows)

    yield write


@contextmanager
def _parquet(stream: IO[bytes], schema: pa.Schema) -> Iterator[Write]:
    # Statistics would copy two reviews of each block into the footer, which is held in memory.
    counted = [column.name for column in schema if pa.types.is_primitive(column.type)]
    with pyarrow.parquet.ParquetWriter(stream, schema, write_statistics=counted) as writer:
        yield lambda block: writer.write_table(conform(block, schema))

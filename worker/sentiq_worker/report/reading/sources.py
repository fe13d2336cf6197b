"""A file and a table, as one kind of source."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from sentiq_db.columns.breakdown import Breakdown, Wanted, choose_breakdown
from sentiq_db.files import ReviewFile
from sentiq_db.sources import SourceTable
from sentiq_worker.core.entries import Entry, to_entries, validate
from sentiq_worker.feeds.report import say


class Chunk(NamedTuple):
    entries: list[Entry]
    cells: Mapping[str, Sequence[Any]]  # of the breakdown's columns


@dataclass(frozen=True)
class Source:
    name: str  # for messages
    title: str  # for the page, which is forwarded, so it names no folder or server
    text_columns: list[str]
    breakdown: Breakdown
    has_ids: bool
    chunks: Iterator[Chunk]


def file_source(file: ReviewFile, wanted: Wanted) -> Source:
    breakdown = choose_breakdown(file.columns, file.rows.text_columns, wanted)

    def chunks() -> Iterator[Chunk]:
        for block, records in file.blocks():
            yield Chunk(list(to_entries(records)), {name: block.column(name) for name in breakdown.columns})
        for note in file.notes:
            say(f"{file.name}: {note}")

    title = "standard input" if file.source and file.source.piped else file.path.resolve().name
    return Source(file.name, title, file.rows.text_columns, breakdown, bool(file.id_column), chunks())


@contextmanager
def table_source(
    url: str, name: str, text_column: str | None, id_column: str | None, wanted: Wanted
) -> Iterator[Source]:
    def chunks() -> Iterator[Chunk]:
        for page in table.pages(extra=breakdown.columns):
            entries = [validate(Entry(id, text), 0) for id, text in zip(page.ids, page.texts, strict=True)]
            yield Chunk(entries, dict(zip(breakdown.columns, page.extra, strict=True)))

    with SourceTable(url, name) as table:
        table.choose_columns(text_column, id_column)
        breakdown = choose_breakdown(table.columns, table.text_columns, wanted)
        yield Source(table.name, name, table.text_columns, breakdown, True, chunks())

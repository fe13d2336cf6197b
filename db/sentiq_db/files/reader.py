"""Opens a file of any format, chooses its columns, and turns its rows into reviews and rejects."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path

import xxhash

from sentiq_db.columns import Columns
from sentiq_db.columns.cells import stars
from sentiq_db.files.formats import aclimdb
from sentiq_db.files.formats.detect import read_table
from sentiq_db.files.ids.assign import IdAssigner
from sentiq_db.files.labels import LabelReader, choose_labels
from sentiq_db.files.rows import RowReader, Rows
from sentiq_db.files.source import Source, explained
from sentiq_db.files.table import Block, Table
from sentiq_db.records import Reject, Review, text_hash


def open_reviews(
    path: Path,
    *,
    text_column: str | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
    labelled: bool = False,
    use_label_names: bool = True,
    encoding: str | None = None,
    sheet: str | None = None,
    dataset: str | None = None,
) -> "ReviewFile":
    """Chooses the columns from the first rows, and raises DataError where it cannot. `-` is standard input."""
    source = None if path.is_dir() else Source(path, encoding)
    table = read_table(source, sheet, text_column) if source else aclimdb.read_folder(path)
    name = source.name if source else str(path)
    with explained(name):
        columns = Columns(name, table.columns, table.sample(), table.has_header, table.survey)
    text = columns.text(text_column)
    substitutes = columns.substitutes(text) if text_column is None else None
    labels = choose_labels(table, columns, columns.label(label_column, text), use_label_names) if labelled else None
    rows = RowReader(table, text, substitutes, columns.id(id_column, text))
    place = f"stdin-{source.fingerprint[:8]}" if source and source.piped else file_dataset(path)
    return ReviewFile(
        path=path,
        name=name,
        dataset=dataset if dataset is not None else place if sheet is None else f"{place}-{sheet}",
        place=text_hash(f"{place} {table.sheet}")[:8],
        sheet=sheet,
        source=source,
        columns=columns,
        rows=rows,
        id_was_chosen=id_column is not None,
        labels=labels,
        rating_column=_rating_column(columns, labels),
        column_notes=[*table.notes, *columns.notes],
    )


def _rating_column(columns: Columns, labels: LabelReader | None) -> str | None:
    ratings = columns.ratings()
    if labels and (labels.names_are_ratings if labels.class_names else labels.column in ratings):
        return labels.column
    ratings = [name for name in ratings if not labels or name != labels.column]
    return ratings[0] if len(ratings) == 1 else None


def file_dataset(path: Path) -> str:
    place = bytes(path.resolve()).decode(errors="backslashreplace")  # the same in every locale, cron's too
    return dataset_name(Path(place).name.split(".")[0], place)


def dataset_name(name: str, place: str) -> str:
    """Two sources of one name, in different places, must not overwrite each other's labels."""
    readable = re.sub(r"\W+", "-", name)[:60].strip("-") or "reviews"
    return f"{readable}-{xxhash.xxh3_64_hexdigest(place.encode(errors='surrogatepass'))[:8]}"


@dataclass
class ReviewFile:
    path: Path
    name: str
    dataset: str
    place: str  # a hash of the path and the sheet
    sheet: str | None  # as the user named it
    source: Source | None  # None for a folder
    columns: Columns
    rows: RowReader
    id_was_chosen: bool  # by the user
    labels: LabelReader | None
    rating_column: str | None
    column_notes: list[str]
    # These two describe the last complete reading.
    id_notes: list[str] = field(default_factory=list)
    repeated_ids: int = 0  # rows that replace an earlier row

    @property
    def table(self) -> Table:
        return self.rows.table

    @property
    def text_column(self) -> str:
        return "+".join(self.rows.text_columns)

    @property
    def id_column(self) -> str | None:
        return self.rows.id_column

    @property
    def label_column(self) -> str | None:
        return self.labels.column if self.labels else None

    @property
    def numbers_rows(self) -> bool:
        """Whether the ids are row numbers, as with `--id-column none`."""
        return self.id_was_chosen and not self.id_column

    @property
    def description(self) -> str:
        """The choices made, for the user to check."""
        parts = ["text from " + " or else ".join(map(repr, [self.text_column, *(self.rows.substitutes or [])]))]
        if self.labels:
            names = [f"{number} is {name!r}" for number, name in self.labels.class_names.items() if name]
            parts.append(f"label from {self.label_column!r}" + (f" ({', '.join(names[:10])})" if names else ""))
        elif self.id_column:
            parts.append(f"id from {self.id_column!r}")
        else:
            parts.append("ids from row numbers" if self.numbers_rows else "ids from the rows' content")
        if self.rating_column:
            parts.append(f"rating from {self.rating_column!r}")
        encoding = self.source.legacy_encoding if self.source else None
        return f"{self.name}: {self.table.format}{f' in {encoding}' if encoding else ''}; {', '.join(parts)}"

    @property
    def notes(self) -> list[str]:
        """What the user should know. The list is complete only once the file has been read."""
        notes = self.column_notes + self.id_notes
        if self.source and self.source.undecodable:
            encoding = self.source.legacy_encoding or "UTF-8"
            notes.append(f"some bytes are not {encoding} and were read as U+FFFD. Name the right one with --encoding.")
        return notes

    def batches(self) -> Iterator[list[Review | Reject]]:
        return (records for _, records in self.blocks())

    def blocks(self) -> Iterator[tuple[Block, list[Review | Reject]]]:
        """The rows as the file has them, with one record for each."""
        assigner = IdAssigner(self.rows, self.place, trust_repeats=self.id_was_chosen)
        with explained(self.name):
            for rows in self.rows:
                ids = self._row_numbers(rows) if self.numbers_rows else assigner.assign(rows)
                yield rows.block, self._records(rows, ids)
        self.id_notes, self.repeated_ids = assigner.notes, assigner.repeated

    def _row_numbers(self, rows: Rows) -> list[str]:
        """With the file's fingerprint and sheet in the id, another file or sheet cannot replace these rows."""
        prefix = f"{self.source.fingerprint}:" if self.source else ""
        prefix += f"{self.sheet}:" if self.sheet and self.table.sheet else ""
        return [f"{prefix}{number}" for number in range(rows.first, rows.first + len(rows.ids))]

    def _records(self, rows: Rows, ids: list[str]) -> list[Review | Reject]:
        labels = self.labels.read(rows.block) if self.labels else []
        ratings: Iterable[float | None] = repeat(None)
        if self.rating_column:
            ratings = stars(labels) if self.rating_column == self.label_column else rows.block.stars(self.rating_column)
        records: list[Review | Reject] = list(
            map(Review, ids, rows.texts, repeat(None), ratings, labels or repeat(None))
        )
        for at in [at for at, label in enumerate(labels) if not label]:
            records[at] = Reject(ids[at], "no_label", f"record {rows.first + at}: {self.label_column!r} is empty")
        for at, fault in rows.faults.items():
            records[at] = Reject(ids[at], *fault)
        return records

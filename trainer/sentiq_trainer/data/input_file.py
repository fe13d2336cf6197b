"""Reads one file or table. Its texts go into a TextStore, and its labels are kept for mapping to classes."""

import logging
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from sentiq_db.errors import DataError
from sentiq_db.files import ReviewFile, open_reviews
from sentiq_db.records import Review
from sentiq_trainer.data.labels import canonical
from sentiq_trainer.data.replacing import id_key
from sentiq_trainer.data.sheet import open_sheet, read_sheet
from sentiq_trainer.data.texts import TextStore
from sentiq_trainer.settings import ReadOptions

if TYPE_CHECKING:
    from sentiq_trainer.data.input_table import ReviewTable

log = logging.getLogger(__name__)

TABLE = None  # in place of a path: the table that --source and --table name


@dataclass
class InputFile:
    """What is needed of a file after reading. The reader is not kept, as it may hold a whole sheet in memory."""

    name: str
    label_column: str | None
    holds_ratings: bool
    labels: list[str] = field(default_factory=list)  # canonical, one for each review; empty in an unlabelled file
    id_keys: "array[int]" = field(default_factory=lambda: array("Q"))
    offered: set[str] | None = None  # only for a sheet from `trainer review`: the classes that it showed

    @property
    def counts(self) -> Counter[str]:
        return Counter(self.labels)


def input_places(paths: Sequence[Path], read_options: ReadOptions) -> list[Path | None]:
    """The table comes first, so that files correct it."""
    return [TABLE, *paths] if read_options.source else list(paths)


def read_input(
    path: Path | None, read_options: ReadOptions, labelled: bool, texts: TextStore, ids: TextStore
) -> InputFile:
    def add(reviews: list[Review]) -> None:
        texts.extend([review.text for review in reviews])
        ids.extend([review.id for review in reviews])
        for review in reviews:
            if review.label not in spellings:
                rated = read.holds_ratings and review.rating is not None
                spellings[review.label] = canonical(str(review.rating) if rated else review.label or "")
            read.labels.append(spellings[review.label])

    spellings: dict[str | None, str] = {}
    if labelled and path and (sheet := open_sheet(path)):
        filled = read_sheet(sheet, texts)
        log.info(f"{sheet.name}: {filled.description}")
        read = InputFile(sheet.name, sheet.label_column, False, offered=filled.offered)
        add(filled.reviews)
        read.id_keys.extend(filled.id_keys)
        return read
    with open_input(path, read_options, labelled) as file:
        log.info(file.description)
        read = InputFile(file.name, file.label_column, labelled and file.label_column == file.rating_column)
        skipped, first_problem = 0, ""
        for records in file.batches():
            add(reviews := [record for record in records if isinstance(record, Review)])
            read.id_keys.extend(id_key(review.id) for review in reviews)
            skipped += len(records) - len(reviews)
            first_problem = first_problem or next((each.detail for each in records if not isinstance(each, Review)), "")
    for note in file.notes:
        log.info(f"  {note}")
    if skipped:
        log.info(f"  skipped {skipped:,} records; the first is {first_problem}")
    return read


def has_labels(path: Path | None, read_options: ReadOptions) -> bool:
    """Whether the input has a column of labels or ratings, or the options say that it does."""
    if read_options.label_options or (path and open_sheet(path)):
        return True
    if path and (path == Path("-") or path.is_fifo()):  # a pipe can be read only once
        log.info("Going on without labels. If the pipe has them, name their column with --label-column.")
        return False
    try:
        _check(path, read_options, labelled=True)
    except DataError as error:
        _check(path, read_options, labelled=False)  # raises if there is another problem than the labels
        log.info(f"Going on without labels. {error}")
        return False
    return True


def _check(path: Path | None, read_options: ReadOptions, labelled: bool) -> None:
    with open_input(path, read_options, labelled):
        pass


@contextmanager
def open_input(path: Path | None, read_options: ReadOptions, labelled: bool) -> "Iterator[ReviewFile | ReviewTable]":
    if path is TABLE:
        from sentiq_db.sources import SourceTable  # SQLAlchemy is slow to import
        from sentiq_trainer.data.input_table import ReviewTable

        with SourceTable(str(read_options.source), str(read_options.table)) as source:
            yield ReviewTable(source, read_options, labelled)
        return
    yield open_reviews(
        path,
        text_column=read_options.text_column,
        id_column=read_options.id_column,
        label_column=read_options.label_column if labelled else None,
        labelled=labelled,
        # A --label-map of numbers overrides the names that the file gives them.
        use_label_names=not any(canonical(label).isdecimal() for label in read_options.label_map),
        encoding=read_options.encoding,
        sheet=read_options.sheet,
    )

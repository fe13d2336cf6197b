"""Reads an SQL table in the way that `worker sync` does, and gives its rows as a file's reader would."""

from collections.abc import Iterator
from itertools import repeat

from sentiq_db.columns.cells import as_text, stars
from sentiq_db.records import Reject, Review
from sentiq_db.sources import SourceTable
from sentiq_trainer.settings import ReadOptions


class ReviewTable:
    def __init__(self, source: SourceTable, read_options: ReadOptions, labelled: bool) -> None:
        source.choose_columns(read_options.text_column, read_options.id_column)
        self._source, self.name, self.notes = source, source.name, source.columns.notes
        self.label_column = source.columns.label(read_options.label_column, source.text_columns) if labelled else None
        self.rating_column = self.label_column if self.label_column in source.columns.ratings() else None
        self.description = source.description + (f", label from {self.label_column!r}" if labelled else "")

    def batches(self) -> Iterator[list[Review | Reject]]:
        for page in self._source.pages(extra=[self.label_column] if self.label_column else []):
            labels = [as_text(cell).strip() for cell in page.extra[0]] if self.label_column else []
            ratings = stars(labels) if self.rating_column else repeat(None)
            yield list(map(self._record, page.ids, page.texts, ratings, labels or repeat(None)))

    def _record(self, id: str, text: object, rating: float | None, label: str | None) -> Review | Reject:
        if not isinstance(text, str) or not text.strip():
            return Reject(id, "no_text", f"id {id!r}: {'+'.join(self._source.text_columns)!r} holds no text")
        if label == "":
            return Reject(id, "no_label", f"id {id!r}: {self.label_column!r} is empty")
        return Review(id, text, None, rating, label)

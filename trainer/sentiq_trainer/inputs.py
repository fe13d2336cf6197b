"""Reads one file: its texts into the spool, and its labels as they stand."""

import logging
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from sentiq_db.files import ReviewFile, open_reviews
from sentiq_db.records import Review
from sentiq_trainer.labels import canonical
from sentiq_trainer.settings import Reading
from sentiq_trainer.texts import Texts

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Input:
    """What is kept of a file, which may itself hold a whole sheet in memory."""

    name: str
    label_column: str | None
    holds_ratings: bool
    labels: list[str]  # each review's, canonical; empty strings in an unlabelled file
    counts: Counter[str]


def read_input(path: Path, reading: Reading, labelled: bool, texts: Texts) -> Input:
    file = open_file(path, reading, labelled)
    log.info(file.description)
    holds_ratings = labelled and file.label_column == file.rating_column
    labels: list[str] = []
    spellings: dict[str | None, str] = {}
    skipped, first_fault = 0, ""
    for records in file.batches():
        texts.extend([record.text for record in records if isinstance(record, Review)])
        for record in records:
            if not isinstance(record, Review):
                skipped, first_fault = skipped + 1, first_fault or record.detail
                continue
            if record.label not in spellings:
                rated = holds_ratings and record.rating is not None
                spellings[record.label] = canonical(str(record.rating) if rated else record.label or "")
            labels.append(spellings[record.label])
    for note in file.notes:
        log.info(f"  {note}")
    if skipped:
        log.info(f"  skipped {skipped:,} records; the first is {first_fault}")
    return Input(file.name, file.label_column, holds_ratings, labels, Counter(labels))


def open_file(path: Path, reading: Reading, labelled: bool) -> ReviewFile:
    return open_reviews(
        path,
        text_column=reading.text_column,
        label_column=reading.label_column if labelled else None,
        labelled=labelled,
        encoding=reading.encoding,
        sheet=reading.sheet,
    )

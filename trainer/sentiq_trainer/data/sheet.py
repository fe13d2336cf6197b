"""The sheet that `trainer review` writes, and that a person fills in."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sentiq_classifier.scorer import SENTIMENTS
from sentiq_db.errors import DataError
from sentiq_db.files import ReviewFile, open_reviews
from sentiq_db.records import Review
from sentiq_trainer.data.labels import canonical, star_values
from sentiq_trainer.data.replacing import NO_ID, id_key
from sentiq_trainer.data.texts import TextStore, text_keys

ID, TEXT, LABEL, CURRENT, SUGGESTION, CONFIDENCE, SOURCE, KEY = (
    "id",
    "text",
    "label",
    "current_label",
    "suggestion",
    "suggestion_confidence",
    "source",
    "sentiq_key",
)
_KEY = re.compile("k([0-9a-f]{16})([0-9a-f]{16})")  # the letter keeps a spreadsheet from taking it for a number


class FilledSheet(NamedTuple):
    reviews: list[Review]
    id_keys: list[int]
    offered: set[str]  # the classes that the sheet showed
    description: str


def make_key(text_key: int, id: str) -> str:
    """Finds the review again, even if a spreadsheet has cut its text, lost its letters or rounded its id."""
    return f"k{text_key:016x}{id_key(id):016x}"


def open_sheet(path: Path) -> ReviewFile | None:
    """None for any other file. Options such as --label-column are meant for those, so they do not apply to a sheet."""
    with suppress(DataError):
        if path.is_file():
            file = open_reviews(path, text_column=TEXT, label_column=LABEL, labelled=True)
            file.columns.find(KEY, "a sheet")
            return file
    return None


def read_sheet(file: ReviewFile, earlier: TextStore) -> FilledSheet:
    """The rows that are filled in. A review that is among the `earlier` texts gets its text from there."""
    filled, written, offered = [], [], set[str]()
    key_column = file.columns.find(KEY, "a sheet")
    for block, records in file.blocks():
        if block.broken:  # skipping the row could lose someone's work
            raise DataError(f"{file.name}: {block.broken[min(block.broken)]}. Repair that row in the sheet.")
        for record, cell in zip(records, block.text_column(key_column), strict=True):
            match = _KEY.fullmatch(cell.strip())
            written.append((int(match[1], 16), int(match[2], 16)) if match else (0, NO_ID))
            if isinstance(record, Review):
                filled.append((record, *written[-1]))
        offered.update(*(block.text_column(name) for name in (CURRENT, SUGGESTION) if name in block.names))
    in_sheet, keys = dict(written), earlier.keys
    found = np.flatnonzero(np.isin(keys, np.array(list(in_sheet), np.uint64)))
    originals = dict(zip(keys[found].tolist(), earlier[found], strict=True))
    id_keys, lost = [], 0
    for review, key, id in filled:
        own, unescaped = text_keys([review.text, review.text.removeprefix("'")])
        if own != key and own in in_sheet:  # only some columns were sorted, and the person judged the text
            key, id = own, in_sheet[own]
        if key in originals:
            review.text = originals[key]
        elif own != key and unescaped == key:  # CSV puts an apostrophe before what looks like a formula
            review.text = review.text[1:]
        elif own != key and 2 * review.text.count("?") > len("".join(review.text.split())):
            lost += 1
        id_keys.append(id)
    if lost:
        raise DataError(
            f"{file.name}: {lost:,} texts have turned into question marks, because the sheet was saved in an encoding "
            "that lacks their letters. Run `trainer review` again, copy the labels into the new sheet, and save it as "
            ".xlsx or as CSV UTF-8."
        )
    description = f"a sheet from `trainer review`, with {len(filled):,} of its {len(written):,} rows filled in"
    return FilledSheet([review for review, *_ in filled], id_keys, set(map(canonical, offered)) - {""}, description)


def refuse_typing_mistakes(name: str, labels: Iterable[str], known: Collection[str]) -> None:
    """A mistyped label would become a class of its own."""
    known = sorted({*known, *SENTIMENTS})
    for label in labels:
        if label in known or star_values([label]):
            continue
        if meant := get_close_matches(label, known, 1, 0.75) or [each for each in known if each.startswith(label)]:
            raise DataError(
                f"{name} has the label {label!r}, which looks like a typing mistake for {meant[0]!r}. Correct it in "
                f"the sheet. If it is a class of its own, pass --label-map '{label}={label}'."
            )

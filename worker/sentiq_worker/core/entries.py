"""One record on its way to the model, and the checks that either pass it or turn it into a reject."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count, repeat
from numbers import Integral, Real
from typing import Any
from uuid import UUID

import msgspec

from sentiq_db.records import MAX_TEXT, Reject, Review, text_hash
from sentiq_worker.errors import QueueError

MAX_ID = 512  # with the dataset's name, the longest key fits a PostgreSQL index
MAX_DATASET = 128
MAX_REVISION = 2**63 - 1
MAX_RATING = 1000.0
MAX_DETAIL = 500
REASONS = ("no_text", "bad_text", "text_too_long", "bad_id", "bad_revision", "revision_clash", "bad_record", "other")

UNSTORABLE = re.compile("[\0\ud800-\udfff]")
Record = Mapping[str, Any] | Review | Reject
_NUMBERS = float, int, Real  # Real alone would do, but takes ten times as long to check


class Entry(msgspec.Struct, gc=False, omit_defaults=True, forbid_unknown_fields=True):
    """It is a reject if it has a reason. Its fields have these types only after `validate`."""

    id: str = ""
    text: str = ""
    revision: int | None = None
    rating: float | None = None
    reason: str | None = None
    detail: str = ""


def to_entries(records: Iterable[Record], start: int = 0) -> Iterator[Entry]:
    """Validates each record. `start` is the number of records that came before these."""
    return map(validate, map(_from_record, records), count(start))


def to_unstored_entries(records: Iterable[Record | str]) -> Iterator[Entry]:
    """For reviews that are only scored. They need no id, so each may be a plain text."""
    entries = (Entry("", each) if each is None or isinstance(each, str) else _from_record(each) for each in records)
    return map(validate, entries, count(), repeat(False))


def validate(entry: Entry, place: int, needs_id: bool = True) -> Entry:
    """Converts the entry's fields, or turns it into a reject. `place` tells apart records that have no id."""
    id, text, rating = entry.id, entry.text, entry.rating
    if not needs_id and (id is None or id == ""):
        entry.id, entry.revision = "", None
    elif entry.revision is not None or not (type(id) is str and 0 < len(id) <= MAX_ID and id.isprintable()):
        validate_key(entry, place)
    if entry.reason is not None:
        known = isinstance(entry.reason, str) and re.fullmatch("[a-z_]{1,40}", entry.reason)
        return _reject(entry, entry.reason if known else "other", storable(str(entry.detail)[:MAX_DETAIL]))
    if type(text) is not str:
        if text is not None and not isinstance(text, str):
            return _reject(entry, "bad_text", f"The text is of type {type(text).__name__}. Send a string.")
        text = entry.text = "" if text is None else str.__str__(text)
    if len(text) > MAX_TEXT:
        return _reject(entry, "text_too_long", f"The text has {len(text):,} characters; the limit is {MAX_TEXT:,}.")
    if not text or text.isspace():
        return _reject(entry, "no_text", "The text is missing or blank.")
    if rating is not None:
        entry.rating = float(rating) if isinstance(rating, _NUMBERS) and 0.0 <= rating <= MAX_RATING else None
    return entry


def validate_key(entry: Entry, place: int) -> Entry:
    """Checks the id and the revision."""
    id: Any = entry.id
    if type(id) is not str and isinstance(id, str | int | Integral | UUID) and not isinstance(id, bool):
        with suppress(ValueError):  # an integer of thousands of digits
            id = entry.id = str.__str__(id) if isinstance(id, str) else str(id)
    if not (type(id) is str and 0 < len(id) <= MAX_ID and not UNSTORABLE.search(id)):
        # The substitute id can be stored, and is the same each time that the record is sent.
        shown = ascii(id) if isinstance(id, str | float) else type(id).__name__
        source = shown if id and isinstance(id, str) else f"{shown} {place} {entry.text!a}"
        entry.id, entry.revision = f"{shown[:60]}#{text_hash(source)}", None
        if entry.reason is not None:
            return entry
        cause = "The id is missing. " if id is None or (isinstance(id, str) and not id) else ""
        rule = f"An id is an integer, or 1 to {MAX_ID} characters of Unicode without NUL."
        return _reject(entry, "bad_id", cause + rule)
    revision: Any = entry.revision
    if revision is not None and not (type(revision) is int and 0 <= revision <= MAX_REVISION):
        number = isinstance(revision, int | float | Integral) and not isinstance(revision, bool)
        if not (number and 0 <= revision <= MAX_REVISION and revision % 1 == 0):
            entry.revision = None
            return _reject(entry, "bad_revision", "A revision is a whole number from 0 to 2**63 - 1.")
        entry.revision = int(revision)
    return entry


def check_dataset(name: object) -> str:
    if not isinstance(name, str) or not 0 < len(name) <= MAX_DATASET or UNSTORABLE.search(name):
        raise QueueError(f"A dataset's name is 1 to {MAX_DATASET} characters of Unicode without NUL. Pick another.")
    return name


def storable(text: str) -> str:
    return UNSTORABLE.sub("\ufffd", text)


def _from_record(record: Any) -> Entry:
    if type(record) is Review:
        return Entry(record.id, record.text, record.revision, record.rating)
    if type(record) is dict or isinstance(record, Mapping):
        get: Any = record.get
        return Entry(get("id"), get("text"), get("revision"), get("rating"))
    if isinstance(record, Reject):
        return Entry(record.id, "", record.revision, None, record.reason, record.detail)
    raise TypeError(f'A review is a mapping, like {{"id": "7", "text": "..."}}, not {type(record).__name__}.')


def _reject(entry: Entry, reason: str, detail: str) -> Entry:
    entry.text, entry.rating, entry.reason, entry.detail = "", None, reason, detail
    return entry

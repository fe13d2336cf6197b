"""From a request's body or query to a call. A bad request raises HttpError, and a bad review only becomes a reject."""

import json
import re
from collections.abc import Iterable
from typing import Annotated, Any

import msgspec
from multidict import MultiMapping

from sentiq_db.records import Reject
from sentiq_worker.core.entries import Entry, check_dataset, storable, to_entries, validate, validate_key
from sentiq_worker.core.json_shape import MAX_DEPTH, is_too_deep, structure
from sentiq_worker.errors import QueueError
from sentiq_worker.http.calls import Call
from sentiq_worker.http.errors import HttpError

MAX_REVIEWS = 1000
MAX_MARKS = 100_000  # brackets and commas; with more, a small body could take gigabytes to parse

NOT_A_REVIEW = Reject("", "bad_record", "A review is an object with an id and a text.")


class Texts(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    texts: Annotated[list[str], msgspec.Meta(max_length=MAX_REVIEWS)]


_decode, _decode_texts = msgspec.json.Decoder().decode, msgspec.json.Decoder(Texts).decode


def parse_texts(body: bytes) -> Call:
    texts = _usual_texts(body) or _list(_fields(body, ("texts",)), "texts")
    return Call(None, [validate(Entry("", text), 0, False) for text in texts], [])


def parse_reviews(body: bytes) -> Call:
    fields = _fields(body, ("dataset", "reviews", "wait"))
    dataset, reviews, wait = _dataset(fields.get("dataset")), _list(fields, "reviews"), fields.get("wait", True)
    if not isinstance(wait, bool):
        raise HttpError(400, '"wait" must be true or false.', "wait")
    records = (each if isinstance(each, dict) else NOT_A_REVIEW for each in reviews)
    return Call(dataset, list(to_entries(records)), [], wait)


def parse_deletes(query: MultiMapping[str]) -> Call:
    _check_names(query, ("dataset", "id", "revision"))
    for name in ("dataset", "revision"):
        if len(query.getall(name, ())) > 1:
            raise HttpError(400, f'Give "{name}" only once.', name)
    dataset, revision = _dataset(query.get("dataset")), query.get("revision")
    number: Any = int(revision) if revision and re.fullmatch("[0-9]{1,19}", revision) else revision
    if not (ids := _list({"id": query.getall("id", [])}, "id")):
        raise HttpError(400, "Name the review to delete, as in ?dataset=shop&id=7.", "id")
    deletes = [validate_key(Entry(id, revision=number), 0) for id in ids]
    for entry in deletes:
        if entry.reason:
            raise HttpError(400, entry.detail, entry.reason.removeprefix("bad_"))
    return Call(dataset, [], deletes)


def _usual_texts(body: bytes) -> list[str] | None:
    """A shortcut for a small body with only strings. Its type allows no nesting, and its size few values."""
    try:
        return _decode_texts(body).texts if len(body) <= MAX_MARKS else None
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def _fields(body: bytes, names: tuple[str, ...]) -> dict[str, Any]:
    _check_shape(body)
    try:
        fields = _decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError):
        fields = _decode_leniently(body)
    if not isinstance(fields, dict):
        raise HttpError(400, f"The body must be a JSON object. Its fields are: {', '.join(names)}.", "body")
    _check_names(fields, names)
    return fields


def _decode_leniently(body: bytes) -> Any:
    """For a byte order mark, and for half a surrogate pair, which JavaScript leaves when it cuts a text."""
    try:
        return json.loads(body.decode("utf-8-sig"))
    except json.JSONDecodeError as error:
        raise HttpError(400, f"The body is not valid JSON: {error.msg} at character {error.pos}.", "body") from None
    except ValueError:
        raise HttpError(400, "The body must be JSON in UTF-8, with no number over 4,000 digits.", "body") from None


def _check_shape(body: bytes) -> None:
    brackets = body.count(b"[") + body.count(b"{")
    if brackets <= MAX_DEPTH and (len(body) <= MAX_MARKS or 2 * brackets + body.count(b",") <= MAX_MARKS):
        return  # within the limits, even if none of these is inside a string
    marks = structure(body, max_strings=2 * MAX_MARKS)
    if len(marks) > MAX_MARKS:
        remedy = f"Send at most {MAX_REVIEWS:,} reviews, with only the documented fields."
        raise HttpError(413, f"The body has over {MAX_MARKS:,} brackets and commas. {remedy}", "body")
    if is_too_deep(marks):
        raise HttpError(400, f"The body is nested more than {MAX_DEPTH} deep. Send only the documented fields.", "body")


def _check_names(given: Iterable[str], known: tuple[str, ...]) -> None:
    for name in given:
        if name not in known:
            shown = storable(name[:100])
            raise HttpError(400, f'"{shown}" is unknown here. The known names are: {", ".join(known)}.', shown)


def _list(fields: dict[str, Any], name: str) -> list[Any]:
    if not isinstance(items := fields.get(name), list):
        raise HttpError(400, f'"{name}" is required, and must be a list.', name)
    if len(items) > MAX_REVIEWS:
        raise HttpError(413, f'"{name}" has {len(items):,} items. Send at most {MAX_REVIEWS:,} in one request.', name)
    return items


def _dataset(name: object) -> str:
    if name is None:
        raise HttpError(400, '"dataset" is required. To score texts without storing them, use /v1/score.', "dataset")
    try:
        return check_dataset(name)
    except QueueError as error:
        raise HttpError(400, str(error), "dataset") from None

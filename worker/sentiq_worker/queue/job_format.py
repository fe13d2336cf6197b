"""A job's data: RQ's [function, instance, args, kwargs] as JSON, with our payload as the one argument.

The function's name is only ever compared. Nothing that a job names is imported or run.
"""

import json
import re
import zlib
from typing import Any

import msgspec

from sentiq_worker.core.entries import Entry, check_dataset, storable, validate, validate_key
from sentiq_worker.core.json_shape import MAX_DEPTH, is_too_deep, structure
from sentiq_worker.core.results import Result
from sentiq_worker.errors import QueueError

HANDLER = "sentiq.score"
# Format 2 adds `reply`. Other jobs are still written in format 1, so that the workers of 0.1.0 can take them.
VERSIONS = PLAIN, WITH_REPLY = 1, 2
MAX_BYTES = 16 << 20
MAX_ENTRIES = 50_000
REPLY_NAME = re.compile(r"[\w-]{1,100}", re.ASCII)
SHAPE = "The job does not have the documented shape: a version, a dataset, and reviews or deletes."


class Payload(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    version: int
    dataset: str | None = None  # without one, nothing is stored
    reviews: list[Entry] = []
    deletes: list[Entry] = []
    reply: str | None = None  # names the list that the results go to


class Reply(msgspec.Struct):
    job: str
    results: list[Result]  # the reviews', and then the deletes'


class NoKeywords(msgspec.Struct, forbid_unknown_fields=True):
    pass


_DECODER = msgspec.json.Decoder(tuple[str, None, tuple[Payload], NoKeywords])


def encode(payload: Payload) -> bytes:
    call: tuple[object, ...] = (HANDLER, None, [payload], {})
    try:
        return msgspec.json.encode(call)
    except UnicodeEncodeError:
        for entry in payload.reviews:
            entry.text = storable(entry.text)
        return msgspec.json.encode(call)


def encode_reply(job: bytes, results: list[Result]) -> bytes:
    return msgspec.json.encode(Reply(job.decode(errors="replace"), results))


def decode(data: bytes) -> Payload:
    """Raises QueueError if the job as a whole cannot be read. A bad review only becomes a reject."""
    if data.startswith(b"x"):  # RQ compresses a job whenever it saves one
        data = _inflate(data)
    try:
        function, _, (payload,), _ = _DECODER.decode(data)
        _check_call(function, payload.version)
    except (msgspec.DecodeError, UnicodeDecodeError):
        payload = _decode_leniently(data)
    _check_fields(payload)
    _check_count(len(payload.reviews) + len(payload.deletes))
    needs_id = payload.dataset is not None
    for place, entry in enumerate(payload.reviews):
        validate(entry, place, needs_id)
    for place, entry in enumerate(payload.deletes):
        if entry.reason is not None or validate_key(entry, place).reason:
            raise QueueError(f"Delete number {place + 1} has no valid id or revision. Send it again.")
    return payload


def _inflate(data: bytes) -> bytes:
    try:
        data = zlib.decompressobj().decompress(data, MAX_BYTES + 1)
    except zlib.error:
        raise QueueError("The job's data is corrupt. Send its reviews again.") from None
    if len(data) > MAX_BYTES:
        raise QueueError(f"The job is over {MAX_BYTES >> 20} MB. Send its reviews in smaller jobs.")
    return data


def _decode_leniently(data: bytes) -> Payload:
    """For wrong types, unknown fields and lone surrogates, and to say what is wrong with the rest."""
    if data.startswith(b"\x80"):
        raise QueueError("The job is pickled, and only JSON is read. Send it with sentiq_worker.Client.")
    if is_too_deep(structure(data)):
        raise QueueError(f"The job's JSON is nested more than {MAX_DEPTH} deep. Send only the documented fields.")
    try:
        call = json.loads(data.decode(errors="surrogateescape"))
    except ValueError:
        raise QueueError("The job's data is not valid JSON. Send its reviews again.") from None
    match call:
        case [function, None, [{"version": version, **fields}], {}]:
            _check_call(function, version)
            reviews, deletes = fields.pop("reviews", []), fields.pop("deletes", [])
            if fields.keys() <= {"dataset", "reply"} and isinstance(reviews, list) and isinstance(deletes, list):
                _check_count(len(reviews) + len(deletes))
                names: Any = fields  # `_check_fields` checks them
                return Payload(version, reviews=list(map(_entry, reviews)), deletes=list(map(_entry, deletes)), **names)
        case [function, _, _, _]:
            _check_call(function, PLAIN)
    raise QueueError(SHAPE)


def _entry(record: Any) -> Entry:
    if not isinstance(record, dict):
        return Entry("", repr(record), reason="bad_record", detail="A review is an object with an id and a text.")
    return Entry(**{name: record[name] for name in Entry.__struct_fields__ if name in record})


def _check_call(function: object, version: object) -> None:
    if function != HANDLER:
        raise QueueError(f"The job names another function than {HANDLER}. Give other work a queue of its own.")
    if version not in VERSIONS:
        raise QueueError("The job's format version is not 1 or 2. Upgrade the workers, then run `worker retry`.")


def _check_fields(payload: Payload) -> None:
    if payload.dataset is not None:
        check_dataset(payload.dataset)
    elif payload.reply is None or payload.deletes:
        raise QueueError(SHAPE)
    if payload.reply is not None and not (
        payload.version == WITH_REPLY and isinstance(payload.reply, str) and REPLY_NAME.fullmatch(payload.reply)
    ):
        raise QueueError("A job's reply needs version 2, and is 1 to 100 letters, digits, dashes or underscores.")


def _check_count(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise QueueError(f"The job holds more than {MAX_ENTRIES:,} reviews. Send them in smaller jobs.")

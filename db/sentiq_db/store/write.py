"""Applies a batch to the tables. New reviews take one insert. The others are compared with their stored versions."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache

import sqlalchemy as sa
from msgspec.structs import astuple

from sentiq_db.store.datasets import check_label_names
from sentiq_db.store.dialect import BatchValues, Columns
from sentiq_db.store.revisions import STORED_WITH_NEW_FIRST_US, History, Tombstone, Version
from sentiq_db.store.rows import DatasetRows
from sentiq_db.store.schema import deletions, labels, rejects

Clock = Callable[[], int]  # the time in microseconds, on the clock that `enqueued_us` came from
Histories = dict[str, History]  # by review id

VERSION_COLUMNS = ("review_id", "revision", "numbered", "enqueued_us")
CLASH = (
    "revision_clash",
    "Only one of this review and the labelled one has a revision. Send one always or never, or delete it first.",
)


@dataclass(frozen=True)
class Changes:
    """One dataset's part of a batch. In the rows of rejects and deletes, the score columns hold placeholders."""

    dataset: str
    model: str
    degraded: bool
    columns: Columns  # those of `labels` that differ from row to row; `topics` may be left out
    rejects: dict[int, tuple[str, str]] = field(default_factory=dict)  # row: reason, detail
    deletes: set[int] = field(default_factory=set)
    label_names: Sequence[str] = ()  # all that the model can give; empty if nothing was scored


@dataclass(frozen=True)
class Written:
    """The rows that did not become labels."""

    unlabelled: list[int] = field(default_factory=list)
    rejected: dict[int, str] = field(default_factory=dict)  # those of them that are in `rejects` now, with reasons


def write(connection: sa.Connection, changes: Changes, clock: Clock) -> Written:
    if changes.label_names:
        check_label_names(connection, changes.dataset, changes.label_names)
    tables, now = DatasetRows(connection, changes.dataset), datetime.now(UTC).isoformat(" ", "microseconds")
    batch_values = {"model": changes.model, "degraded": changes.degraded, "scored_at": now}
    ids = changes.columns["review_id"]

    # Every id gets a row in `labels`, because that row is its lock. Those that are no label are deleted below.
    repeated_ids = _repeated(ids)
    one_row_per_id = _last_row_of_each_id(changes.columns) if repeated_ids else changes.columns
    stored_labels = tables.insert_or_lock(batch_values, one_row_per_id, Version)
    stored_rejects = tables.read(rejects, ids, Version)
    tombstones = tables.read(deletions, ids, Tombstone)

    ids_without_score = [ids[row] for row in (*changes.rejects, *changes.deletes)]
    histories = _start_histories(ids_without_score + repeated_ids, stored_labels, stored_rejects, tombstones)
    if not histories:  # only new reviews, so the insert was all that they needed
        return Written()

    compared_rows = _add_to_histories(changes, histories, cache(clock))
    _delete_outdated_rows(tables, histories, stored_rejects)
    _save_tombstones(tables, histories)
    labelled_rows = _save_labels(tables, histories, changes, batch_values)
    reasons = _save_rejects(tables, histories, changes, now)
    return Written(unlabelled=sorted(set(compared_rows).difference(labelled_rows)), rejected=reasons)


def _repeated(ids: Sequence[str]) -> list[str]:
    if len(set(ids)) == len(ids):  # the usual case, and faster than counting
        return []
    return [id for id, count in Counter(ids).items() if count > 1]


def _last_row_of_each_id(columns: Columns) -> Columns:
    return _take(columns, list({id: row for row, id in enumerate(columns["review_id"])}.values()))


def _start_histories(
    ids: list[str], stored_labels: list[Version], stored_rejects: list[Version], tombstones: list[Tombstone]
) -> Histories:
    """One history for each of `ids`, and for each review that has something stored."""
    histories = defaultdict(History, ((id, History()) for id in ids))
    for label in stored_labels:
        histories[label.id].label = label
    for reject in stored_rejects:
        histories[reject.id].reject = reject
    for tombstone in tombstones:
        histories[tombstone.id].tombstone = tombstone
    return histories


def _add_to_histories(changes: Changes, histories: Histories, clock: Clock) -> list[int]:
    """Adds the batch's rows to their histories, and returns those rows. The clock is read after the stored rows."""
    rows = []
    for row, (id, revision, numbered, enqueued_us) in enumerate(
        zip(*map(changes.columns.__getitem__, VERSION_COLUMNS), strict=True)
    ):
        if (history := histories.get(id)) is not None:
            if enqueued_us < history.latest_us() and enqueued_us <= clock() < history.latest_us():
                history.correct_future_times(clock(), enqueued_us)
            scored = row not in changes.rejects
            version = Version(id, revision, numbered, enqueued_us, None, changes.degraded and scored, row)
            if row in changes.deletes:
                history.delete(version)
            else:
                history.add(version, scored)
            rows.append(row)
    return rows


def _delete_outdated_rows(tables: DatasetRows, histories: Histories, stored_rejects: list[Version]) -> None:
    tables.delete(labels, [id for id, each in histories.items() if not each.label])
    tables.delete(rejects, [reject.id for reject in stored_rejects if not histories[reject.id].reject])


def _save_tombstones(tables: DatasetRows, histories: Histories) -> None:
    tombstones = [astuple(each.tombstone) for each in histories.values() if each.tombstone]
    tables.upsert(deletions, {}, _columns(("review_id", "revision", "deleted_us", "cleared_us"), tombstones))


def _save_labels(tables: DatasetRows, histories: Histories, changes: Changes, batch_values: BatchValues) -> list[int]:
    """Returns the rows that became labels."""
    kept = [each.label for each in histories.values() if each.label]
    if "topics" not in changes.columns:  # the replaced row's topics are those of another text or model
        batch_values = {**batch_values, "topics": None}
    return _save_versions(tables, labels, batch_values, changes.columns, kept)


def _save_rejects(tables: DatasetRows, histories: Histories, changes: Changes, now: str) -> dict[int, str]:
    """Returns the rows that became rejects, with their reasons."""
    kept = [each.reject for each in histories.values() if each.reject]
    causes = [changes.rejects.get(row, CLASH) for row in range(len(changes.columns["review_id"]))] if kept else []
    columns = {name: changes.columns[name] for name in VERSION_COLUMNS} | _columns(("reason", "detail"), causes)
    return {row: causes[row][0] for row in _save_versions(tables, rejects, {"rejected_at": now}, columns, kept)}


def _save_versions(
    tables: DatasetRows, table: sa.Table, batch_values: BatchValues, columns: Columns, kept: list[Version]
) -> list[int]:
    """Writes those of the kept versions that came in this batch, and returns their rows."""
    new = [version for version in kept if version.row >= 0]
    rows = [version.row for version in new]
    tables.upsert(table, batch_values, {**_take(columns, rows), "first_us": [version.first_us for version in new]})
    if updates := [{"id": each.id, "first_us": each.first_us} for each in kept if each.row == STORED_WITH_NEW_FIRST_US]:
        key = table.c.dataset == tables.dataset, table.c.review_id == sa.bindparam("id")
        tables.connection.execute(table.update().where(*key), updates)
    return rows


def _take(columns: Columns, rows: list[int]) -> Columns:
    return {name: [column[row] for row in rows] for name, column in columns.items()}


def _columns(names: Sequence[str], rows: Sequence[Sequence[object]]) -> dict[str, Sequence[object]]:
    return {name: [row[place] for row in rows] for place, name in enumerate(names)}

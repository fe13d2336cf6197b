"""One pass of `worker sync`: queues the changes that make the labels match a table.

A full pass compares every row with its label. So it puts right a pass that was cut short, a row that committed late
and a Redis that was wiped. A recent pass, with --updated-column, compares only the rows that were changed lately.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial

from sentiq_db.sources import Page, SourceTable, StoredLabels, UpdatedColumn, choose_dataset, look_up
from sentiq_db.store import LabelStore
from sentiq_db.store.datasets import save_origin
from sentiq_db.store.store import stored_or_empty
from sentiq_worker.errors import QueueError
from sentiq_worker.feeds.compare import ANY_MODEL, NO_MODEL, Comparison, pending_if_reachable
from sentiq_worker.feeds.pending import Pending, read_pending
from sentiq_worker.feeds.report import progress
from sentiq_worker.feeds.sync.cursor import Cursor, read_cursor, write_cursor
from sentiq_worker.feeds.sync.outbox import Outbox
from sentiq_worker.feeds.sync.settings import Settings
from sentiq_worker.queue.client import Client
from sentiq_worker.queue.pending import pending_jobs
from sentiq_worker.queue.status import live_workers

FEW_ROWS = 4  # this many may always be deleted, however small the table is
Warn = Callable[[str], object]


@dataclass
class Outcome:
    full: bool
    rows: Counter[str]  # as `Comparison` counts them
    queued: int = 0
    deleted: int = 0
    seconds: float = 0
    problem: str = ""  # what the pass could not put right


def open_store(settings: Settings, warn: Warn) -> AbstractContextManager[LabelStore]:
    return stored_or_empty(settings.db, warn) if settings.dry_run else LabelStore(settings.db)


class Sync:
    """`on_progress` is called whenever a pass gets further, with any rows that it `read`, `queued` or `deleted`."""

    def __init__(
        self,
        settings: Settings,
        source: SourceTable,
        store: LabelStore,
        client: Client,
        warn: Warn,
        on_progress: Callable[..., None] = lambda **rows: None,
    ) -> None:
        self.settings, self.source, self.store, self.client = settings, source, store, client
        self.warn, self.on_progress = warn, on_progress
        self.origin, _ = choose_dataset(source, store, settings.dataset, settings.text_column, settings.id_column)
        self.updated = UpdatedColumn(source, settings.updated_column) if settings.updated_column else None
        self.description = f"{source.description}; dataset {self.origin.dataset}"
        self.in_doubt = False  # the table may have been replaced since the last pass
        self._must_be_full = settings.allow_mass_delete  # whoever passes it expects the deletes now

    def warnings(self) -> list[str]:
        return list(self.updated.warnings()) if self.updated else []

    def once(self) -> Outcome:
        start, dataset, connection = time.monotonic(), self.origin.dataset, self.client.connection
        model = self._current_model() if self.settings.rescore else ANY_MODEL
        if self.settings.dry_run:
            outcome = self._full_pass(pending_if_reachable(connection, self.store, dataset, self.warn), model, None)
        else:
            self._check_database()
            checkpoint = self.client.checkpoint()
            pending = read_pending(pending_jobs(connection, dataset), self.store, dataset)
            self._remember_origin()
            outbox = Outbox(self.client, dataset, False, self.on_progress)
            if self.updated:
                outcome, cursor = self._follow(self.updated, pending, model, outbox)
            else:
                outcome, cursor = self._full_pass(pending, model, outbox), None
            self._confirm([(id, checkpoint) for id in pending.jobs] + outbox.jobs())
            if cursor:
                write_cursor(self.client, dataset, cursor)
        self.in_doubt = self._must_be_full = False
        outcome.seconds = time.monotonic() - start
        return outcome

    def _follow(
        self, updated: UpdatedColumn, pending: Pending, model: str | None, outbox: Outbox
    ) -> tuple[Outcome, Cursor]:
        """A recent pass, or a full one if that is due. Returns the cursor as it is afterwards."""
        settings, origin = self.settings, self.origin
        scope = repr((origin.source, origin.text_column, origin.id_column, updated.name, self.store.id, model))
        cursor = read_cursor(self.client, origin.dataset, scope)
        started, before, newest = time.time(), cursor.newest, updated.newest()
        cursor.in_doubt |= self.in_doubt or bool(before and newest and newest.seconds < before.seconds)
        if before and newest and not self._must_be_full and not cursor.full_pass_is_due(started, settings.full_every):
            comparison = Comparison(partial(look_up, self.store, origin.dataset), pending, model)
            outcome = self._send(
                comparison, updated.pages(before, settings.overlap, cursor.settled, settings.rate), outbox
            )
            outcome.full, outcome.problem = False, cursor.problem or outcome.problem
        else:
            outcome = self._full_pass(pending, model, outbox)
            cursor.full_ended, cursor.full_seconds, cursor.in_doubt = time.time(), time.time() - started, False
        cursor.advance(newest, started, settings.overlap)
        cursor.problem, cursor.checkpoint = outcome.problem, self.client.checkpoint()
        return outcome, cursor

    def _full_pass(self, pending: Pending, model: str | None, outbox: Outbox | None) -> Outcome:
        """Without an outbox, it only counts."""
        queued_ids = len(pending.changes)
        with StoredLabels.open(self.store, self.origin.dataset) as stored:
            if outbox:
                outbox.backfill = not stored.rows and not queued_ids
            comparison = Comparison(stored.look_up, pending, model)
            outcome = self._send(comparison, self.source.pages(self.settings.rate), outbox)
            leaving = pending.leaving()
            with stored.orphans(pending.arriving(), leaving) as orphans:
                known = max(max(stored.rows, queued_ids) - len(leaving), orphans.total)
                if outbox and self._is_mass_delete(orphans.total, known, outcome.rows.total()):
                    outcome.problem = (
                        f"{orphans.total:,} of the {known:,} reviews in dataset {self.origin.dataset} are gone from "
                        f"{self.source.name}. No label was deleted. "
                        "If that is the right table, run `worker sync` once with --allow-mass-delete."
                    )
                    return outcome
                if outbox:
                    for ids in orphans.pages:
                        outbox.delete(ids)
                outcome.deleted = orphans.total
        return outcome

    def _send(self, comparison: Comparison, pages: Iterator[Page], outbox: Outbox | None) -> Outcome:
        read = 0
        for records in comparison.changes(pages):
            self.on_progress(read=comparison.counts.total() - read)
            read = comparison.counts.total()
            if records and outbox:
                outbox.enqueue(records)
        outcome = Outcome(True, comparison.counts, outbox.queued if outbox else 0)
        if comparison.numbered:
            outcome.problem = (
                f"{comparison.numbered:,} changed rows were not queued, because their labels have a revision "
                "and sync has none. Let that producer send the changes, or give sync a --dataset of its own."
            )
        return outcome

    def _remember_origin(self) -> None:
        if self.origin not in self.store.origins():
            with self.store.transaction() as connection:
                save_origin(connection, self.origin)

    def _confirm(self, jobs: list[tuple[bytes, str]]) -> None:
        """Waits for the dataset's jobs if asked to. Otherwise it only checks that Redis has not lost them."""
        if self.settings.wait:
            with progress("Finished", len(jobs), "jobs") as bar:
                self.client.wait_for_jobs(jobs, lambda done: (bar.update(done), self.on_progress()))
        else:
            self.client.raise_if_lost([checkpoint for _, checkpoint in jobs])

    def _is_mass_delete(self, lost: int, known: int, left: int) -> bool:
        return 2 * lost > known and (lost > FEW_ROWS or not left) and not self.settings.allow_mass_delete

    def _check_database(self) -> None:
        """Against another database than the workers', every row would be new for ever, and none deleted."""
        connection = self.client.connection
        for worker in live_workers(connection)[:1]:
            theirs = connection.call(partial(connection.redis.hget, f"rq:worker:{worker.name}", "database_id"))
            if theirs and theirs != self.store.id.encode():
                raise QueueError(f"The workers write to {worker.database}, not {self.store.name}. Pass that as --db.")

    def _current_model(self) -> str:
        versions = {worker.model for worker in live_workers(self.client.connection)}
        if len(versions) > 1:
            raise QueueError(f"The workers run {' and '.join(sorted(versions))}. Finish the restart, then --rescore.")
        if not versions:
            self.warn("No worker is running to say which model is current, so every label is scored again.")
        return versions.pop() if versions else NO_MODEL

"""`worker sync --every`: repeats passes until it is stopped, and outlives whatever goes wrong in one."""

import logging
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import NoReturn

from prometheus_client import CollectorRegistry

from sentiq_db.full_disk import explain_full_disk
from sentiq_db.interrupts import clean_up_and_exit
from sentiq_db.records import text_hash
from sentiq_db.sources import SourceDown, SourceTable
from sentiq_db.sources.engine import source_url
from sentiq_db.store import DatabaseDown, LabelStore, WrongDatabase
from sentiq_db.urls import describe
from sentiq_worker.errors import EXPECTED, RedisDown
from sentiq_worker.feeds.sync.cursor import RETRY_PAUSE_FACTOR
from sentiq_worker.feeds.sync.health import SyncHealth
from sentiq_worker.feeds.sync.passes import Outcome, Sync, open_store
from sentiq_worker.feeds.sync.settings import Settings
from sentiq_worker.logs import logging_as
from sentiq_worker.metrics.endpoints import endpoints
from sentiq_worker.metrics.sync import SyncMetrics
from sentiq_worker.queue.client import Client
from sentiq_worker.queue.syncs import read_syncs

log = logging.getLogger(__name__)

RETRY_SECONDS = 30  # after a failure, even if --every is longer


def repeat(settings: Settings, every: float, report: Callable[[Outcome], None]) -> NoReturn:
    """`report` gets each pass that had no problem."""
    health = SyncHealth(every)

    def stop(*_: object) -> None:  # a pass may be cut short at any point, so there is nothing to finish
        log.info("Stopping.")
        clean_up_and_exit(0)

    signal.signal(signal.SIGTERM, stop)
    with logging_as(settings.log_format), ExitStack() as stack:
        if settings.metrics_port is not None:
            registry = CollectorRegistry()
            registry.register(SyncMetrics(settings.queue, health.current))
            health.state.metrics_port = stack.enter_context(
                endpoints(registry, list, health.unready_reasons, settings.metrics_host, [settings.metrics_port])
            )
        if not settings.dry_run:
            stack.enter_context(health.reporting(settings.redis, settings.queue))
        service = _Service(settings, health, stack)
        while True:
            start = time.monotonic()
            outcome = service.try_pass()
            took = time.monotonic() - start
            if outcome:
                report(outcome)
            pause = every - took if outcome else min(every - took, max(RETRY_SECONDS, RETRY_PAUSE_FACTOR * took))
            time.sleep(max(0, pause))


class _Service:
    def __init__(self, settings: Settings, health: SyncHealth, stack: ExitStack) -> None:
        self.settings, self.health, self.stack = settings, health, stack
        self.client = stack.enter_context(Client(settings.redis, settings.queue))
        self.open_table = stack.enter_context(ExitStack())
        self.store: LabelStore | None = None
        self.sync: Sync | None = None
        self.description = ""
        columns = settings.text_column, settings.id_column, settings.updated_column
        self.address = describe(source_url(settings.source))
        self.settings_hash = text_hash(repr((self.address, settings.table, settings.dataset, *columns)))

    def try_pass(self) -> Outcome | None:
        state = self.health.state
        self.health.on_progress()
        try:
            with explain_full_disk("a temporary file", "Free some disk space."):
                self.sync = self.sync or self._open()
                outcome = self.sync.once()
        except EXPECTED as error:
            # With options that have never worked, anything but an outage is more likely a typing mistake.
            if not state.settings_hash and not _is_outage(error):
                raise
            state.dataset = state.dataset or self.settings.dataset or ""
            self.sync = None  # the table's columns may have changed, so the next pass looks at them again
            self.health.end_pass(str(error))
            return None
        if self.sync.source.was_empty:  # it takes rows to recognise the rating column, and to size the pages
            self.sync = None
        state.pass_seconds = state.pass_seconds | {"full" if outcome.full else "recent": outcome.seconds}
        self.health.end_pass(outcome.problem)
        return None if outcome.problem else outcome

    def _open(self) -> Sync:
        settings, state = self.settings, self.health.state
        if not state.settings_hash and not settings.dry_run:
            for earlier in read_syncs(self.client.connection):
                if earlier.settings_hash == self.settings_hash:
                    self.health.resume(earlier)
        if self.description:  # the default would change if, say, a symbolic link now leads to another file
            settings = replace(settings, dataset=state.dataset)
        self.open_table.close()
        source = self.open_table.enter_context(SourceTable(settings.source, settings.table))
        self.store = self.store or self.stack.enter_context(open_store(settings, log.warning))
        sync = Sync(settings, source, self.store, self.client, log.warning, self.health.on_progress)
        sync.in_doubt = bool(state.problem)
        if sync.description != self.description:
            log.info("Syncing %s.", sync.description)
            for warning in sync.warnings():
                log.warning("%s", warning)
        self.description = sync.description
        state.source, state.settings_hash, state.dataset = source.name, self.settings_hash, sync.origin.dataset
        self.health.report_now()
        return sync


def _is_outage(error: Exception) -> bool:
    return isinstance(error, SourceDown | DatabaseDown | RedisDown) and not isinstance(error, WrongDatabase)

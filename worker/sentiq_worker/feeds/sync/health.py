"""What a repeating sync knows of its own health. A thread copies that to Redis, for `worker status` and the monitor."""

import logging
import math
import os
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from queue import Empty, SimpleQueue

import msgspec

from sentiq_db.interrupts import always_run
from sentiq_worker.errors import QueueError
from sentiq_worker.queue.connection import QueueConnection
from sentiq_worker.queue.syncs import SyncState, write_sync

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 5
STUCK_SECONDS = 120
STUCK = f"A pass has made no progress for over {STUCK_SECONDS} seconds. Look for a lock on the table, or a full queue."
KILLED = "The last process ended abruptly before any pass had succeeded. Look for a crash, or too little memory."


class SyncHealth:
    def __init__(self, every: float) -> None:
        """The state has no dataset until that is known, and is not reported before."""
        self.state = SyncState(
            dataset="", hostname=socket.gethostname(), pid=os.getpid(), every=every, running=True, started=time.time()
        )
        self._stuck_at, self._redis_problem = math.inf, ""
        self._changes: SimpleQueue[None] = SimpleQueue()  # unlike an Event, it is safe in a signal handler

    def resume(self, earlier: SyncState) -> None:
        """Takes over from an earlier process, so that a restart does not make a failing sync look well."""
        state, cut_short = self.state, not earlier.clean_exit and earlier.last_success < earlier.started
        state.source, state.last_success = earlier.source, earlier.last_success
        state.problem = earlier.problem or (KILLED if cut_short else "")
        state.settings_hash, state.dataset = earlier.settings_hash, earlier.dataset

    def on_progress(self, read: int = 0, queued: int = 0, deleted: int = 0) -> None:
        self._stuck_at = time.monotonic() + STUCK_SECONDS
        self.state.rows_read += read
        self.state.rows_queued += queued
        self.state.rows_deleted += deleted

    def end_pass(self, problem: str) -> None:
        if problem:
            log.error("%s Trying again at the next pass.", problem)
        else:
            if self.state.problem:
                log.info("Sync works again.")
            self.state.last_success = time.time()
        self.state.problem, self._stuck_at = problem, math.inf
        self.report_now()

    def report_now(self) -> None:
        self._changes.put(None)

    def current(self) -> SyncState:
        stuck = STUCK if time.monotonic() > self._stuck_at else ""
        return msgspec.structs.replace(self.state, problem=self._redis_problem or stuck or self.state.problem)

    def unready_reasons(self) -> list[str]:
        state = self.current()
        return [state.problem] if state.problem else [] if state.dataset else ["starting"]

    @contextmanager
    def reporting(self, redis: str, queue: str) -> Iterator[None]:
        """At the end, also after a signal, it reports that the sync has stopped."""

        def stop() -> None:
            self.state.clean_exit, self.state.running = sys.exception() is None, False
            self.report_now()
            heartbeat.join(HEARTBEAT_SECONDS)

        with closing(QueueConnection(redis, queue, timeout=0)) as connection:
            heartbeat = threading.Thread(target=self._beat, args=[connection], name="heartbeat", daemon=True)
            heartbeat.start()
            with always_run(stop):
                yield

    def _beat(self, connection: QueueConnection) -> None:
        running, was_stuck = True, False
        while running:
            with suppress(Empty):
                self._changes.get(timeout=HEARTBEAT_SECONDS)
            while not self._changes.empty():
                self._changes.get()
            stuck = time.monotonic() > self._stuck_at
            if stuck and not was_stuck:
                log.error(STUCK)
            running, was_stuck = self.state.running, stuck
            try:
                if self.state.dataset:
                    problem = STUCK if stuck else self.state.problem
                    write_sync(connection, msgspec.structs.replace(self.state, problem=problem))
                self._redis_problem = ""
            except QueueError as error:
                self._redis_problem = str(error)

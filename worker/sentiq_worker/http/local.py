"""Answers calls in this process, through the scoring core."""

import asyncio
import logging
import math
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from prometheus_client import CollectorRegistry

from sentiq_db.store import DatabaseDown, LabelsDiffer, LabelStore, SetupError
from sentiq_db.store.store import local_clock
from sentiq_worker.core import scoring
from sentiq_worker.core.batch import Batch, ScoredBatch, Submission
from sentiq_worker.core.committed import Committed
from sentiq_worker.core.results import Result
from sentiq_worker.errors import explain
from sentiq_worker.health import Health
from sentiq_worker.http.calls import Batcher, Call, fail
from sentiq_worker.http.settings import Settings
from sentiq_worker.metrics.process import ProcessMetrics
from sentiq_worker.metrics.scoring import ScoringMetrics
from sentiq_worker.runtime.heartbeat import check_database, check_gpu
from sentiq_worker.runtime.pipeline import BATCH_SECONDS, stop_if_fatal
from sentiq_worker.runtime.watchdog import Watchdog

log = logging.getLogger(__name__)

# A batch that is quicker than this is scored on the event loop. Handing it to a thread would cost as much again.
INLINE_SECONDS = 0.005
CHECK_SECONDS = 1


class LocalBackend:
    def __init__(self, settings: Settings, health: Health, registry: CollectorRegistry, stack: ExitStack) -> None:
        self.settings, self.health, self.registry, self.stack = settings, health, registry, stack
        self.model_thread = ThreadPoolExecutor(1, "model")
        # Calls that store nothing have their own batches, so that they never wait for the database.
        self.stored, self.unstored = Batcher(self._process, math.inf), Batcher(self._process, math.inf)
        self.last_us = 0
        health.redis_seen = math.inf  # there is no Redis to lose
        registry.register(ProcessMetrics(settings.queue, health))

    async def start(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self.model_thread, self._open)
        self.health.database_seen = time.monotonic()
        log.info("Scoring in this process. The labels go to %s.", self.store.name)

    async def run(self) -> None:
        await asyncio.gather(self.stored.run(), self.unstored.run(), self._watch())

    def submit(self, call: Call) -> None:
        (self.unstored if call.dataset is None else self.stored).add(call)

    def unready_reasons(self) -> list[str]:
        return [] if self.health.database_up else ["the database is unavailable"]

    def delay_cause(self) -> str:
        return "; ".join(self.unready_reasons()) or "the service is overloaded, or the model or the database is slow"

    def _open(self) -> None:
        settings = self.settings
        self.store = self.stack.enter_context(LabelStore(settings.db))
        self.store.check_setup()
        self.scorer, self.device = settings.open_scorer()
        self.watchdog = Watchdog(self.scorer, self.health, settings.hang_seconds)
        self.metrics = ScoringMetrics(self.registry, settings.queue, self.scorer, self.device, settings.top_rating)
        speed = 1 / self.watchdog.seconds_per_character
        self.stored.max_weight = self.unstored.max_weight = BATCH_SECONDS * speed
        self.inline_weight = INLINE_SECONDS * speed if self.device == "cpu" else 0

    async def _process(self, calls: list[Call]) -> None:
        # Each call gets a time of its own, because the time orders the edits of a review.
        first_us = max(local_clock(), self.last_us + 1)
        self.last_us = first_us + len(calls) - 1
        batch = Batch(
            [Submission(call.dataset, us, call.reviews, call.deletes) for us, call in enumerate(calls, first_us)]
        )
        try:
            scored = await self._score(batch, sum([call.weight for call in calls]))
            if batch.datasets:
                committed, answers = await asyncio.to_thread(self._commit, scored)
                self.health.database_works(writing=True)
            else:
                committed, answers = self._commit(scored)
        except Exception as error:
            await self._handle_failure(calls, error)
            return
        self.metrics.record(committed)
        for call, results in zip(calls, answers, strict=True):
            call.succeed(results)

    async def _score(self, batch: Batch, weight: int) -> ScoredBatch:
        if weight <= self.inline_weight:
            scored = scoring.score(self.scorer, batch)
        else:
            scored = await asyncio.get_running_loop().run_in_executor(self.model_thread, self._score_watched, batch)
        if scored.scores and (failure := scored.scores.failure):
            log.error("The main model failed, so the fallback scored the batch: %s", explain(failure))
            stop_if_fatal(self.health, failure)
        return scored

    def _score_watched(self, batch: Batch) -> ScoredBatch:
        with self.watchdog.watch(batch.texts):
            return scoring.score(self.scorer, batch)

    def _commit(self, scored: ScoredBatch) -> tuple[Committed, list[list[Result]]]:
        committed = scoring.commit(self.store, scored, lambda: max(local_clock(), self.last_us))
        return committed, committed.answers(self.store, range(len(scored.batch.submissions)))

    async def _handle_failure(self, calls: list[Call], error: Exception) -> None:
        stop_if_fatal(self.health, error)
        if isinstance(error, SetupError):
            self.health.fatal = error
        if isinstance(error, DatabaseDown):
            self.health.database_failed(error, writing=True)
            fail(calls, 503, "The database is unavailable. Send the request again.")
        elif self.health.fatal:
            fail(calls, 503, "The service has to restart, and its log says why. Send the request again.")
        elif len(calls) > 1:  # only the request that causes the failure may fail
            for call in calls:
                await self._process([call])
        elif isinstance(error, LabelsDiffer):
            fail(calls, 409, str(error), "dataset")
        else:
            log.error("A request failed: %s", explain(error))
            fail(calls, 500, "The model or the database failed on this request. The service's log says why.")

    async def _watch(self) -> None:
        """Keeps the health up to date while no request comes."""
        while not self.health.fatal:
            await asyncio.to_thread(self._check)
            await asyncio.sleep(CHECK_SECONDS)
        raise self.health.fatal

    def _check(self) -> None:
        check_gpu(self.health, self.device)
        # After a failed write, a load balancer sends no more requests, so no write could show the recovery.
        check_database(self.health, self.store, CHECK_SECONDS, counts_as_write=True)

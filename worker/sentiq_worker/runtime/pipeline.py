"""Wraps the scoring core for a worker: claims jobs before it, settles them after it, and handles its failures."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from sentiq_classifier.errors import ModelError
from sentiq_classifier.scorer import Scorer, Scores, explain_unreadable
from sentiq_db.store import DatabaseDown, LabelsDiffer, LabelStore, SetupError
from sentiq_worker.core import scoring
from sentiq_worker.core.batch import Batch, ScoredBatch, Submission
from sentiq_worker.core.committed import Committed
from sentiq_worker.errors import RedisDown, explain
from sentiq_worker.health import Health
from sentiq_worker.queue.connection import REPAIR
from sentiq_worker.queue.consumer import Claim, Consumer, Replies

log = logging.getLogger(__name__)

BATCH_SECONDS = 0.08  # a live review waits for about three batches
REPLY_BATCH_SECONDS, RECENT_REPLY_SECONDS = 0.04, 600  # batches are shorter while some jobs ask for replies
MIN_WEIGHT, MIN_COMMIT_WEIGHT, MAX_WEIGHT = 4 << 10, 512 << 10, 4 << 20
MAX_REPAIR_PAUSE = 10
WARNING_SECONDS, WARNING_WINDOW = 600, 1000  # the window is in reviews

Claimed = tuple[Claim, Batch]  # the batch has one submission for each job of the claim


@dataclass
class Pipeline:
    consumer: Consumer
    scorer: Scorer
    store: LabelStore
    health: Health
    on_commit: Callable[[Claim, Committed], object]
    watch: Callable[[list[str]], AbstractContextManager[object]] = nullcontext
    stop_on_error: bool = False  # any failure hands the jobs back and stops the worker
    max_weight: int = 64 << 10  # how much to claim at once
    score_seconds: float = 0.0  # of the last batch
    commit_speed: float = math.inf  # of the last batch, in weight a second
    last_reply: float = -math.inf
    repair_pause: float = 0.0
    labels_fit: bool = False  # a dataset of this queue has accepted this model's labels
    read: int = 0  # recent reviews
    unreadable: int = 0  # of those
    next_warning: float = 0.0

    def claim(self, may_be_alone: bool) -> Claimed | None:
        if not (claimed := self.consumer.claim(self.max_weight, may_be_alone)):
            return None
        claim, payloads = claimed
        jobs = zip(claim.jobs, payloads, strict=True)
        return claim, Batch(
            [Submission(data.dataset, job.enqueued_us, data.reviews, data.deletes) for job, data in jobs]
        )

    def score(self, claim: Claim, batch: Batch) -> ScoredBatch | None:
        """Returns None if scoring failed. The claim is then settled already."""
        start = time.perf_counter()
        try:
            with self.watch(batch.texts):
                scored = scoring.score(self.scorer, batch)
        except Exception as error:
            stop_if_fatal(self.health, error)
            self._handle_failure(claim, error)
            return None
        self.score_seconds = time.perf_counter() - start
        if scored.scores and (failure := scored.scores.failure):
            log.error("The main model failed, so the fallback scored the batch: %s", explain(failure))
            stop_if_fatal(self.health, failure)
        elif scored.scores:
            self._resize(claim)
            self._warn_if_unreadable(scored.scores)
        return scored

    def commit(self, claim: Claim, scored: ScoredBatch) -> None:
        """Commits the rows, and only then tells Redis that the jobs are done."""
        try:
            committed = scoring.commit(self.store, scored, self.consumer.connection.clock)
            replies = self._replies(claim, committed)
        except Exception as error:
            self._handle_failure(claim, error)
            return
        if committed.changes:
            self.health.database_works(writing=True)
            self.commit_speed = claim.weight / committed.sql_seconds
            self.labels_fit = self.labels_fit or scored.scores is not None
        self.on_commit(claim, committed)
        self._settle(claim, scored, replies)

    def _replies(self, claim: Claim, committed: Committed) -> Replies:
        asking = {index: job for index, job in enumerate(claim.jobs) if job.reply}
        if not asking or self._is_repair(claim):  # a repair has had its reply, with the fallback's labels
            return []
        self.last_reply = time.monotonic()
        return list(zip(asking.values(), committed.answers(self.store, asking.keys()), strict=True))

    def _is_repair(self, claim: Claim) -> bool:
        return claim.jobs[0].lane.decode() == self.consumer.connection.lanes[REPAIR]

    def _warn_if_unreadable(self, scores: Scores) -> None:
        """At most once in WARNING_SECONDS. Jobs may hold one review each, so the counts run across batches."""
        self.unreadable, self.read = self.unreadable + int(scores.unreadable.sum()), self.read + len(scores.words)
        if time.monotonic() >= self.next_warning and (warning := explain_unreadable(self.unreadable, self.read)):
            log.warning("%s", warning)
            self.next_warning = time.monotonic() + WARNING_SECONDS
        if self.read >= WARNING_WINDOW:
            self.unreadable = self.read = 0

    def _settle(self, claim: Claim, scored: ScoredBatch, replies: Replies) -> None:
        repairing, model_failure = self._is_repair(claim), scored.scores.failure if scored.scores else None
        if model_failure is None:
            self.repair_pause = 0 if repairing else self.repair_pause
            self.consumer.settle(claim, "finish", "", replies)
            return
        # A job that stores nothing has no rows to repair. Settling it again below does nothing.
        jobs = zip(claim.jobs, scored.batch.submissions, strict=True)
        if unstored := [job for job, submission in jobs if submission.dataset is None]:
            self.consumer.settle_jobs(claim, unstored, "finish", "", replies)
        if repairing or not self.repair_pause:
            self.repair_pause = min(2 * self.repair_pause + 0.5, MAX_REPAIR_PAUSE)
            self.consumer.repair_after = time.monotonic() + self.repair_pause
        # A job that kills the device each time must not restart the workers for ever.
        kills_device = repairing and _is_fatal(model_failure)
        self.consumer.settle(claim, "retry" if kills_device else "repair", explain(model_failure), replies)

    def _resize(self, claim: Claim) -> None:
        """The database's time counts only while callers wait: a distant one needs larger batches, not smaller ones."""
        callers_wait = time.monotonic() < self.last_reply + RECENT_REPLY_SECONDS
        seconds = REPLY_BATCH_SECONDS if callers_wait else BATCH_SECONDS
        if not claim.alone and (claim.more or self.score_seconds > seconds):
            fitting = claim.weight * seconds / self.score_seconds
            if callers_wait:
                fitting = min(fitting, max(self.commit_speed * seconds, MIN_COMMIT_WEIGHT))
            halfway = math.sqrt(fitting * self.max_weight)
            self.max_weight = int(max(MIN_WEIGHT, min(halfway, 4 * self.max_weight, MAX_WEIGHT)))

    def _handle_failure(self, claim: Claim, error: Exception) -> None:
        if self.stop_on_error or isinstance(error, SetupError):
            self.health.fatal = error
            self.consumer.settle(claim, "release")
        elif isinstance(error, DatabaseDown):
            # The jobs are handed back, because another worker may still reach the database.
            self.health.database_failed(error, writing=True)
            self.consumer.settle(claim, "release")
        elif isinstance(error, RedisDown):
            self.consumer.settle(claim, "release")
        elif isinstance(error, LabelsDiffer) and not self.labels_fit:
            # Most likely this worker has the wrong model. But it may be the job that is wrong, and that must not
            # stop every new worker for ever, so the job pays with a retry.
            self.health.fatal = error
            self.consumer.settle(claim, "retry", explain(error))
        else:
            log.error("A batch of %d jobs failed: %s", len(claim.jobs), explain(error))
            self.consumer.settle(claim, "retry", explain(error))


def stop_if_fatal(health: Health, failure: Exception) -> None:
    if _is_fatal(failure):
        health.fatal = ModelError(f"The GPU failed: {explain(failure)}. Restart the worker.")


def _is_fatal(failure: Exception) -> bool:
    from sentiq_classifier.device import is_fatal  # loads torch, which a caller's own scorer may not need

    return is_fatal(failure)

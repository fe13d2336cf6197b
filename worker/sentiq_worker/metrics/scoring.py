"""What a worker has committed: counts, timings, and the signs of drift."""

import time
from collections.abc import Iterator

import numpy as np
from prometheus_client import CollectorRegistry
from prometheus_client.core import CounterMetricFamily, Metric
from prometheus_client.registry import Collector

from sentiq_classifier.fallback import Fallback
from sentiq_classifier.scorer import Scorer, Scores
from sentiq_worker.core.batch import STAGES, stages
from sentiq_worker.core.committed import OUTCOMES, Committed
from sentiq_worker.core.entries import REASONS
from sentiq_worker.metrics.drift import DriftMetrics
from sentiq_worker.metrics.instruments import Counts, Histogram, geometric
from sentiq_worker.metrics.process import gauge
from sentiq_worker.queue.connection import LANES, lane_names
from sentiq_worker.queue.consumer import Claim

STEPS = ("tokenize", "model", "sql")


class ScoringMetrics(Collector):
    def __init__(self, registry: CollectorRegistry, queue: str, scorer: Scorer, device: str, top_rating: int) -> None:
        self.queue, self.scorer, self.device = queue, scorer, device
        self.spare = scorer.spare.version if isinstance(scorer, Fallback) else "none"
        self.lanes = {name.encode(): lane for lane, name in lane_names(queue).items()}
        self.drift = DriftMetrics(queue, scorer, top_rating)
        self.labels = np.zeros((len(STAGES), len(scorer.labels)))
        self.reviews = Counts("reviews", "Reviews and deletes processed, by what became of them.", outcome=OUTCOMES)
        self.rejects = Counts("rejects", "Rows written to rejects.", reason=REASONS)
        self.tokens = Counts("tokens", "Tokens that the model computed.", kind=("text", "padding"))
        self.truncated = Counts("truncated_reviews", "Reviews that were too long to be read whole.")
        self.splits = Counts("memory_splits", "Times that running out of GPU memory halved a batch.")
        self.latency = Histogram(
            "review_latency_seconds", "Time from enqueue to commit.", geometric(1 / 256, 2, 22), lane=LANES
        )
        self.steps = Histogram(
            "step_seconds", "Time a batch spends in each step.", geometric(1 / 4096, 4, 10), step=STEPS
        )
        self.batch_reviews = Histogram("batch_reviews", "Reviews in a batch.", geometric(1, 4, 9))
        self.batch_tokens = Histogram("batch_tokens", "Tokens in a batch, without padding.", geometric(16, 4, 10))
        registry.register(self)
        registry.register(self.drift)

    def record_claim(self, claim: Claim, committed: Committed) -> None:
        now = time.time()
        for job, submission in zip(claim.jobs, committed.scored.batch.submissions, strict=True):
            self.latency.observe(max(0.0, now - job.enqueued_us / 1e6), self.lanes[job.lane], times=len(submission))
        self.record(committed)

    def record(self, committed: Committed) -> None:
        outcomes = committed.outcomes()
        self.reviews.values += [outcomes[outcome] for outcome in OUTCOMES]
        for written in committed.written:
            for reason in written.rejected.values():
                self.rejects.values[REASONS.index(reason if reason in REASONS else "other")] += 1
        if committed.changes:
            self.steps.observe(committed.sql_seconds, "sql")
        if scores := committed.scored.scores:
            self._record_scores(committed, scores)

    def _record_scores(self, committed: Committed, scores: Scores) -> None:
        if committed.changes:
            cells = (stages(scores) * len(self.scorer.labels) + scores.classes)[committed.labelled()]
            self.labels += np.bincount(cells, minlength=self.labels.size).reshape(self.labels.shape)
        tokens = int(scores.tokens.sum())
        self.tokens.values += (tokens, scores.padding)
        self.truncated.values += np.count_nonzero(scores.truncated)
        self.splits.values += scores.memory_splits
        self.steps.observe(scores.tokenize_seconds, "tokenize")
        self.steps.observe(scores.model_seconds, "model")
        self.batch_reviews.observe(len(scores.tokens))
        self.batch_tokens.observe(tokens)
        if not scores.degraded:  # the baseline is the main model's
            self.drift.record(scores, committed.scored.batch.ratings())

    def collect(self) -> Iterator[Metric]:
        queue, version = self.queue, self.scorer.version
        yield gauge(
            "model_info", "The worker's models.", 1, queue=queue, model=version, fallback=self.spare, device=self.device
        )
        labels = CounterMetricFamily(
            "sentiq_labels", "Rows written to labels.", labels=["queue", "stage", "model", "label"]
        )
        for stage, counts in zip(STAGES, self.labels, strict=True):
            for label, count in zip(self.scorer.labels, counts, strict=True):
                labels.add_metric([queue, stage, self.spare if stage == "fallback" else version, label], count)
        yield labels
        yield from (each.family(queue) for each in vars(self).values() if isinstance(each, Counts | Histogram))

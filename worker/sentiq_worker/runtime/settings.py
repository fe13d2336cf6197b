"""The options that `worker run` and `worker serve` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sentiq_classifier.scorer import Scorer


@dataclass(frozen=True)
class ServiceSettings:
    gpu: int | None
    model: str
    labels: tuple[str, ...] | None
    topics: bool
    topic_file: Path | None
    fallback: str | None
    threads: int | None
    queue: str
    db: str
    metrics_port: int | None
    metrics_host: str
    top_rating: int
    hang_seconds: float
    log_format: str

    def open_scorer(self) -> tuple["Scorer", str]:
        """Returns the scorer and its device."""
        from sentiq_worker.core import models  # a front for the workers never needs it

        topics = self.topic_file or self.topics
        return models.open_scorer(self.model, self.fallback, self.gpu, self.threads, self.labels, topics)

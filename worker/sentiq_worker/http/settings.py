"""The options of `worker serve`."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    host: str
    port: int
    token: str | None = field(repr=False)
    timeout: float
    redis: str | None
    queue: str
    db: str
    gpu: int | None
    model: str
    labels: tuple[str, ...] | None
    topics: bool
    topic_file: Path | None
    fallback: str | None
    threads: int | None
    top_rating: int
    hang_seconds: float
    metrics_port: int | None
    metrics_host: str
    log_format: str

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """The options of `worker sync`."""

    source: str
    table: str
    text_column: str | None
    id_column: str | None
    updated_column: str | None
    dataset: str | None
    db: str
    redis: str
    queue: str
    rate: float | None
    overlap: float
    full_every: float | None
    wait: bool
    dry_run: bool
    rescore: bool
    allow_mass_delete: bool
    metrics_port: int | None
    metrics_host: str
    log_format: str

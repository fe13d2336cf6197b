"""The options of `worker serve`."""

from dataclasses import dataclass, field

from sentiq_worker.runtime.settings import ServiceSettings


@dataclass(frozen=True)
class Settings(ServiceSettings):
    host: str
    port: int
    token: str | None = field(repr=False)
    timeout: float
    redis: str | None

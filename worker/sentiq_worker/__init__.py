"""Queue or score reviews with `Client`; in tests, run a worker in-process with `drain`."""

from importlib import import_module
from typing import TYPE_CHECKING

from sentiq_worker.errors import QueueError

if TYPE_CHECKING:
    from sentiq_worker.core.results import Result
    from sentiq_worker.queue.client import Client
    from sentiq_worker.runtime.embedded import drain

__all__ = ["Client", "QueueError", "Result", "drain"]


def __getattr__(name: str) -> object:
    # Imported on first use: a producer needs no model or SQL, and `worker score` needs no Redis.
    if module := {"Client": "queue.client", "Result": "core.results", "drain": "runtime.embedded"}.get(name):
        return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

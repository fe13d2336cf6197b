import shlex
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from typing import TYPE_CHECKING

import click

from sentiq_worker.commands import options
from sentiq_worker.commands.printing import echo

if TYPE_CHECKING:
    from sentiq_worker.queue.status import Status
    from sentiq_worker.queue.syncs import SyncState

SHOWN_FAILURES = 20


@click.command()
@options.redis
@options.queue
@options.as_json
def status(redis: str, queue: str, as_json: bool) -> None:
    """Show the backlog, the workers, the syncs and the failed jobs."""
    import msgspec

    from sentiq_worker.queue.connection import QueueConnection
    from sentiq_worker.queue.status import read_status

    with closing(QueueConnection(redis, queue, timeout=3)) as connection:
        found = read_status(connection)
    if as_json:
        click.echo(msgspec.json.encode(found).decode())
    else:
        echo(*_lines(found))


def _lines(status: "Status") -> Iterator[str]:
    age = f", the oldest for {status.oldest_seconds:,.1f} s" if status.reviews else ""
    yield f"Queue {status.queue}: {status.reviews:,} reviews waiting ({status.bytes / 1e6:,.1f} MB){age}"
    for name, lane in status.lanes.items():
        yield f"  {name:<7} {lane.waiting:>7,} jobs waiting {lane.started:>5,} started {lane.failed:>5,} failed"
    yield f"Workers: {len(status.workers) or 'none. Start one with `worker run`.'}"
    for worker in status.workers:
        yield (
            f"  {worker.hostname} pid {worker.pid}  {worker.device}  {worker.obstacles or worker.state}  "
            f"model {worker.model}  {worker.database}  metrics port {worker.metrics_port}"
        )
    if status.syncs:
        yield f"Syncs: {len(status.syncs)}"
        yield from (line for sync in status.syncs for line in _sync_lines(sync))
    if failed := sum(lane.failed for lane in status.lanes.values()):
        yield f"Failed jobs: {failed:,}. `worker retry` queues them again."
        yield from (f"  {job.id}  {job.reason}" for job in status.failed[:SHOWN_FAILURES])
        if failed > SHOWN_FAILURES:
            yield f"  and {failed - SHOWN_FAILURES:,} more: see --json"


def _sync_lines(sync: "SyncState") -> Iterator[str]:
    def ago(moment: float) -> str:
        return f"{timedelta(seconds=max(0, round(time.time() - moment)))} ago"

    state = "STOPPED" if not sync.running else "FAILING" if sync.problem else "running"
    success = f"last success {ago(sync.last_success)}" if sync.last_success else "no success yet"
    yield f"  {sync.dataset}  {state}  {success}  every {sync.every:g} s  {sync.source}  {sync.hostname} pid {sync.pid}"
    if sync.problem:
        yield f"    {sync.problem}"
    if not sync.running:
        retire = f"worker retire {shlex.quote(sync.dataset)}"
        yield f"    It was last seen {ago(sync.last_seen)}. Start it again, or run `{retire}` if it should stay off."

import json
import sys
from contextlib import closing
from typing import TYPE_CHECKING

import click

from sentiq_worker.commands import inputs

if TYPE_CHECKING:
    from sentiq_db.store.datasets import Origin


@click.command()
@inputs.table
def audit(
    source: str,
    table: str,
    text_column: str | None,
    id_column: str | None,
    dataset: str | None,
    rate: float | None,
    db: str,
    redis: str,
    queue: str,
    as_json: bool,
) -> None:
    """Count missing, stale and orphaned labels. The exit code is 1 if there are any."""
    from sentiq_db.export import datasets
    from sentiq_db.sources import SourceTable, choose_dataset
    from sentiq_db.store.store import stored_or_empty
    from sentiq_worker.feeds import compare
    from sentiq_worker.feeds.report import say
    from sentiq_worker.queue.connection import QueueConnection

    with (
        SourceTable(source, table) as rows,
        stored_or_empty(db, say) as store,
        closing(QueueConnection(redis, queue, timeout=0)) as connection,
    ):
        origin, remembered = choose_dataset(rows, store, dataset, text_column, id_column)
        say(f"{rows.description}; dataset {origin.dataset} in {store.name}")
        if (known := datasets(store)) and origin.dataset not in known:
            say(f"That dataset has no labels yet. If it is the wrong one, --dataset takes {', '.join(known[:20])}.")
        pending = compare.pending_if_reachable(connection, store, origin.dataset, say)
        queued = len(pending.changes) if pending.jobs else 0
        counts = compare.audit(rows, store, origin.dataset, pending, rate)
    click.echo(json.dumps(counts) if as_json else ", ".join(f"{count:,} {kind}" for kind, count in counts.items()))
    if any(counts.values()):
        say(_remedy(origin, remembered, origin.dataset in known, queued))
        sys.exit(1)


def _remedy(origin: "Origin", remembered: "Origin | None", has_labels: bool, queued: int) -> str:
    if remembered and (origin.text_column, origin.id_column) != (remembered.text_column, remembered.id_column):
        return (
            f"This dataset is synced with text from {remembered.text_column!r} and id from {remembered.id_column!r}. "
            "Audit it again without --text-column and --id-column."
        )
    if has_labels and not remembered:
        return (
            "No sync has recorded this dataset's columns yet. Give audit the same --text-column and --id-column as "
            "your sync. If the counts remain, run that sync again."
        )
    if queued:
        return (
            f"{queued:,} reviews are still queued. When the workers have finished, run `worker sync` and audit again."
        )
    return "Run `worker sync` to fix them."

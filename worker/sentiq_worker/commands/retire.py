from contextlib import closing

import click

from sentiq_worker.commands import options
from sentiq_worker.commands.printing import echo


@click.command()
@click.argument("dataset")
@options.redis
@options.queue
def retire(dataset: str, redis: str, queue: str) -> None:
    """Say that a dataset's sync was stopped on purpose. This ends its alert."""
    from sentiq_worker.queue.connection import QueueConnection
    from sentiq_worker.queue.syncs import retire_sync

    with closing(QueueConnection(redis, queue, timeout=3)) as connection:
        retire_sync(connection, dataset)
    echo(f"The sync of dataset {dataset} is no longer expected to run. Its labels are kept.")

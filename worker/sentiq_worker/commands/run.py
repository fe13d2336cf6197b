from typing import Any

import click

from sentiq_worker import defaults
from sentiq_worker.commands import options


@click.command()
@options.service_model
@options.redis
@options.queue
@options.db
@click.option(
    "--burst", is_flag=True, help="Exit when the queue is empty. The exit code is 1 if a job failed all its tries."
)
@click.option(
    "--metrics-port",
    type=click.IntRange(0, 65535),
    metavar="P",
    help=f"The port for metrics. The default is the first free one from {defaults.WORKER_PORTS[0]}. 0 picks any.",
)
@options.metrics_host
@options.top_rating
@options.hang_seconds
@options.log_format
def run(**settings: Any) -> None:
    """Score queued reviews and write their labels."""
    from sentiq_worker.runtime.service import Settings, serve

    serve(Settings(**settings))

import re
from typing import Any

import click
from click.core import ParameterSource

from sentiq_worker import defaults
from sentiq_worker.commands import options

WORKER_OPTIONS = (
    "db",
    "gpu",
    "model",
    "labels",
    "topics",
    "topic_file",
    "fallback",
    "threads",
    "top_rating",
    "hang_seconds",
)


def _check_token(context: click.Context, option: click.Parameter, token: str | None) -> str | None:
    token = token and token.strip()  # a secret that was read from a file often ends in a newline
    if token is not None and not re.fullmatch("[!-~]+", token):
        raise click.BadParameter("A token is one or more ASCII letters, digits or signs, without spaces.")
    return token


@click.command()
@click.option(
    "--host", default="127.0.0.1", metavar="H", help="The address to listen on. Any but loopback needs a token."
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=defaults.HTTP_PORT, metavar="P", help="0 picks any free port."
)
@click.option(
    "--token",
    metavar="T",
    callback=_check_token,
    help='The secret that requests must send as "Authorization: Bearer T". '
    "Prefer the variable, because other users of the machine can read a command line.",
)
@click.option(
    "--timeout",
    type=options.Amount(0.1),
    default=10,
    metavar="S",
    help="Answer 503 if a request has no result after this many seconds.",
)
@click.option(
    "--redis",
    metavar="URL",
    help="Pass the reviews to the workers on this Redis, and load no model. By default, this process scores them.",
)
@options.queue
@options.db
@options.service_model
@options.top_rating
@options.hang_seconds
@click.option(
    "--metrics-port",
    type=click.IntRange(0, 65535),
    metavar="P",
    help="Also serve /metrics, /healthz and /readyz on this port, where they need no token.",
)
@options.metrics_host
@options.log_format
def serve(**settings: Any) -> None:
    """Score reviews over HTTP."""
    from sentiq_worker.http.service import serve
    from sentiq_worker.http.settings import Settings

    source = click.get_current_context().get_parameter_source
    typed = [f"--{name.replace('_', '-')}" for name in WORKER_OPTIONS if source(name) == ParameterSource.COMMANDLINE]
    serve(Settings(**settings), ignored=typed if settings["redis"] else [])

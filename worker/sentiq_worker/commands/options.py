"""Options that several commands share."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from sentiq_worker import defaults

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


class Amount(click.FloatRange):
    """A finite number. Timers take neither infinity nor NaN, and NaN would pass a plain range check."""

    def __init__(self, least: float) -> None:
        super().__init__(least, 1_000_000_000)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if math.isnan(amount := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number.", param, ctx)
        return float(amount)


redis = click.option("--redis", default=defaults.REDIS, metavar="URL", help="The Redis server. Use rediss:// for TLS.")
queue = click.option("--queue", default=defaults.QUEUE, metavar="NAME", help="The queue's name.")
db = click.option("--db", default=defaults.DB, metavar="URL", help="The SQLite or PostgreSQL database of labels.")
exact_csv = click.option(
    "--exact-csv",
    is_flag=True,
    help="Write CSV and TSV cells unchanged. By default a cell that could be a formula gets an apostrophe in front.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

model = click.option(
    "--model",
    default=defaults.MODEL,
    metavar="M",
    help="The model: transformer, mlp, a model folder or a Hugging Face name.",
)
labels = click.option(
    "--labels",
    metavar="A,B[,C]",
    callback=lambda context, option, names: None if names is None else tuple(map(str.strip, names.split(","))),
    help="Answer with only these of the model's labels, such as negative,positive. "
    "negative,neutral,positive also folds five stars into three classes.",
)
topics = click.option(
    "--topics", is_flag=True, help="Also find the topics that each review speaks of, and how it feels about each."
)
topic_file = click.option(
    "--topic-file",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="A TOML file of your own topics, each with a few example words. They are found beside the shipped ones.",
)
fallback = click.option(
    "--fallback",
    metavar="M|none",
    help="The model to use when the main one fails. The default is mlp, if it has the main model's labels.",
)
gpu = click.option("--gpu", type=click.IntRange(0), metavar="N", help="The CUDA device to use. The default is the CPU.")
threads = click.option(
    "--threads", type=click.IntRange(1), metavar="N", help="The number of CPU threads for the model."
)
service_model = together(gpu, model, labels, topics, topic_file, fallback, threads)  # for `run` and `serve`
top_rating = click.option(
    "--top-rating",
    type=click.IntRange(2),
    default=5,
    metavar="N",
    help="The highest possible rating. A metric uses it to compare labels with ratings.",
)
hang_seconds = click.option(
    "--hang-seconds",
    type=Amount(1),
    default=60,
    metavar="S",
    help="Exit when the model takes this many seconds longer than expected for a batch.",
)

metrics_host = click.option(
    "--metrics-host",
    default="127.0.0.1",
    metavar="ADDRESS",
    help="The address that serves /metrics, /healthz and /readyz.",
)
log_format = click.option(
    "--log-format",
    type=click.Choice(["text", "json"]),
    default="text",
    help="The format of the log, which goes to stderr.",
)

"""Options that several commands share."""

import functools
import re
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from sentiq_trainer.data.labels import canonical
from sentiq_trainer.settings import ReadOptions

FILE = click.Path(path_type=Path, allow_dash=True)
POSITIVE = click.IntRange(1)

data = click.argument("data", nargs=-1, type=FILE)
gpu = click.option("--gpu", type=click.IntRange(0), metavar="N", help="Run on CUDA device N instead of the CPU.")
labels = click.option(
    "--labels",
    metavar="A,B[,C]",
    callback=lambda context, option, names: None if names is None else tuple(map(str.strip, names.split(","))),
    help="Answer with only these of the model's labels, such as negative,positive. "
    "negative,neutral,positive also folds five stars into three classes.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
rows = click.option("--rows", type=POSITIVE, metavar="N", help="Use a repeatable random sample of N rows.")
out = click.option(
    "--out", type=click.Path(path_type=Path), required=True, metavar="DIR", help="The folder to write the model to."
)
overwrite = click.option("--overwrite", is_flag=True, help="Replace the model in --out, if there is one.")


def _label_map(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    classes: dict[str, str] = {}
    for pair in (pair for value in values if value for pair in value.split(",")):
        label, equals, name = (part.strip() for part in pair.partition("="))
        if not label or not equals or "=" in name:
            raise click.BadParameter("write LABEL=CLASS pairs, as in 0=negative,1=neutral,2=positive")
        if canonical(label) in map(canonical, classes):
            raise click.BadParameter(f"the label {label!r} is given twice; give it one class")
        classes[label] = name
    return classes


_READ_OPTIONS = (
    click.option("--source", metavar="URL", help="A database to read reviews from, before any files. It is only read."),
    click.option("--table", metavar="T", help="The table or view in --source. It may be written as schema.table."),
    click.option(
        "--text-column",
        metavar="NAME",
        help="The column that holds the text; A+B joins two. By default, it is found by name.",
    ),
    click.option(
        "--id-column",
        metavar="NAME",
        help="The column that holds the review's id. By default, it is the primary key, or is found by name.",
    ),
    click.option(
        "--label-column",
        metavar="NAME",
        help="The column that holds the label or rating. By default, it is found by name.",
    ),
    click.option(
        "--label-map",
        metavar="A=B,...",
        multiple=True,
        callback=_label_map,
        help="Map label A to class B, as in 0=negative,1=positive. With A= alone, rows labelled A are left out.",
    ),
    click.option(
        "--ratings",
        type=click.Choice(["binary", "neutral", "stars"]),
        help="How star ratings become classes. binary leaves the middle ratings out, neutral makes them a third class, "
        "and stars makes each rating a class. By default, they follow the classes of the model or of the other files, "
        "and are otherwise binary.",
    ),
    click.option(
        "--top-rating", type=click.IntRange(2), metavar="N", help="The highest possible rating, if it is not 5 or 10."
    ),
    click.option("--encoding", metavar="NAME", help="The text encoding of the files, if it is detected wrongly."),
    click.option("--sheet", metavar="NAME", help="The sheet to read from an XLSX file."),
)


def read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options for reading DATA or a table, and passes them to the command as one `read_options` argument."""

    @functools.wraps(command)
    def bundled(**options: Any) -> None:
        chosen = ReadOptions(**{field.name: options.pop(field.name) for field in fields(ReadOptions)})
        if bool(chosen.source) != bool(chosen.table):
            raise click.UsageError("--source and --table must be given together.")
        if any(re.match(r"[\w+]{2,}:/", str(path)) for path in options["data"]):
            raise click.UsageError("DATA takes files, not URLs. To read a database, give --source URL --table T.")
        if not (options["data"] or chosen.source or options.get("teacher")):
            raise click.UsageError("Give files of reviews, or --source and --table.")
        command(read_options=chosen, **options)

    decorated: Callable[..., None] = bundled
    for option in reversed(_READ_OPTIONS):
        decorated = option(decorated)
    return decorated

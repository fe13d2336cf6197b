"""Options that several commands share."""

import functools
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from sentiq_trainer.labels import canonical
from sentiq_trainer.settings import Reading

FILE = click.Path(path_type=Path, allow_dash=True)
POSITIVE = click.IntRange(1)

gpu = click.option("--gpu", type=click.IntRange(0), metavar="N", help="The CUDA device. Without it, the CPU.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
rows = click.option("--rows", type=POSITIVE, metavar="N", help="Use a seeded sample of this many rows.")
out = click.option("--out", type=click.Path(path_type=Path), required=True, metavar="DIR", help="The new model folder.")
overwrite = click.option("--overwrite", is_flag=True, help="Replace the model that --out holds.")


def _label_map(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    classes: dict[str, str] = {}
    for pair in (pair for value in values if value for pair in value.split(",")):
        label, equals, name = (part.strip() for part in pair.partition("="))
        if not label or not equals or "=" in name:
            raise click.BadParameter("write LABEL=CLASS pairs, as in 0=negative,1=neutral,2=positive")
        if canonical(label) in map(canonical, classes):
            raise click.BadParameter(f"the label {label!r} stands twice; give it one class")
        classes[label] = name
    return classes


_READING = (
    click.option(
        "--text-column", metavar="NAME", help="The reviews' column; A+B joins two. Found by name if not given."
    ),
    click.option("--label-column", metavar="NAME", help="The labels' or ratings' column. Found by name if not given."),
    click.option(
        "--label-map",
        metavar="A=B,...",
        multiple=True,
        callback=_label_map,
        help="Each label's class; A= leaves A out.",
    ),
    click.option(
        "--ratings",
        type=click.Choice(["binary", "neutral", "stars"]),
        default=Reading.ratings,
        help="Leave middle ratings out, call them neutral, or make each star a class.",
    ),
    click.option("--top-rating", type=click.IntRange(2), metavar="N", help="The best rating, where it is not 5 or 10."),
    click.option("--encoding", metavar="NAME", help="The files' encoding, where it is detected wrongly."),
    click.option("--sheet", metavar="NAME", help="The sheet of an XLSX file."),
)


def reading(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options on how to read files, and hands them over as one `reading`."""

    @functools.wraps(command)
    def bundled(**options: Any) -> None:
        command(reading=Reading(**{field.name: options.pop(field.name) for field in fields(Reading)}), **options)

    decorated: Callable[..., None] = bundled
    for option in reversed(_READING):
        decorated = option(decorated)
    return decorated

"""Options of the commands that read reviews."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sentiq_worker.commands import options
from sentiq_worker.commands.options import together

if TYPE_CHECKING:
    from sentiq_db.files import ReviewFile


def _checked_dataset(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    from sentiq_worker.core.entries import check_dataset

    return None if name is None else check_dataset(name)


_text_column = click.option(
    "--text-column", metavar="NAME", help="The column with the review. Use title+body to join two."
)
_dataset = click.option(
    "--dataset",
    metavar="NAME",
    callback=_checked_dataset,
    help="The name to store the labels under. The default is the source's name and a hash of its location.",
)
_encoding = click.option("--encoding", metavar="NAME", help="The files' encoding, if it is detected wrongly.")
_sheet = click.option("--sheet", metavar="NAME", help="The sheet to read from a workbook.")

files = together(
    click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)),
    _text_column,
    click.option(
        "--id-column", metavar="NAME|none", help="The column with the review's id. With none, row numbers are used."
    ),
    _dataset,
    _encoding,
    _sheet,
)

files_or_table = together(
    click.argument("paths", metavar="[FILE...]", nargs=-1, type=click.Path(path_type=Path)),
    click.option("--source", metavar="URL", help="A database to read in place of files. It is only read."),
    click.option("--table", metavar="T", help="The table or view to read from --source."),
    _text_column,
    click.option("--id-column", metavar="NAME", help="The column with the review's id. Each id is counted once."),
    _encoding,
    _sheet,
)

table = together(
    click.option("--source", required=True, metavar="URL", help="The database of reviews. It is only read."),
    click.option(
        "--table", required=True, metavar="T", help="The table or view to read. It may be written as schema.table."
    ),
    _text_column,
    click.option(
        "--id-column", metavar="NAME", help="A unique column to use as the id. The default is the primary key."
    ),
    _dataset,
    click.option("--rate", type=options.Amount(0.1), metavar="N", help="Read at most this many rows a second."),
    options.db,
    options.redis,
    options.queue,
    options.as_json,
)

wait = click.option("--wait", is_flag=True, help="Return only once workers have stored the labels.")


def open_files(paths: tuple[Path, ...], **choices: Any) -> "list[ReviewFile]":
    """Opens every file first, so that a mistake in the last one is reported before any work is done."""
    from sentiq_db.files import open_reviews

    return [open_reviews(path, **choices) for path in paths]

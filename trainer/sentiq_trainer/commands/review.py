from pathlib import Path

import click

from sentiq_trainer.commands import options
from sentiq_trainer.settings import ReadOptions


@click.command()
@options.data
@click.option(
    "--out",
    type=click.Path(path_type=Path, allow_dash=True),
    required=True,
    metavar="FILE",
    help="The sheet to write, such as to-check.xlsx or to-check.csv.",
)
@click.option("--overwrite", is_flag=True, help="Replace the file in --out, if there is one.")
@click.option("--rows", type=click.IntRange(1, 5_000), default=100, metavar="N", help="How many rows to list.")
@click.option("--model", default="transformer", metavar="M", help="The model that you use now.")
@click.option(
    "--pick",
    type=click.Choice(["wrong", "unsure"]),
    help="wrong lists the labels that are most likely wrong. unsure lists varied rows that have no label and that the "
    "model is least sure of.  [default: wrong if all of DATA has labels or ratings, and otherwise unsure]",
)
@options.read_options
def review(
    data: tuple[Path, ...],
    out: Path,
    overwrite: bool,
    rows: int,
    model: str,
    pick: str | None,
    read_options: ReadOptions,
) -> None:
    """Write the rows of DATA that are most worth labelling or checking to a sheet.

    Fill in the sheet's label column, and then give it to `trainer train` after the other files. Rows that are filled in
    on an earlier sheet in DATA are not listed again.
    """
    from sentiq_trainer.review.review import review as write_sheet

    listed = write_sheet(data, out, read_options, model, pick, rows, overwrite)
    what = f"{listed.rows:,} of {listed.candidates:,} different reviews"
    if listed.disputed is None:
        found = f"{out} lists {what}: those that the model is least sure of, without near copies."
    else:
        found = (
            f"{out} lists {what}, starting with the label that is most likely wrong. "
            f"The model disagrees with the first {listed.disputed:,}."
        )
    click.echo(
        f"{found}\nFill in its label column, and give it to `trainer train` after your other labelled files. "
        "Rows that you leave empty are not used.",
        err=out == Path("-"),
    )
